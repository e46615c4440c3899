"""The model gateway: a local proxy that takes Anthropic Messages requests and sends them to any provider."""
