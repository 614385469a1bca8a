"""Appendix B of the operator paper: the Jacobian lens against the logit lens."""
