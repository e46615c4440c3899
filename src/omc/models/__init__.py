"""Models: their providers, tiers and prices."""

CLAUDE = "claude"
"""The provider that Claude Code would call without omc."""
