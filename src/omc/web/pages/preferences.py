"""The user's always and never rules."""

from urllib.parse import urlencode

from omc.knowledge import preferences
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
