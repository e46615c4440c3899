"""Carries out the journal steps that workflows ask for: checkouts, agents' turns, checks and merges."""
