"""Finds which parts of a markdown document are its tasks, or says why that is not certain."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from omc.core.text import one_line
from omc.plans import words
from omc.plans.entry import UnclearPlan
from omc.plans.heading_shapes import counted_headings, numbered_changes, phases, task_headings
from omc.plans.list_shapes import final_reviews, numbered_checkboxes, order_of_work, plain_list, work_section
from omc.plans.outline import Outline, Section
from omc.plans.part import Part
from omc.plans.sections import kind_of, names_tasks, names_work


@dataclass(frozen=True)
class Shape:
    find: Callable[[Outline], list[Part]]
    is_explicit: Callable[[list[Part]], bool]
    """Whether the plan calls these its tasks. If not, whatever else is numbered in it competes with them."""


@dataclass(frozen=True)
class Found:
    parts: list[Part]
    is_explicit: bool


def _are_not_criteria(parts: list[Part]) -> bool:
    """Criteria can be numbered checkboxes too, but not with ids such as T004, in several sections or under "Tasks"."""
    places = {part.within for part in parts}
    is_series = len(places) > 1 and parts[0].id.partition(".")[0] in ("0", "1")
    is_under_work = any(names_work(each.title) or kind_of(each) for each in parts[0].within.lineage())
    is_at_top = any(not place.parent for place in places)
    return is_series or is_under_work or is_at_top or any(part.id[:1].isalpha() for part in parts)


def _are_named_as_tasks(parts: list[Part]) -> bool:
    return names_tasks(parts[0].within.title)


SHAPES = (
    Shape(task_headings, lambda _: True),
    Shape(numbered_checkboxes, _are_not_criteria),
    Shape(phases, lambda _: True),
    Shape(counted_headings, lambda _: True),
    Shape(work_section, _are_named_as_tasks),
    Shape(numbered_changes, lambda _: False),
    Shape(order_of_work, lambda _: False),
    Shape(plain_list, lambda _: False),
)
"""From the most telling to the least. The first that fits is taken."""


def find_tasks(outline: Outline) -> Found:
    for shape in SHAPES:
        if parts := shape.find(outline):
            if any(words.OPTION.match(each.title) for part in parts for each in part.within.lineage()):
                raise UnclearPlan("its steps belong to options, of which one is to be chosen")
            is_explicit = shape.is_explicit(parts)
            parts += final_reviews(outline, after=parts[-1].end)
            _take_in_unindented_text(parts, outline)
            return Found(parts, is_explicit)
    raise UnclearPlan("it has no task headings, and no list that is plainly its tasks")


def give_unique_ids(parts: list[Part]) -> None:
    """Numbers may start again in each phase or group, or be miscounted in one row. A second series is unclear."""
    if len(parts) > 1 and all(part.is_item and part.id == parts[0].id for part in parts):
        for part in parts:  # markdown allows "1." for every item
            part.id = ""
    has_ids = any(part.id for part in parts)
    names = [part.id or (f"item-{number}" if has_ids else str(number)) for number, part in enumerate(parts, 1)]
    phases_of: dict[str, set[Section | None]] = {}
    uses: Counter[str] = Counter()
    for place, (name, part) in enumerate(zip(names, parts, strict=True)):
        phase = next((each for each in part.within.lineage() if kind_of(each) or words.GROUP.match(each.title)), None)
        earlier = phases_of.setdefault(name, set())
        is_in_new_phase = phase and phase not in earlier and None not in earlier
        is_a_second_series = name == names[0] != names[place - 1]
        is_miscounted = earlier and not is_a_second_series and parts[names.index(name)].within is part.within
        if earlier and not (is_in_new_phase or is_miscounted):
            raise UnclearPlan(f"it has two tasks called {one_line(name, 40)}")
        earlier.add(phase)
        uses[name] += 1
        part.id = name if uses[name] == 1 else f"{name}-{uses[name]}"
    if len({part.id for part in parts}) < len(parts):
        raise UnclearPlan("the numbers of its tasks are mixed up")


def _take_in_unindented_text(parts: list[Part], outline: Outline) -> None:
    """What stands between two items belongs to the first. In such a list, so does what follows the last."""
    with_loose_text: set[Section] = set()
    for part, after in pairwise([*parts, None]):
        if not (part and part.is_item):
            continue
        if after and after.within is part.within:
            if any(line.strip(" -") for line in outline.lines[part.end : after.start]):
                part.end = after.start
                with_loose_text.add(part.within)
        elif part.within in with_loose_text:
            part.end = part.within.own_end
