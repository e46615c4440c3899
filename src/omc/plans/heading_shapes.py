"""The shapes of plans whose tasks are headings. Each function gives the tasks, or none if its shape does not fit."""

import re

from omc.plans import marks, words
from omc.plans.entry import UnclearPlan
from omc.plans.fields import fields_in
from omc.plans.outline import BOLD_LEVEL, Outline, Section
from omc.plans.part import Part, from_item, from_section
from omc.plans.sections import holders_of, is_background, is_put_off, kind_of, names_a_summary, names_work, outermost
from omc.plans.titles import id_of, label_of, name_in, split_id

TASK_KINDS = ("task", "todo", "step")
NAMED_TASK = re.compile(
    rf"(?:task|step)(?:: *| +(?=\S)(?P<id>.*?)(?:[:.] +| [{words.DASHES}] |[:.]?$))(?P<title>.*)", re.I
)
OWN_FIELD = re.compile(r"\**(needs|files|checks?)\**:")
COUNTED = re.compile(r"\W{0,9}(?P<word>[^\W\d_]{1,20})[ #-]{0,2}(?P<id>\d{1,4}(?:\.\d{1,3})?[a-z]?)\b(?!\.\d)")
FILE_NAME = re.compile(r"`[^`\s]*\w[./]\w[^`\s]*`|\w/[\w./-]{1,200}\.\w")


def task_headings(outline: Outline) -> list[Part]:
    """Headings such as "Task 2: Add it", "Step 2" and "Task api". A phase that holds none is a task beside them."""
    sections = _sections_to_do(outline)
    named = _named_tasks(outline, sections)
    tasks = [each for each in sections if kind_of(each) in ("task", "todo")]
    groups = holders_of(tasks)
    steps = _without_test_steps([each for each in sections if kind_of(each) == "step" and each not in groups])
    found = outermost([*tasks, *steps, *named])
    if all(map(_is_step_of_a_numbered_section, found)):
        return []
    if len({kind_of(each) for each in found} - {""}) > 1:
        raise UnclearPlan("it has headings for tasks in two series")
    parts = [named.get(each) or from_section(each) for each in found]
    for phase in _phases_without_tasks(sections, found):
        name, title = split_id(phase.title)
        parts.append(from_section(phase, f"phase-{name}", title))
    return sorted(parts, key=lambda part: part.start)


def phases(outline: Outline) -> list[Part]:
    """Each phase is a task. If all hold nothing but a checklist, its items are."""
    found = [each for each in _sections_to_do(outline) if kind_of(each) == "phase" and not is_background(each)]
    found = [each for each in found if not _only_mentions_a_phase(each)]
    groups = holders_of(found)
    found = [each for each in found if each not in groups]
    if len(found) < 2:
        return []
    inner = [each for phase in found for each in (phase, *phase.descendants())]
    items = [item for each in inner for item in each.items]
    are_checklists = items and all(item.has_box for item in items) and not any(each.has_prose for each in inner)
    if are_checklists and len(inner) > len(found):
        raise UnclearPlan("the checklists in its phases may be tasks or criteria")
    if are_checklists and all(phase.items for phase in found):
        return [from_item(item, phase) for phase in found for item in phase.items]
    return [from_section(phase) for phase in found]


def counted_headings(outline: Outline) -> list[Part]:
    """The one series such as "Fix 1" and "Fix 2". Under a heading such as "Steps", any word will do."""
    sections = _sections_to_do(outline)
    series = [parts for each in (outline.root, *sections) if (parts := _counted_headings_in(each))]
    if len(series) != 1:
        return []
    rivals = [each for each in sections if names_work(each.title) and each is not series[0][0].within]
    rivals = [each for each in rivals if numbered_headings_in(each) or (each.lists and not names_a_summary(each.title))]
    return [] if rivals else series[0]


def numbered_changes(outline: Outline) -> list[Part]:
    """The one series of numbered headings that shows by itself that it is work, and not the chapters of a design."""
    holders = [outline.root, *(each for each in _sections_to_do(outline) if _may_hold_changes(each))]
    series = [numbered_headings_in(each) for each in holders if _holds_numbered_changes(each, outline)]
    return series[0] if len(series) == 1 else []


def numbered_headings_in(section: Section) -> list[Part]:
    return [from_section(each) for each in section.sections if id_of(each.title)]


