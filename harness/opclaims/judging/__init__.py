"""Claims, and the verdict on one. It knows nothing of pytest, and measures nothing."""
