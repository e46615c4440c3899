"""Accounts for all that looks like a task and stands outside the tasks that were found.

That is every open checkbox, every heading or line that is written like the tasks or stands in a row with them, and,
where the plan does not call its tasks so, whatever else is numbered. Each must be a mention of a task, or stand under a
heading that is known to hold no tasks.
"""

import re
from collections.abc import Iterator
from itertools import chain

from omc.plans import marks, words
from omc.plans.entry import UnclearPlan, quoted
from omc.plans.outline import Item, ItemList, Outline, Section
from omc.plans.sections import is_background, is_put_off, kind_of, names_work
from omc.plans.shapes import Found
from omc.plans.titles import ANY_LABEL, id_of, label_of, name_in, next_id

LINE_OPENING = re.compile(r" *(?:(?P<heading>#+) |[-*+] (?P<box>\[.{0,9}?\])?\\?\*? ?)(?P<title>.*)")
IN_A_SERIES = re.compile(rf"\d|{ANY_LABEL}", re.I)


def refuse_leftovers(outline: Outline, found: Found) -> None:
    """Raises UnclearPlan for the first thing that is not accounted for."""
    rest = _Rest(outline, found)
    if doubt := next(chain(rest.lookalikes(), rest.headings(), rest.lists(), rest.stray_tasks()), None):
        raise UnclearPlan(doubt)


