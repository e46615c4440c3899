"""Adds the user's preferences, skills and notes that bear on a run's goal to its spec."""

from omc.core.expected_errors import EXPECTED_ERRORS
from omc.engine.spec import Spec
from omc.knowledge.briefing import matching_notes, preferences_and_skills
from omc.knowledge.memory.store import Memory


def add_knowledge(spec: Spec, warnings: list[str]) -> Spec:
    """A fault in the user's notes is appended to `warnings`, and never keeps a run from starting."""
    memory = Memory(spec.place.project, spec.place.has_git, spec.config.memory.model_dump())
    author_is_the_host = spec.host and not spec.members  # whose hooks give it the preferences and skills
    try:
        parts = [] if author_is_the_host else preferences_and_skills(spec.place, spec.goal)
        parts += matching_notes(memory, spec.goal)
    except EXPECTED_ERRORS as error:
        warnings.append(f"The author gets no notes or preferences: {error}")
        return spec
    return spec.model_copy(update={"knowledge": "\n\n".join(parts)})
