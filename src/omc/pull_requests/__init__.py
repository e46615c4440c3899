"""Carries a run's change through a pull request: commits it, pushes it, opens the request and follows it."""
