"""The user's always and never rules."""

from omc.knowledge import preferences
from omc.web.routes import ActionResult, NotFound, Page, PageRequest, action, page

_removals: dict[str, preferences.Removal] = {}
"""What Undo needs, by the rule's id. It stays in this process, since a rule as it was written may hold a secret."""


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
    removal = preferences.remove(request.place.project, request["id"])
    _removals[request["id"]] = removal
    return ActionResult(f"Removed: {removal.preference.rule}", undo=f"/memory/preferences/{request['id']}/restore")


@action("/memory/preferences/{id}/restore")
def restore(request: PageRequest) -> ActionResult:
    if not (removal := _removals.pop(request["id"], None)):
        raise NotFound("There is nothing to restore.")
    preferences.restore(removal)
    return ActionResult(f"Restored: {removal.preference.rule}")
