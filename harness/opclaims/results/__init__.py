"""Cache, provenance, comparison and report."""
