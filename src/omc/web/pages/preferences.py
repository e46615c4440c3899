"""The user's rules, and the learned skills."""

from urllib.parse import urlencode

from omc.knowledge import preferences, skills, trash
from omc.web.routes import Done, Page, Visit, action, page


@page("/memory/preferences")
def listing(visit: Visit) -> Page:
    project = visit.place.project
    return Page("preferences", {"rules": preferences.all_of(project), "scopes": list(preferences.files(project))})


@action("/memory/preferences/add")
def add(visit: Visit) -> Done:
    return Done(f"Added: {preferences.add(visit.place.project, visit['rule'], visit['scope']).rule}")


@action("/memory/preferences/{id}/save")
def save(visit: Visit) -> Done:
    """An id is made from the rule's text, so one that was edited meanwhile is not found."""
    preferences.edit(visit.place.project, visit["id"], visit["rule"])
    return Done("Saved.")


@action("/memory/preferences/{id}/remove")
def remove(visit: Visit) -> Done:
    old = preferences.remove(visit.place.project, visit["id"])
    return Done(f"Removed: {old.rule}", undo=f"/memory/preferences/add?{urlencode(vars(old))}")


@page("/memory/skills")
def learned(visit: Visit) -> Page:
    found, warnings = skills.load(visit.place)
    return Page("skills", {"skills": found, "warnings": warnings, "removed": trash.contents("skill")})


@action("/memory/skills/remove")
def remove_skill(visit: Visit) -> Done:
    batch = skills.remove(visit.place, visit["name"])
    return Done(f"Removed {visit['name']}.", undo=f"/memory/skills/restore?batch={batch}")


@action("/memory/skills/restore")
def restore_skill(visit: Visit) -> Done:
    return Done(f"Restored {trash.restore('skill', visit['batch'])['label']}.")
