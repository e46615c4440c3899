"""The learned skills: read, remove and restore."""

from omc.knowledge import skills, trash
from omc.web.routes import ActionResult, Page, PageRequest, action, page


@page("/memory/skills")
def listing(request: PageRequest) -> Page:
    found, warnings = skills.load(request.place)
    removed = trash.contents("skill", skills.folders(request.place))
    return Page("skills", {"skills": found, "warnings": warnings, "removed": removed})


@action("/memory/skills/remove")
def remove(request: PageRequest) -> ActionResult:
    batch = skills.remove(request.place, request["name"])
    return ActionResult(f"Removed {request['name']}.", undo=f"/memory/skills/restore?batch={batch}")


@action("/memory/skills/restore")
def restore(request: PageRequest) -> ActionResult:
    return ActionResult(f"Restored {trash.restore('skill', request['batch'])['label']}.")
