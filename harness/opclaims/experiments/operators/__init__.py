"""Paper A: operator-operand factorization."""
