"""Reads the jobs that a CI service runs for a pull request."""
