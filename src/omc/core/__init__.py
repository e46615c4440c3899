"""What every other package builds on: paths, the database, processes, errors, text and the masking of secrets."""
