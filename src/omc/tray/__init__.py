"""Runs and conversations in the system tray."""
