"""Tests a reading of a markdown plan against all that the reading left over.

A shape is found from a part of the document. It holds only if nothing else in the document looks like work, and no
mark of progress goes unread.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from omc.core.text import one_line
from omc.plans import words
from omc.plans.entry import Entry, UnclearPlan
from omc.plans.outline import Item, Outline, Section
from omc.plans.shapes import Part, Shape, is_background, is_work
from omc.plans.words import id_of, label_of

LINE_OPENING = re.compile(r" *(?:(?P<heading>#+) |[-*+] (?P<box>\[.{0,9}?\])?\\?\*? ?)(?P<title>.*)")


def confirm(outline: Outline, shape: Shape, states: Sequence[tuple[Part, Entry]]) -> None:
    """Raises UnclearPlan with the first doubt."""
    rest = _Rest(outline, shape)
    marks = _Marks(outline, rest, states)
    doubts = chain(rest.lookalikes(), rest.headings(), rest.lists(), marks.on_tasks(), marks.elsewhere(), marks.ticks())
    if doubt := next(doubts, None):
        raise UnclearPlan(doubt)


def _quoted(title: str) -> str:
    return f'"{one_line(title, 40)}"'


class _Rest:
    """What stands outside the tasks."""

    def __init__(self, outline: Outline, shape: Shape) -> None:
        self._outline, self._shape = outline, shape
        self.task_lines = {line for part in shape.parts for line in range(part.start, part.end)}
        self._holders = {section for part in shape.parts for section in part.within.lineage()}
        self._ids = {part.id for part in shape.parts}
        self._known_ids = (self._ids | {name.rpartition(".")[0] for name in self._ids}) - {""}
        self._sections = [each for each in outline.root.descendants() if each.start not in self.task_lines]

    def lookalikes(self) -> Iterator[str]:
        """Lines that are written like the tasks and carry on their numbers, as in a code block that is not closed."""
        outline = self._outline
        forms = {self._form(part.start)[0] for part in self._shape.parts}
        following = {_next(name) for name in self._ids}
        sections = (outline.root, *outline.root.descendants())
        put_off = [each for each in sections if words.NOT_TO_DO.match(words.name_in(each.title))]
        explained = outline.comments | {line for each in put_off for line in range(each.start, each.end)}
        explained |= {part.start for part in self._shape.parts}
        bare_fences = (start for start in outline.code if not outline.lines[start].strip(" `~"))
        swallowed = {
            line for start in bare_fences for line in range(start, start + outline.code[start].count("\n") + 1)
        }
        for number, line in enumerate(outline.lines):
            form, name = self._form(number)
            if not form or form not in forms or number in explained or line.lstrip("# ") == outline.title:
                continue
            carries_on = name in following or _next(name) in self._ids
            if name not in self._known_ids and (carries_on or number in swallowed):
                yield f"line {number + 1} looks like one of its tasks, but does not stand as one"
        if re.search(r"^(todos|tasks):", outline.front_matter, re.M):
            yield "its front matter lists tasks too"

    def _form(self, number: int) -> tuple[str, str]:
        """How a line with an id opens, and the id. A plain number needs a box to stand out."""
        line = self._outline.lines[number]
        if not (opening := LINE_OPENING.match(line[:200])) or not (name := id_of(opening["title"])[0]):
            return "", ""
        kind = label_of(opening["title"])[0]
        if opening["heading"]:
            return (f"# {kind}" if kind else ""), name
        is_box = opening["box"] and (kind or not line.startswith(" "))
        return (f"- {kind}" if is_box else ""), name

    def headings(self) -> Iterator[str]:
        """Headings that name work, or that stand in a row with the tasks."""
        parts = self._shape.parts
        known = {label_of(self._outline.lines[part.start])[:2] for part in parts}
        known |= {label_of(each.title)[:2] for each in self._holders}
        rows = {part.within: part.start for part in parts if not part.is_item}
        for section in self._sections:
            if section in self._holders or is_background(section) or not section.parent:
                continue
            kind, name, _ = label_of(section.title)
            if kind and ((kind, name) in known or name in self._ids):
                continue  # it speaks of a task again
            last_in_row = rows.get(section.parent, 0)
            is_between = parts[0].start < section.start < last_in_row
            is_at_end = 0 < last_in_row < section.start and is_work(section.parent.title)
            is_in_row = (is_between or is_at_end) and not words.ABOUT_ORDER.search(section.title)
            is_labelled = bool(kind) and not (parts[0].is_item and self._shape.is_explicit)  # `lists` sees to its boxes
            if is_labelled or is_in_row or (id_of(section.title)[0] and self._is_rival(section.parent)):
                yield f"{_quoted(section.title)} may be a task too"

    def _is_rival(self, section: Section) -> bool:
        """Whether what is numbered in this section could as well be the tasks."""
        return section not in self._holders and bool(section.parent) and not self._shape.is_explicit

    def lists(self) -> Iterator[str]:
        """Open checklists and numbered lists that could as well be the tasks."""
        for section in (self._outline.root, *self._sections):
            for listed in section.lists:
                items = [item for item in listed.items if self._is_unexplained(item)]
                if not items or is_background(section, listed):
                    continue
                has_boxes = any(item.mark is not None for item in items)
                is_named = has_boxes and not listed.label and self._is_for_work(section)
                is_own_work = section in self._holders and bool(label_of(section.title)[0]) and not listed.label
                is_numbered = bool(items[0].number)
                is_rival = not self._shape.is_explicit and (has_boxes or is_numbered)
                if is_named or (is_own_work and is_numbered) or is_rival:
                    yield f"the list at line {items[0].start + 1} may hold tasks too"

    def _is_for_work(self, section: Section) -> bool:
        """Whether the section says that it holds work. "Phase 1 criteria", apart from phase 1, does not."""
        has_tasks = {label_of(each.title)[:2] for each in self._holders - {section}}
        kind, name, _ = label_of(section.title)
        return is_work(section.title) or (bool(kind) and (kind, name) not in has_tasks)

    def _is_unexplained(self, item: Item) -> bool:
        is_mention = id_of(item.title)[0] in self._known_ids and self._shape.is_explicit
        holds_tasks = item.start in self.task_lines or item.end - 1 in self.task_lines
        return not (holds_tasks or is_mention or words.is_ticked(item.mark))


def _next(name: str) -> str:
    return re.sub(r"\d+$", lambda number: str(int(number[0]) + 1).zfill(len(number[0])), name)


class _Marks:
    """Marks of progress. A task's own checkbox settles its state, so they matter only for the other tasks."""

    def __init__(self, outline: Outline, rest: _Rest, states: Sequence[tuple[Part, Entry]]) -> None:
        self._outline, self._task_lines, self._states = outline, rest.task_lines, states
        self._open = [part for part, entry in states if entry.state == "open" and part.start not in outline.marks]

    def on_tasks(self) -> Iterator[str]:
        """A mark on an open task: in its title or one above, in its first lines, or on all that it lists."""
        outline = self._outline
        for part in self._open:
            titles = [part.title, *(id_of(section.title)[1] for section in part.within.lineage())]
            body = range(part.start + 1, part.end)
            openings = [body, *(_introduction(section) for section in part.within.lineage())]
            opening = [outline.lines[line] for lines in openings for line in lines[:4] if line not in outline.marks]
            items = [outline.prose.get(line, "") for line in body if line in outline.item_ends]
            is_all_ticked = bool(items) and all(map(words.opens_with_mark, items))
            if any(map(words.has_mark, titles)) or any(map(words.reports_progress, opening)) or is_all_ticked:
                yield f"the task at line {part.start + 1} has a mark that may mean it is done or dropped"

    def elsewhere(self) -> Iterator[str]:
        """A line outside the tasks that marks an open task, its phase or the whole plan."""
        outline = self._outline
        titles = [outline.lines[part.start] for part in self._open]
        titles += [section.title for part in self._open for section in part.within.lineage()]
        names = {label_of(title)[:2] for title in titles} | {("", part.id) for part in self._open}
        is_untouched = all(entry.state == "open" for _, entry in self._states)
        top_end = min([self._states[0][0].start, *(section.start for section in outline.root.sections)])
        for number, whole in enumerate(outline.lines):
            line = whole[:300]
            if number in self._task_lines or number in outline.comments:
                continue
            if words.has_mark(line) and _subject_of(line) in names - {("", "")}:
                yield f"line {number + 1} may say that a task is done, but the task is not marked so"
            if is_untouched and number < top_end and words.reports_progress(line):
                yield f"line {number + 1} may say that work is done, but none of its tasks is marked so"
        for section in outline.root.descendants():
            is_report = words.PROGRESS.fullmatch(words.name_in(section.title)) and section.start not in self._task_lines
            lines = outline.lines[section.start : section.end] if is_report and is_untouched and self._open else []
            if any(words.has_mark(line) or words.opens_with_mark(line) for line in lines):
                yield f"{_quoted(section.title)} may say that work is done, but none of its tasks is marked so"

    def ticks(self) -> Iterator[str]:
        """Where each heading has a picture of its own, a tick may be one more picture."""
        pictures: set[str] = set()
        rests_on_a_tick = False
        for part, entry in self._states:
            titles = [self._outline.lines[part.start], *(section.title for section in part.within.lineage())]
            pictures.update(words.EMOJI.findall(" ".join(titles)))
            is_in_words = any(words.SAYS_DONE.search(title[-200:]) for title in titles)
            rests_on_a_tick |= entry.state == "done" and not (is_in_words or part.start in self._outline.marks)
        if rests_on_a_tick and "✅" in pictures and len(pictures - set(words.STATUS_EMOJI)) > 1:
            yield "the ticks in its headings may mean done, or be decoration"


def _introduction(section: Section) -> range:
    """The lines between a heading and its first list or inner heading."""
    starts = [each.start for each in section.sections] + [listed.items[0].start for listed in section.lists]
    return range(section.start + 1, min(starts, default=section.end))


def _subject_of(line: str) -> tuple[str, str]:
    """The kind and id of the task or phase that a line opens with. In a table, a bare number has no kind."""
    row = re.match(rf"\| *\**({words.NUMBER})\** *\|", line)
    return ("", row[1]) if row else label_of(re.sub(r"^ *(\d+\.|[-*+]) ", "", line))[:2]
