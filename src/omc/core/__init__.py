"""Paths, config, the database, processes, git and redaction."""
