"""MCP servers of other makers: those that skills bring, and those of the settings."""
