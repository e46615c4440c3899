"""A client for language servers, and the queries that agents can make through it."""
