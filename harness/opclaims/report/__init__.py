"""A run for readers: in the terminal, and as one HTML file."""
