"""Looks for a witness: a test or check that omc ran, and that depends on the change."""
