"""Models: their providers, tiers and prices."""
