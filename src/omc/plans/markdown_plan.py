"""Reads a plan in markdown.

`shapes` finds its tasks and `progress` their states. The reading holds only if `leftovers` can account for all else
that looks like a task, and `unread_marks` finds no sign that an open task is not to be done.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import pairwise

from omc.core.errors import UsageError
from omc.core.text import one_line
from omc.plans import words
from omc.plans.entry import Entry, Reading, State, quoted
from omc.plans.fields import Field, commands_in, fields_in, paths_in
from omc.plans.leftovers import refuse_leftovers
from omc.plans.outline import Outline
from omc.plans.part import Part
from omc.plans.progress import states_of, status_that_ends_it
from omc.plans.sections import is_background, kind_of
from omc.plans.shapes import find_tasks, give_unique_ids
from omc.plans.stated_needs import read_needs
from omc.plans.titles import LABELLED, id_of, name_in
from omc.plans.unread_marks import refuse_unread_marks

STATED_GOAL = re.compile(r"^## Goal\n+((?:>.*\n?)+)", re.M)
REMARKS = {"open": "", "done": " (done already)", "dropped": " (not to be done)", "optional": " (optional, left out)"}


def read_markdown(text: str) -> Reading:
    """Raises UnclearPlan rather than guess."""
    outline = Outline(text, LABELLED)
    found = find_tasks(outline)
    parts, repeats = _without_repeats(outline, found.parts)
    groups = _groups_among(outline, parts)
    parts = [part for part in parts if part not in groups]
    give_unique_ids(parts)
    fields = [list(fields_in(outline, part.start + 1, part.end)) for part in parts]
    states = states_of(outline, parts, list(groups))
    entries = [_entry(outline, part, own, states[part]) for part, own in zip(parts, fields, strict=True)]
    is_omc_format = read_needs(entries, fields, outline)
    is_saved_by_omc = all(any(field.key == "needs" and field.is_omc_form for field in own) for own in fields)
    if not is_saved_by_omc:  # there a model's words are only text, whatever they look like
        if status := status_that_ends_it(outline, states):
            line = quoted(status.replace("*", ""))
            raise UsageError(f"The plan says {line}, so none of it is left to do. To carry it out, take that away.")
        refuse_leftovers(outline, found)
        refuse_unread_marks(outline, states)
    context = _context(outline, states, repeats)
    stated = STATED_GOAL.search(context) if is_omc_format else None
    goal = re.sub(r"^> ?", "", stated[1], flags=re.M).strip() if stated else ""
    warnings = [*_unused_checks(outline, states), *_tasks_put_off(outline, parts)]
    return Reading(entries, context, goal, warnings=warnings, is_omc_format=is_omc_format)


def listed_items(text: str) -> list[str]:
    """The open items of all lists that are not known to hold something other than tasks."""
    outline = Outline(text, LABELLED)
    items = [item for section, listed in outline.lists() if not is_background(section, listed) for item in listed.items]
    items = [item for item in items if not outline.is_ticked(item.start)]
    return ["\n".join([item.title, *outline.lines[item.start + 1 : item.end]]).strip() for item in items]


def _without_repeats(outline: Outline, parts: list[Part]) -> tuple[list[Part], list[Part]]:
    """Kiro sometimes writes a task's line twice, and ticks only the first. Returns the tasks and those first lines."""
    repeats = []
    for before, part in pairwise(parts):
        is_same = part.is_item and part.id and (part.id, part.title) == (before.id, before.title)
        if is_same and part.within is before.within and not _body(outline, before):
            repeats.append(before)
            if outline.is_ticked(before.start):
                outline.boxes[part.start] = "x"
    return [part for part in parts if part not in repeats], repeats


def _groups_among(outline: Outline, parts: list[Part]) -> set[Part]:
    """Task 2 is only a heading for 2.1 and 2.2, unless it lists work or a check of its own."""
    groups = set()
    for part, after in pairwise(parts):
        bullets = [outline.prose.get(line, "_") for line in part.body if line in outline.item_ends]
        if after.id.startswith(f"{part.id}.") and all(each.startswith("_") for each in bullets):  # "_Requirements: 1_"
            groups.add(part)
    return groups


