"""The model gateway: Anthropic Messages in, any provider out."""