class _Rest:
    def __init__(self, outline: Outline, found: Found) -> None:
        self._outline, self._parts, self._is_explicit = outline, found.parts, found.is_explicit
        self._task_lines = {line for part in found.parts for line in part.lines}
        self._holders = {section for part in found.parts for section in part.within.lineage()}
        self._ids = {part.id for part in found.parts} - {""}
        self._ids_and_groups = self._ids | {name.rpartition(".")[0] for name in self._ids if "." in name}

    def lookalikes(self) -> Iterator[str]:
        """Lines that are written like the tasks, with an id that is none of theirs."""
        outline = self._outline
        forms = {_form_of(outline.lines[part.start])[0] for part in self._parts} - {""}
        following = {next_id(name) for name in self._ids}
        put_off = [each for each in outline.root.descendants() if is_put_off(each)]
        explained = {line for each in put_off for line in range(each.start, each.own_end)}
        explained |= outline.comments | {part.start for part in self._parts}
        in_bare_fences = self._lines_in_bare_fences()
        for number, line in enumerate(outline.lines):
            form, name = _form_of(line)
            if form not in forms or name in self._ids_and_groups or number in explained:
                continue
            carries_on = name in following or next_id(name) in self._ids
            is_loose_box = form == "- task" and number in outline.boxes and number not in self._task_lines
            if (carries_on or is_loose_box or number in in_bare_fences) and line.lstrip("# ") != outline.title:
                yield f"line {number + 1} looks like one of its tasks, but does not stand as one"
        if re.search(r"^(todos|tasks):", outline.front_matter, re.M):
            yield "its front matter lists tasks too"

    def _lines_in_bare_fences(self) -> set[int]:
        """A fence that names no language may be the stray end of another, and then hides the tasks after it."""
        bare = {
            start: code for start, code in self._outline.code.items() if not self._outline.lines[start].strip(" `~")
        }
        return {line for start, code in bare.items() for line in range(start, start + code.count("\n") + 1)}

    def headings(self) -> Iterator[str]:
        """Headings that name a task or a phase, stand in a row with the tasks, or are numbered like them."""
        labels = {label_of(part.full_title) for part in self._parts} | {label_of(each.title) for each in self._holders}
        last_task_in = {part.within: part.start for part in self._parts if not part.is_item}
        first = self._parts[0]
        is_plain_list = first.is_item and not id_of(first.full_title)  # then any numbered heading outweighs it
        are_checkboxes = first.is_item and self._is_explicit and not is_plain_list  # a phase without any has no work
        for section in self._outline.root.descendants():
            assert section.parent
            label = label_of(section.title)
            is_mention = bool(label.kind) and (label in labels or (label.kind != "phase" and label.id in self._ids))
            if section.start in self._task_lines or section in self._holders or is_background(section) or is_mention:
                continue
            last_task = last_task_in.get(section.parent, -1)
            is_between_tasks = first.start < section.start < last_task
            is_after_tasks = 0 <= last_task < section.start and names_work(section.parent.title)
            is_in_row = (is_between_tasks or is_after_tasks) and not words.ABOUT_ORDER.search(section.title)
            is_chapter = not section.parent.parent or section.parent in self._holders
            is_rival = bool(id_of(section.title)) and not is_chapter and (is_plain_list or not self._is_explicit)
            names_more_tasks = words.MORE_TASKS.match(name_in(section.title)) and not names_work(section.title)
            if is_in_row or is_rival or ((label.kind or names_more_tasks) and not are_checkboxes):
                yield f"{quoted(section.title)} may be a task too"

    def lists(self) -> Iterator[str]:
        for section, listed in self._outline.lists():
            items = [item for item in listed.items if not self._is_explained(item)]
            if not items or is_background(section, listed):
                continue
            boxes = [box for item in items for box in self._open_boxes(item)]
            if boxes and not self._is_about_the_result(section, listed):
                yield f"the checklist at line {boxes[0].start + 1} may hold tasks too"
            elif items[0].number and self._competes(section, listed):
                yield f"the list at line {items[0].start + 1} may hold tasks too"

    def _is_explained(self, item: Item) -> bool:
        is_mention = self._is_explicit and id_of(item.title) in self._ids_and_groups
        holds_tasks = item.start in self._task_lines or item.end - 1 in self._task_lines
        return holds_tasks or is_mention or self._outline.is_ticked(item.start)

    def _open_boxes(self, item: Item) -> list[Item]:
        if item.has_box:
            return [item]
        return [box for inner in item.items if not self._is_explained(inner) for box in self._open_boxes(inner)]

    def _is_about_the_result(self, section: Section, listed: ItemList) -> bool:
        """Whether a checklist says how to judge the tasks, or when a phase that has its tasks elsewhere is over."""
        if names_work(section.title) or (self._parts[0].is_item and not self._is_explicit):
            return False
        phases_with_tasks = {label_of(each.title) for each in self._holders - {section} if kind_of(each)}
        if label_of(section.title) in phases_with_tasks:
            return True
        titles = [listed.label, *(each.title for each in section.lineage() if not kind_of(each))]
        return any(map(words.ABOUT_THE_RESULT.search, titles))

    def _competes(self, section: Section, listed: ItemList) -> bool:
        """Whether a numbered list could as well be the tasks, or is the work of a phase beside its inner tasks."""
        is_own_work = section in self._holders and bool(kind_of(section)) and not listed.label
        return is_own_work or (not self._is_explicit and (self._parts[0].is_item or names_work(section.title)))

    def stray_tasks(self) -> Iterator[str]:
        """Tasks under an unknown heading, after others in phases or under "Tasks". They may be for later."""
        paths = [part.within.lineage()[::-1] for part in self._parts]
        shared = set(paths[0]).intersection(*paths)
        places = [next((each for each in path if each not in shared), None) for path in paths]
        follows_known_place = False
        for place in dict.fromkeys(places):
            if not place or _is_known_place(place):
                follows_known_place = True
            elif follows_known_place:
                yield f"the tasks under {quoted(place.title)} stand apart from the others"


def _is_known_place(section: Section) -> bool:
    is_for_work = bool(IN_A_SERIES.search(section.title)) or names_work(section.title)
    return is_for_work or is_background(section) or bool(marks.state_in_heading(section.title))


def _form_of(line: str) -> tuple[str, str]:
    """How a line with an id opens, such as "# step" or "- task", and the id. A plain number needs a box to count."""
    opening = LINE_OPENING.match(line[:200])
    if not opening or not (name := id_of(opening["title"])):
        return "", ""
    kind = label_of(opening["title"]).kind
    if opening["heading"]:
        return (f"# {kind}" if kind else ""), name
    stands_out = opening["box"] and (kind or not line.startswith(" "))
    return (f"- {kind}" if stands_out else ""), name