def _entry(outline: Outline, part: Part, fields: list[Field], state: State) -> Entry:
    entry = Entry(part.id, "", state, parallel_group=_parallel_group(part, fields))
    understood: set[int] = set()
    for field in fields:
        commands = commands_in(field, outline) if field.key == "check" else []
        paths = paths_in(field, outline) if field.key == "files" else []
        entry.checks += commands
        entry.files += paths
        if field.is_omc_form and (commands or field.key == "files"):
            understood.update(range(field.start, field.end))
    first_line = part.start + 1
    is_wrapped = part.is_item and first_line in outline.prose and first_line not in outline.item_ends
    pieces = [part.title, _body(outline, part, understood)]
    entry.text = ("\n" if is_wrapped else "\n\n").join(filter(None, pieces)) or part.id
    return entry


def _body(outline: Outline, part: Part, left_out: set[int] | None = None) -> str:
    numbers = [line for line in part.body if line not in outline.comments and line not in (left_out or ())]
    text = textwrap.dedent("\n".join(outline.lines[line] for line in numbers)).strip()
    return re.sub(r"(^|\n)\s*---$", "", text).strip()


def _parallel_group(part: Part, fields: list[Field]) -> str | None:
    section = part.within
    values = {field.key: field.value for field in fields}
    in_parallel_section = words.SIDE_BY_SIDE.search(section.title) or words.WAVE_OF_REVIEWS.search(section.title)
    is_marked = words.SIDE_BY_SIDE.search(part.title) or re.match(r"(yes|true)\W*$", values.get("parallel", ""), re.I)
    if not (is_marked or in_parallel_section or not part.is_ordered):
        return None
    wave = re.sub(r"\s*\(.*", "", values.get("group", ""))
    return f"{section.start} {part.id.rpartition('.')[0]} {wave}"


def _context(outline: Outline, states: dict[Part, State], repeats: Sequence[Part]) -> str:
    """The document with one line in the place of each task."""
    stubs = {
        part.start: f"- Task {part.id}{REMARKS[state]}: {one_line(part.title)}".rstrip(": ")
        for part, state in states.items()
    }
    in_tasks = {line for part in (*states, *repeats) for line in part.lines}
    lines = []
    for number in range(outline.body_start, len(outline.lines)):
        if number in stubs:
            lines.append(stubs[number])
        elif number not in in_tasks and number not in outline.comments:
            lines += ["", outline.lines[number]] if number - 1 in in_tasks else [outline.lines[number]]
    return "\n".join([*lines, "", outline.front_matter]).strip()


def _unused_checks(outline: Outline, states: dict[Part, State]) -> Iterator[str]:
    state_at = {line: state for part, state in states.items() for line in part.lines}
    for field in fields_in(outline, 0, len(outline.lines)):
        if field.key != "check":
            continue
        is_command, check = bool(commands_in(field, outline)), f"The check on line {field.start + 1}"
        if is_command and field.start not in state_at:
            yield f"{check} belongs to no task, and is not run. Give it with --check."
        elif not is_command and state_at.get(field.start) == "open":
            yield f"{check} goes to the author as text, and is not run. To run a command, give it alone, in backticks."


def _tasks_put_off(outline: Outline, parts: Sequence[Part]) -> Iterator[str]:
    in_tasks = {line for part in parts for line in part.lines}
    for section in outline.root.descendants():
        if section.start not in in_tasks and words.NOT_TO_DO.match(name_in(section.title)):
            inner = section.descendants()
            items = [item for each in (section, *inner) for item in each.items]
            if any(map(kind_of, inner)) or any(item.has_box and id_of(item.title) for item in items):
                yield f"The tasks under {quoted(section.title)} are left out."
