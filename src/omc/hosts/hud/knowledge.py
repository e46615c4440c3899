"""Segments for memory and preferences."""

import os

from omc.hosts.hud.view import View, paint
from omc.knowledge.folders import note_folders


def memory(view: View) -> str:
    folders = note_folders(view.settings["project"])
    notes = sum(name.endswith(".md") for _, top in folders for _, _, names in os.walk(top) for name in names)
    return paint(notes and f"mem {notes}", "dim")


def preferences(view: View) -> str:
    rules = view.settings["preferenceCount"]
    return paint(rules and f"pref {rules}", "dim")
