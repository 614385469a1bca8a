"""Try the verdicts as one would a statistical test. docs/calibration.md has the method and the results."""