def _sections_to_do(outline: Outline) -> list[Section]:
    """All sections but those that are put off, and those that only name a task or phase again in a summary."""
    sections = [each for each in outline.root.descendants() if not is_put_off(each)]
    in_summaries = {each for each in sections if each.parent and names_a_summary(each.parent.title)}
    in_full = [each for each in sections if kind_of(each) and each not in in_summaries and not is_background(each)]
    lengths = {label_of(each.title): each.end - each.start for each in in_full}
    repeated = {each for each in in_summaries if each.end - each.start <= lengths.get(label_of(each.title), 0)}
    return [each for each in sections if each not in repeated]


def _named_tasks(outline: Outline, sections: list[Section]) -> dict[Section, Part]:
    """omc's own headings. "Task Summary" is none, unless one of omc's fields stands under it."""
    has_numbered_tasks = any(kind_of(each) in TASK_KINDS for each in sections)
    certain, likely = {}, {}
    for section in sections:
        if not (match := NAMED_TASK.fullmatch(section.title)):
            continue
        name, label = match["id"] or "", label_of(section.title)
        if label.kind and (" " in name or name == label.id):
            continue
        part = from_section(section, name, match["title"])
        if any(OWN_FIELD.match(outline.prose.get(line, "")) for line in range(section.start, section.own_end)):
            certain[section] = part
        elif not (has_numbered_tasks or words.ABOUT_TASKS.match(name) or " " in name):
            likely[section] = part
    is_series = len(certain) + len(likely) > 1 or len(sections) == 1
    return certain | {section: part for section, part in likely.items() if is_series or part.id.islower()}


def _without_test_steps(steps: list[Section]) -> list[Section]:
    """Under a heading such as "Testing", steps are tasks only if they carry on the numbers of the others."""
    ids = {id_of(each.title) for each in steps if not is_background(each)}
    starting_again = {each.parent for each in steps if not ids or id_of(each.title) in ids}
    return [each for each in steps if not (is_background(each) and each.parent in starting_again)]


def _is_step_of_a_numbered_section(section: Section) -> bool:
    return section.level == BOLD_LEVEL and any(id_of(outer.title) for outer in section.lineage()[1:])


def _phases_without_tasks(sections: list[Section], tasks: list[Section]) -> list[Section]:
    """The phases that stand beside phases with tasks, and have none."""
    groups, in_tasks = holders_of(tasks), set(tasks)
    parents = {each.parent for each in groups if kind_of(each) in ("phase", "step")}
    beside = [each for each in sections if kind_of(each) == "phase" and each.parent in parents]
    return [each for each in beside if each not in groups and in_tasks.isdisjoint(each.lineage())]


def _only_mentions_a_phase(section: Section) -> bool:
    """Whether it is a heading such as "Phase 1 tests" inside phase 1, or a line in bold inside any phase."""
    outer = [label_of(each.title) for each in section.lineage()[1:] if kind_of(each) == "phase"]
    return label_of(section.title) in outer or (bool(outer) and section.level == BOLD_LEVEL)


def _counted_headings_in(section: Section) -> list[Part]:
    matches = {each: match for each in section.sections if (match := COUNTED.match(each.title))}
    counted = {match["word"] for match in matches.values()}
    if len(matches) < 2 or len(counted) > 1:
        return []
    (word,) = counted
    is_work = names_work(section.title) or (words.PIECE_OF_WORK.fullmatch(word) and not is_background(section))
    if not is_work or words.OPTION.match(f"{word} 1"):
        return []
    return [from_section(each, match["id"], each.title) for each, match in matches.items()]


def _may_hold_changes(section: Section) -> bool:
    return bool(words.LIKELY_WORK.fullmatch(name_in(section.title))) or not is_background(section)


def _holds_numbered_changes(section: Section, outline: Outline) -> bool:
    """Whether the heading above says so, each of them names its files, or some are ticked off."""
    numbered = [each for each in section.sections if id_of(each.title)]
    if len(numbered) < 2:
        return False
    others = [each for each in section.sections if not (id_of(each.title) or is_background(each))]
    if words.LIKELY_WORK.fullmatch(name_in(section.title)):
        return not others
    if any(map(is_background, numbered)):
        return False
    is_whole_plan = not (section.parent or others or any(each.sections for each in numbered))
    has_ticks = any(marks.state_in_title(each.title) == "done" for each in numbered)
    return (is_whole_plan and has_ticks) or all(_names_files(each, outline) for each in numbered)


def _names_files(section: Section, outline: Outline) -> bool:
    fields = fields_in(outline, section.start + 1, section.own_end)
    return bool(FILE_NAME.search(section.title[:300])) or any(field.key == "files" for field in fields)
