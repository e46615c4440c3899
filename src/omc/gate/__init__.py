"""Checks, the test guard and review, all on one snapshot of the code."""
