"""What runs leave on disk: snapshots and results.json, and their comparison."""
