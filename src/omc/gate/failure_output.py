"""The output of failed checks, for a reviewer that has to judge those failures."""

from collections.abc import Iterable

from omc.core.text import clip, fenced
from omc.turns.brief_parts import paragraphs

MAX_OUTPUT_LENGTH = 6000
MAX_TOTAL_LENGTH = 24_000


def outputs(failures: Iterable[tuple[str, str]]) -> str:
    """Each output once, after its title. Many share the room."""
    titles: dict[str, str] = {}
    for title, output in failures:
        if output.strip():
            titles.setdefault(output, title)
    room = min(MAX_OUTPUT_LENGTH, MAX_TOTAL_LENGTH // max(len(titles), 1))
    return paragraphs(*(f"{title}:\n{fenced(clip(output, room))}" for output, title in titles.items()))
