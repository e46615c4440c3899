"""A project's services: those that its settings name, and the dev servers that its files show."""
