"""Grids and NLI pairs: read, check, render, tokenize."""
