"""One module for each part of the dashboard. Importing one adds its routes."""

from omc.web.pages import conversations, memory, models, preferences, run, runs, screenshots, settings, skills, usage

__all__ = [
    "conversations",
    "memory",
    "models",
    "preferences",
    "run",
    "runs",
    "screenshots",
    "settings",
    "skills",
    "usage",
]
