"""Cache, provenance, records and comparison."""
