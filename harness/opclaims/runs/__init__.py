"""A run of claims over models and domains: its options, its checks, and carrying them out."""
