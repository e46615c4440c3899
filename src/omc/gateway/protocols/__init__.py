"""One module for each wire protocol: its PATH, `write` for the request, and a `Reader` for the reply's events."""
