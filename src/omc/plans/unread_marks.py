"""Looks for a sign that a task which omc would carry out is done, dropped or optional.

Tags, pictures and statuses have to be known. Remarks and notes are free text, so there only a wide list of words can be
looked for.
"""

import re
from collections.abc import Iterator, Mapping
from itertools import chain

from omc.plans import marks, words
from omc.plans.entry import State, UnclearPlan, quoted
from omc.plans.outline import TICKS, Outline, Section
from omc.plans.part import Part
from omc.plans.sections import kind_of
from omc.plans.titles import NO_LABEL, NUMBER, Label, id_of, label_of, name_in, split_id

OPENING_LINES = 4


def refuse_unread_marks(outline: Outline, states: Mapping[Part, State]) -> None:
    """Raises UnclearPlan for the first such sign."""
    signs = _Signs(outline, states)
    doubts = chain(signs.on_tasks(), signs.in_mentions(), signs.on_the_whole_plan(), signs.in_pictures())
    if doubt := next(doubts, None):
        raise UnclearPlan(doubt)


class _Signs:
    def __init__(self, outline: Outline, states: Mapping[Part, State]) -> None:
        self._outline, self._states = outline, states
        self._open = [part for part, state in states.items() if state == "open"]
        self._without_box = [part for part in self._open if part.start not in outline.boxes]
        """The tasks that may be done. An empty box settles that for the others."""
        skipped = outline.comments | {line for part in states for line in part.lines}
        self._other_lines = {number: line[:300] for number, line in enumerate(outline.lines) if number not in skipped}

    def on_tasks(self) -> Iterator[str]:
        for part in self._without_box:
            if self._may_be_done(part):
                yield f"the task at line {part.start + 1} has a mark that may mean it is done or dropped"
        for part in self._open:
            if self._may_be_put_off(part):
                yield f"the task at line {part.start + 1} has a remark that may mean it is optional or for later"
        last = list(self._states)[-1]
        phases = [each.title for each in last.within.lineage() if kind_of(each) == "phase"]
        titles = phases if last.is_item else [last.full_title, *phases]
        if last in self._open and any(map(marks.ends_in_a_foreign_remark, titles)):  # what is put off stands last
            yield f"the task at line {last.start + 1} has a remark that omc cannot read"

    def _may_be_done(self, part: Part) -> bool:
        """By its title or one above, by its first lines, or by a mark on all its items or all its headings."""
        titles = [part.title, *(split_id(section.title)[1] for section in part.within.lineage())]
        items = [self._outline.prose.get(line, "") for line in part.body if line in self._outline.item_ends]
        inner = [each for section in part.within.sections if section.start == part.start for each in section.sections]
        is_all_marked = bool(items) and all(map(marks.may_open_as_closed, items))
        is_all_marked |= bool(inner) and all(marks.may_be_closed(each.title) for each in inner)
        is_reported = any(marks.may_report_progress(self._outline.lines[line]) for line in self._opening(part))
        return is_all_marked or is_reported or any(map(marks.may_be_closed, titles))

    def _may_be_put_off(self, part: Part) -> bool:
        headings = [section.title for section in part.within.lineage()]
        notes = [self._outline.lines[line] for line in self._opening(part) if line not in self._outline.item_ends]
        return (
            marks.may_put_off(part.full_title, is_heading=not part.is_item)
            or any(marks.may_put_off(title, is_heading=True) for title in headings)
            or any(map(marks.has_unknown_tag, [part.full_title, *headings]))
            or any(map(marks.may_note_as_put_off, notes))
        )

    def _opening(self, part: Part) -> list[int]:
        """The first lines of the task and of each section that holds it, without checkboxes."""
        openings = [part.body, *map(_introduction, part.within.lineage())]
        return [line for lines in openings for line in lines[:OPENING_LINES] if line not in self._outline.boxes]

    def in_mentions(self) -> Iterator[str]:
        """A line outside the tasks that opens with an open task or its phase, and marks it."""
        may_be_done, may_be_put_off = _labels_of(self._without_box), _labels_of(self._open)
        for number, line in self._other_lines.items():
            subject = _subject_of(line)
            if subject in may_be_done and marks.may_be_closed(line):
                yield f"line {number + 1} may say that a task is done, but the task is not marked so"
            if subject in may_be_put_off and subject.kind and marks.may_note_as_put_off(line):
                yield f"line {number + 1} may say that a task is optional, but the task is not marked so"

    def on_the_whole_plan(self) -> Iterator[str]:
        """A status, a sentence such as "Done on Monday" or a section on progress, where no task is marked as done."""
        if "done" in self._states.values():
            return
        outline = self._outline
        first_section = min(next(iter(self._states)).start, outline.root.own_end)
        foot = [number for number, line in self._other_lines.items() if line.strip(" -")][-2:]
        for number, line in self._other_lines.items():
            is_status_at_foot = number in foot and re.match(rf"\W*({words.STATUS})\W*:", line, re.I)
            is_sentence = line[:1].isupper() and number in outline.prose and not outline.lines[number - 1].strip()
            is_report = (number < first_section or is_status_at_foot) and marks.may_report_progress(line)
            if is_report or (is_sentence and marks.may_open_as_closed(line)):
                yield f"line {number + 1} may say that work is done, but none of its tasks is marked so"
        for section in outline.root.descendants() if self._without_box else []:
            if section.start in self._other_lines and self._may_report_progress(section):
                yield f"{quoted(section.title)} may say that work is done, but none of its tasks is marked so"

    def _may_report_progress(self, section: Section) -> bool:
        if re.fullmatch(rf"\W*(?:{words.DONE})\W*|✅ (?:{words.DONE})\b.*", section.title, re.I):
            return True
        lines = [self._other_lines.get(number, "") for number in range(section.start, section.end)]
        is_on_progress = bool(words.PROGRESS_SECTION.fullmatch(name_in(section.title)))
        return is_on_progress and any(marks.may_be_closed(line) or marks.may_open_as_closed(line) for line in lines)

    def in_pictures(self) -> Iterator[str]:
        """Pictures are decoration if each heading of a row has its own. A tick among those may be one too."""
        parts = [part for part in self._states if part.start not in self._outline.boxes]
        holders = {section for part in parts for section in part.within.lineage()}
        rows: dict[int, list[str]] = {0: [part.full_title for part in parts]}
        for section in holders:
            rows.setdefault(section.level, []).append(section.title)
        for titles in rows.values():
            pictures = [marks.pictures_in(title) for title in titles]
            used = set().union(*pictures)
            unknown = used - marks.PLAIN_PICTURES
            is_decoration = all(pictures) and len(used) == sum(map(len, pictures))
            is_lone_caption = len(titles) == 1 and not id_of(titles[0])
            if unknown and not is_decoration:
                yield f"omc does not know what {min(unknown)} means in its headings"
            if used & TICKS and (unknown or is_lone_caption) and not any(map(marks.SAYS_DONE.search, titles)):
                yield "the ticks in its headings may mean done, or be decoration"


def _introduction(section: Section) -> range:
    """The lines between a heading and its first list or inner heading."""
    return range(section.start + 1, min([section.own_end, *(item.start for item in section.items[:1])]))


def _labels_of(parts: list[Part]) -> set[Label]:
    """All that these tasks and their phases may be called."""
    titles = {title for part in parts for title in (part.full_title, *(each.title for each in part.within.lineage()))}
    return ({label_of(title) for title in titles} | {Label("", part.id) for part in parts}) - {NO_LABEL}


def _subject_of(line: str) -> Label:
    """The task or phase that a line opens with. In a table, a bare number has no kind."""
    row = re.match(rf"\| *\**({NUMBER})\** *\|", line)
    return Label("", row[1]) if row else label_of(re.sub(r"^ *(\d+\.|[-*+]) ", "", line))
