"""What outlives a conversation: memory, learned skills, preferences, history and usage."""
