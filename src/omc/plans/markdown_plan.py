"""Reads a plan in markdown: the text, state, checks and needs of each task, and the context around them."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from omc.core.text import count, one_line
from omc.plans import words
from omc.plans.doubts import confirm
from omc.plans.entry import Entry, Reading, State, UnclearPlan
from omc.plans.fields import Field, commands_in, fields_in, paths_in
from omc.plans.outline import Item, Outline
from omc.plans.shapes import Part, find_tasks, is_background
from omc.plans.stated_needs import column_of, read_needs
from omc.plans.words import id_of, label_of

STATED_GOAL = re.compile(r"^## Goal\n+((?:>.*\n?)+)", re.M)
REMARKS = {"open": "", "done": " (done already)", "dropped": " (not to be done)"}


def read_markdown(text: str) -> Reading:
    """Raises UnclearPlan rather than guess."""
    return _Reader(Outline(text, words.LABELLED)).read()


def listed_items(text: str) -> list[str]:
    """The open items of all lists that are not known to hold something other than tasks."""
    outline = Outline(text, words.LABELLED)
    sections = (outline.root, *outline.root.descendants())
    lists = [listed for each in sections for listed in each.lists if not is_background(each, listed)]
    items = [item for listed in lists for item in listed.items if not words.is_ticked(item.mark)]
    return ["\n".join([item.title, *outline.lines[item.start + 1 : item.end]]).strip() for item in items]


class _Reader:
    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._warnings: list[str] = []
        self._repeated: set[int] = set()
        self._shape = find_tasks(outline)
        self._parts = self._without_groups(self._without_repeats(self._shape.parts))
        self._in_tasks = {line for part in self._parts for line in range(part.start, part.end)}

    def read(self) -> Reading:
        self._give_unique_ids()
        fields = [list(fields_in(self._outline, part.start + 1, part.end)) for part in self._parts]
        entries = [self._entry(part, own) for part, own in zip(self._parts, fields, strict=True)]
        is_omc_format = read_needs(entries, fields, self._outline)
        self._read_progress(entries)
        is_saved_by_omc = all(any(field.key == "needs" and field.is_omc_form for field in own) for own in fields)
        if not is_saved_by_omc:  # there a model's words are only text, whatever they look like
            confirm(self._outline, self._shape, list(zip(self._parts, entries, strict=True)))
        self._warnings += [*self._unused_checks(), *self._tasks_put_aside()]
        context = self._context(entries)
        stated = STATED_GOAL.search(context) if is_omc_format else None
        goal = re.sub(r"^> ?", "", stated[1], flags=re.M).strip() if stated else ""
        return Reading(entries, context, goal, warnings=self._warnings, is_omc_format=is_omc_format)

    def _without_repeats(self, parts: list[Part]) -> list[Part]:
        """Kiro sometimes writes a task's line twice, and ticks only the first."""
        kept = parts[:1]
        for before, part in pairwise(parts):
            is_same = part.is_item and part.id and (part.id, part.title) == (before.id, before.title)
            if is_same and part.within is before.within and not self._body(before):
                self._repeated.update(range(before.start, before.end))
                if words.is_ticked(self._outline.marks.get(before.start)):
                    self._outline.marks[part.start] = "x"
                kept.pop()
            kept.append(part)
        return kept

    def _without_groups(self, parts: list[Part]) -> list[Part]:
        """Task 2 is only a heading for 2.1 and 2.2, unless it lists work or a check of its own."""
        groups = {part for part, after in pairwise(parts) if after.id.startswith(f"{part.id}.")}
        return [part for part in parts if part not in groups or self._lists_work(part)]

    def _lists_work(self, part: Part) -> bool:
        bullets = (line for line in range(part.start + 1, part.end) if line in self._outline.item_ends)
        return any(not self._outline.prose.get(line, "_").startswith("_") for line in bullets)

    def _give_unique_ids(self) -> None:
        """Numbers may start again in each phase. Anywhere else, a second series may be a summary of the first."""
        parts = self._parts
        if all(part.is_item and part.id == parts[0].id for part in parts):  # markdown allows "1." for every item
            for part in parts:
                part.id = part.id if len(parts) == 1 else ""
        seen: Counter[str] = Counter()
        places: set[tuple[str, object]] = set()
        has_ids = any(part.id for part in parts)
        for number, part in enumerate(parts, 1):
            name = part.id or (f"item-{number}" if has_ids else str(number))
            phase = next((each for each in part.within.lineage() if label_of(each.title)[0]), None)
            if (name, phase) in places or (seen[name] and not phase) or (name, None) in places:
                raise UnclearPlan(f"it has two tasks called {one_line(name, 40)}")
            places.add((name, phase))
            seen[name] += 1
            part.id = name if seen[name] == 1 else f"{name}-{seen[name]}"

    def _entry(self, part: Part, fields: list[Field]) -> Entry:
        outline, entry = self._outline, Entry(part.id, "", self._state(part, fields))
        taken: set[int] = set()
        for field in fields:
            commands = commands_in(field, outline) if field.key == "check" else []
            entry.checks += commands
            if field.key == "files":
                entry.files += paths_in(field, outline)
            if field.key == "check" and not commands and entry.state == "open":
                self._warnings.append(
                    f"The check on line {field.start + 1} goes to the author as text, and is not run. "
                    "To run a command, give it alone, in backticks."
                )
            elif field.is_omc_form and field.key != "needs":
                taken.update(range(field.start, field.end))
        body = self._body(part, taken)
        is_wrapped = part.is_item and part.start + 1 in outline.prose and part.start + 1 not in outline.item_ends
        entry.text = ("\n" if is_wrapped else "\n\n").join(filter(None, [part.title, body])) or part.id
        entry.parallel_group = _parallel_group(part, fields)
        return entry

    def _body(self, part: Part, taken: set[int] | None = None) -> str:
        left_out = self._outline.comments | (taken or set())
        lines = [self._outline.lines[line] for line in range(part.start + 1, part.end) if line not in left_out]
        return re.sub(r"(^|\n)\s*---$", "", textwrap.dedent("\n".join(lines)).strip()).strip()

    def _state(self, part: Part, fields: list[Field]) -> State:
        marks = self._outline.marks
        if words.is_ticked(marks.get(part.start)):
            return "done"
        heading = self._outline.lines[part.start].strip("# ") if not part.is_item else part.title
        stated = words.state_in_title(heading) or words.state_in_title(part.title)
        if part.start in marks:  # an empty box outweighs a title that seems to say "done"
            return "dropped" if stated == "dropped" else "open"
        statuses = [words.state_in_status(field.value) for field in fields if self._is_status_of(part, field)]
        if stated or statuses:
            return stated or statuses[0]
        inner = [marks[line] for line in range(part.start, part.end) if line in marks]
        if inner and all(map(words.is_ticked, inner)):
            return "done"
        outer = (words.state_in_title(section.title) for section in part.within.lineage())
        return next(filter(None, outer), "open")

    def _is_status_of(self, part: Part, field: Field) -> bool:
        """Further down in a task, "status: done" may describe the data, unless it stands out in bold."""
        line = self._outline.lines[field.start]
        return field.key == "status" and (field.start <= part.start + 3 or line.startswith(("**S", "- **S")))

    def _read_progress(self, entries: list[Entry]) -> None:
        """Takes what is done from a table or checklist that stands apart from the tasks."""
        outline, by_id = self._outline, {entry.id: entry for entry in entries}
        for name, status in column_of(outline, "status"):
            if name in by_id and by_id[name].state == "open":
                by_id[name].state = words.state_in_status(status)
        for section in (outline.root, *outline.root.descendants()):
            for listed in section.lists:
                boxes = [item for item in listed.items if item.mark is not None and item.start not in self._in_tasks]
                if not is_background(section, listed):
                    self._read_checklist([(id_of(item.title)[0], item) for item in boxes], by_id)

    def _read_checklist(self, boxes: list[tuple[str, Item]], by_id: dict[str, Entry]) -> None:
        groups = {name.rpartition(".")[0] for name in by_id} - {""}
        left = []
        for name, item in boxes:
            if name in by_id and words.is_ticked(item.mark) and item.start not in self._repeated:
                by_id[name].state = "done"
            elif not (name in by_id or name in groups or words.is_ticked(item.mark) or item.items):
                left.append(item)
        if left:
            self._warnings.append(
                f"The checklist at line {left[0].start + 1} ({count(len(left), 'open item')}) is taken as context, "
                "not as tasks."
            )

    def _unused_checks(self) -> Iterator[str]:
        for field in fields_in(self._outline, 0, len(self._outline.lines)):
            if field.key == "check" and field.start not in self._in_tasks and commands_in(field, self._outline):
                yield f"The check on line {field.start + 1} belongs to no task, and is not run. Give it with --check."

    def _tasks_put_aside(self) -> Iterator[str]:
        for section in self._outline.root.descendants():
            if section.start not in self._in_tasks and words.NOT_TO_DO.match(words.name_in(section.title)):
                inner = section.descendants()
                boxes = [item for each in (section, *inner) for listed in each.lists for item in listed.items]
                has_headings = any(label_of(each.title)[0] for each in inner)
                if has_headings or any(item.mark is not None and id_of(item.title)[0] for item in boxes):
                    yield f'The tasks under "{one_line(section.title, 40)}" are left out.'

    def _context(self, entries: list[Entry]) -> str:
        """The document with one line in the place of each task."""
        stubs = {
            part.start: f"- Task {entry.id}{REMARKS[entry.state]}: {one_line(part.title)}".rstrip(": ")
            for part, entry in zip(self._parts, entries, strict=True)
        }
        hidden = self._in_tasks | self._outline.comments | self._repeated
        outline, lines = self._outline, []
        for number in range(outline.body_start, len(outline.lines)):
            if number in stubs:
                lines.append(stubs[number])
            elif number not in hidden:
                lines += ["", outline.lines[number]] if number - 1 in self._in_tasks else [outline.lines[number]]
        return "\n".join([*lines, "", outline.front_matter]).strip()


def _parallel_group(part: Part, fields: list[Field]) -> str | None:
    section = part.within
    values = {field.key: field.value for field in fields}
    in_parallel_section = words.SIDE_BY_SIDE.search(section.title) or words.WAVE_OF_REVIEWS.search(section.title)
    is_marked = words.SIDE_BY_SIDE.search(part.title) or re.match(r"(yes|true)\W*$", values.get("parallel", ""), re.I)
    if not (is_marked or in_parallel_section or not part.is_ordered):
        return None
    wave = re.sub(r"\s*\(.*", "", values.get("group", ""))
    return f"{section.start} {part.id.rpartition('.')[0]} {wave}"
