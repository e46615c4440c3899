"""The learned skills: read, remove and restore."""

from omc.knowledge import skills, trash
from omc.web.routes import Done, Page, Visit, action, page


@page("/memory/skills")
def listing(request: Visit) -> Page:
    found, warnings = skills.load(request.place)
    return Page("skills", {"skills": found, "warnings": warnings, "removed": trash.contents("skill")})


@action("/memory/skills/remove")
def remove(request: Visit) -> Done:
    batch = skills.remove(request.place, request["name"])
    return Done(f"Removed {request['name']}.", undo=f"/memory/skills/restore?batch={batch}")


@action("/memory/skills/restore")
def restore(request: Visit) -> Done:
    return Done(f"Restored {trash.restore('skill', request['batch'])['label']}.")
