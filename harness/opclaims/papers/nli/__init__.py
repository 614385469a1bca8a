"""The NLI paper: semantic operations in NLI."""
