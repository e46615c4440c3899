"""The hosts' transcripts: an incremental index of them, and what is read from it."""
