"""Paper B: semantic operations in NLI."""
