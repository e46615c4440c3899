"""The user's always and never rules."""

from urllib.parse import urlencode

from omc.knowledge import preferences
from omc.web.routes import ActionResult, Page, PageRequest, action, page


@page("/memory/preferences")
def listing(request: PageRequest) -> Page:
    project = request.place.project
    return Page("preferences", {"rules": preferences.all_of(project), "scopes": list(preferences.files(project))})


@action("/memory/preferences/add")
def add(request: PageRequest) -> ActionResult:
    return ActionResult(f"Added: {preferences.add(request.place.project, request['rule'], request['scope']).rule}")


@action("/memory/preferences/{id}/save")
def save(request: PageRequest) -> ActionResult:
    """Changes a rule. Its id is a hash of its text, so a rule that was edited meanwhile is not found."""
    preferences.edit(request.place.project, request["id"], request["rule"])
    return ActionResult("Saved.")


@action("/memory/preferences/{id}/remove")
def remove(request: PageRequest) -> ActionResult:
    old = preferences.remove(request.place.project, request["id"])
    return ActionResult(f"Removed: {old.rule}", undo=f"/memory/preferences/add?{urlencode(vars(old))}")
