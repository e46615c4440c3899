"""Hands a run what is known about its goal. The engine cannot look that up itself."""

import sqlite3

from omc.core.errors import OmcError
from omc.knowledge.briefing import matching_notes, standing_advice
from omc.knowledge.memory.store import Memory
from omc.runs.prepare import Prepared


def with_knowledge(prepared: Prepared) -> Prepared:
    """A fault in the user's notes is a warning, and never keeps a run from starting."""
    spec = prepared.spec
    if not any(role.writes for role in spec.roles.values()):
        return prepared
    memory = Memory(spec.place.project, spec.place.has_git, spec.config.memory.model_dump())
    try:
        parts = [] if spec.host and not spec.members else standing_advice(spec.place, spec.goal)
        parts += matching_notes(memory, spec.goal)
    except (OmcError, OSError, sqlite3.Error) as error:
        return Prepared(spec, [*prepared.warnings, f"The author gets no notes or preferences: {error}"])
    return Prepared(spec.model_copy(update={"knowledge": "\n\n".join(parts)}), prepared.warnings)
