"""Pure array code: factorization, subspaces, probes, resampling."""
