"""Starts and stops services in a checkout, and loads their pages."""
