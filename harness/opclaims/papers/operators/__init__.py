"""The operator paper: operator-operand factorization."""
