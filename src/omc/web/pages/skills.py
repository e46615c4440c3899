"""The learned skills: read, remove and restore."""

from omc.knowledge import skills, trash
from omc.web.routes import Done, Page, Visit, action, page


@page("/memory/skills")
def listing(visit: Visit) -> Page:
    found, warnings = skills.load(visit.place)
    return Page("skills", {"skills": found, "warnings": warnings, "removed": trash.contents("skill")})


@action("/memory/skills/remove")
def remove(visit: Visit) -> Done:
    batch = skills.remove(visit.place, visit["name"])
    return Done(f"Removed {visit['name']}.", undo=f"/memory/skills/restore?batch={batch}")


@action("/memory/skills/restore")
def restore(visit: Visit) -> Done:
    return Done(f"Restored {trash.restore('skill', visit['batch'])['label']}.")
