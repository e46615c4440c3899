"""Models: their providers, tiers and prices."""

CLAUDE = "claude"
"""The name, in fallback chains, of the provider that Claude Code would call without omc."""
