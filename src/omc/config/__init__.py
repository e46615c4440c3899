"""Layered settings: flags beat OMC_* variables, then the project's file, then the user's."""
