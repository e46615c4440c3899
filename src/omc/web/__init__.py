"""The dashboard that `omc web` serves."""
