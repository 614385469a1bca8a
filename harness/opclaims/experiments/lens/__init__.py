"""Appendix B of paper A: the Jacobian lens against the logit lens."""
