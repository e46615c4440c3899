"""Roles, model routing and the workers that run them."""
