"""Finds which parts of a markdown document are its tasks, or says why that is not certain."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from omc.core.text import one_line
from omc.plans import words
from omc.plans.entry import UnclearPlan
from omc.plans.outline import BOLD_LEVEL, Item, ItemList, Outline, Section
from omc.plans.words import id_of, label_of

OWN_FIELD = re.compile(r"\**(needs|files|checks?)\**:")


@dataclass(eq=False)
class Part:
    """The lines of one task. The first is its heading or the start of its list item."""

    id: str
    title: str
    start: int
    end: int
    within: Section
    is_item: bool = False
    is_ordered: bool = True
    """False for an item of a checklist that has no numbers."""


@dataclass(frozen=True)
class Shape:
    parts: list[Part]
    is_explicit: bool
    """Whether the tasks are marked as such. If not, any other numbered list or checklist competes with them."""


def find_tasks(outline: Outline) -> Shape:
    """Tries the shapes from the most explicit to the least."""
    sections = [each for each in outline.root.descendants() if not _is_under(each, words.NOT_TO_DO)]
    marked = _task_headings(outline, sections) or _numbered_checkboxes(outline.root, sections) or _phases(sections)
    marked = marked or _counted_headings(outline.root, sections)
    parts = marked or _work_sections(outline.root, sections)
    if not parts:
        raise UnclearPlan("it has no task headings, and no list that is plainly its tasks")
    if any(words.OPTION.match(each.title) for part in parts for each in part.within.lineage()):
        raise UnclearPlan("its steps belong to options, of which one is to be chosen")
    _take_in_unindented_text(parts, outline)
    return Shape(parts, bool(marked) and not _could_be_criteria(parts))


def _take_in_unindented_text(parts: Sequence[Part], outline: Outline) -> None:
    """What stands between two items belongs to the first. In such a list, so does what follows the last."""
    loose: set[Section] = set()
    for part, after in zip(parts, [*parts[1:], None], strict=True):
        section = part.within
        if part.is_item and after and after.within is section:
            if any(line.strip(" -") for line in outline.lines[part.end : after.start]):
                part.end = after.start
                loose.add(section)
        elif part.is_item and section in loose:
            part.end = section.sections[0].start if section.sections else section.end


def is_background(section: Section, listed: ItemList | None = None) -> bool:
    """Whether the section, or this list in it, is known to hold something other than tasks."""
    if _is_under(section, words.NOT_TO_DO):
        return True
    for name in map(words.name_in, [listed.label if listed else "", *(each.title for each in section.lineage())]):
        if words.BACKGROUND.fullmatch(name) or words.NOT_TO_DO.match(name):
            return True
        if words.WORK.fullmatch(name):
            break
    return False


def _is_under(section: Section, names: re.Pattern[str]) -> bool:
    return any(names.match(words.name_in(each.title)) for each in section.lineage())


def _kind(section: Section) -> str:
    return label_of(section.title)[0]


def _holds(outer: Section, inner: Section) -> bool:
    return outer.start < inner.start < outer.end


def _outermost(sections: Sequence[Section]) -> list[Section]:
    kept: list[Section] = []
    for section in sorted(set(sections), key=lambda each: each.start):
        if not (kept and _holds(kept[-1], section)):
            kept.append(section)
    return kept


def _holders(sections: Sequence[Section]) -> set[Section]:
    return {outer for section in sections for outer in section.lineage()[1:]}


def _from_section(section: Section, name: str = "", title: str = "") -> Part:
    if not (name or title):
        name, title = id_of(section.title)
    assert section.parent
    return Part(name, title, section.start, section.end, section.parent)


def _from_item(item: Item, section: Section, is_ordered: bool = True) -> Part:
    name, title = id_of(item.title)
    return Part(name or item.number, title, item.start, item.end, section, True, is_ordered or bool(item.number))


def _task_headings(outline: Outline, sections: Sequence[Section]) -> list[Part]:
    """Headings such as "Task 2: Add it", "Step 2" and "Task api". A phase that holds none is a task beside them."""
    named = _named_tasks(outline, sections)
    by_kind = {kind: [each for each in sections if _kind(each) == kind] for kind in ("task", "todo", "step")}
    groups = _holders([*by_kind["task"], *by_kind["todo"]])
    steps = [each for each in by_kind["step"] if each not in groups]
    ids = {label_of(each.title)[1] for each in steps if not is_background(each)}
    # Under a heading such as "Testing", steps are tasks only if they carry on the numbers of the others.
    restarts = {each.parent for each in steps if not ids or label_of(each.title)[1] in ids}
    steps = [each for each in steps if not (is_background(each) and each.parent in restarts)]
    found = _outermost([*by_kind["task"], *by_kind["todo"], *steps, *named])
    if all(each.level == BOLD_LEVEL and each.parent and _is_numbered(each.parent) for each in found):
        return []  # these are the steps of tasks that have another shape
    if len({_kind(each) for each in found} - {""}) > 1:
        raise UnclearPlan("it has headings for tasks in two series")
    holders = _holders(found)
    beside = {each.parent for each in holders if _kind(each) in ("phase", "step")}
    bare = [each for each in sections if _kind(each) == "phase" and each.parent in beside and each not in holders]
    bare = [each for each in bare if not any(_holds(task, each) for task in found)]
    parts = [named.get(each) or _from_section(each) for each in found]
    parts += [_from_section(each, f"phase-{label_of(each.title)[1]}", label_of(each.title)[2]) for each in bare]
    return sorted(parts, key=lambda part: part.start)


def _is_numbered(section: Section) -> bool:
    return any(id_of(each.title)[0] for each in section.lineage())


def _named_tasks(outline: Outline, sections: Sequence[Section]) -> dict[Section, Part]:
    """omc's own headings. "Task Summary" is none, unless one of omc's fields stands under it."""
    has_numbered = any(_kind(each) in ("task", "todo", "step") for each in sections)
    certain, likely = {}, {}
    for section in sections:
        if not (match := words.NAMED_TASK.fullmatch(section.title)):
            continue
        name = match["id"] or ""
        if _kind(section) and (" " in name or name == label_of(section.title)[1]):
            continue
        part = _from_section(section, name, match["title"])
        own_end = section.sections[0].start if section.sections else section.end
        if any(OWN_FIELD.match(outline.prose.get(line, "")) for line in range(section.start, own_end)):
            certain[section] = part
        elif not (has_numbered or words.ABOUT_TASKS.match(name) or " " in name):
            likely[section] = part
    is_series = len(certain) + len(likely) > 1 or len(sections) == 1
    return certain | {section: part for section, part in likely.items() if is_series or part.id.islower()}


def _numbered_checkboxes(root: Section, sections: Sequence[Section]) -> list[Part]:
    """Items such as "[ ] 2.1 Add it" and "[ ] T004 Add it", with the checkboxes that stand in the same lists."""
    parts: list[Part] = []
    taken: set[str] = set()
    for section in (root, *sections):
        for listed in section.lists:
            found = [part for item in listed.items for part in _checkboxes(item, section)]
            names = [id_of(item.title)[0] for item in _with_inner(listed.items) if item.mark is not None]
            has_ids = 2 * names.count("") <= len(names)
            if words.NOT_TO_DO.match(words.name_in(listed.label)):
                continue
            if is_background(section, listed) or not has_ids:
                # The next task joins the list of another's criteria, if those are not indented.
                may_go_on = parts and (all(names) or parts[-1].within is section)
                is_new = may_go_on and taken.isdisjoint(names)
                found = [part for part in found if is_new and part.id and part.id in names]
            parts += found
            taken.update(part.id for part in found if part.id)
    return sorted(parts, key=lambda part: part.start)


def _could_be_criteria(parts: Sequence[Part]) -> bool:
    """Whether these are items with plain numbers, and no heading above them says that they are work."""
    if not all(part.is_item and part.within.parent for part in parts) or any(part.id[:1].isalpha() for part in parts):
        return False
    is_series = len({part.within for part in parts}) > 1 and parts[0].id.partition(".")[0] in ("0", "1")
    return not (is_series or any(is_work(each.title) or _kind(each) for each in parts[0].within.lineage()))


def _with_inner(items: Sequence[Item]) -> list[Item]:
    return [
        *items,
        *(inner for item in items if item.mark is None and not id_of(item.title)[0] for inner in item.items),
    ]


def _checkboxes(item: Item, section: Section) -> Iterator[Part]:
    """The item, and after it those of its inner items that carry on its number."""
    if item.mark is None:
        yield from (part for inner in item.items if id_of(inner.title)[0] for part in _checkboxes(inner, section))
        return
    part = _from_item(item, section)
    is_group = not part.id or label_of(item.title)[0] == "phase"
    inner = [each for each in item.items if each.mark is not None and _carries_on(id_of(each.title)[0], part, is_group)]
    if inner:
        part.end = inner[0].start
    if not (inner and is_group):
        yield part
    for each in item.items:
        if inner and each.start >= inner[0].start:
            yield from _checkboxes(each, section)


def _carries_on(name: str, outer: Part, is_group: bool) -> bool:
    return bool(name) and (is_group or name.startswith(f"{outer.id}."))


def _phases(sections: Sequence[Section]) -> list[Part]:
    """Each phase is a task. If all hold nothing but a checklist, its items are."""
    phases = [each for each in sections if _kind(each) == "phase" and not is_background(each)]
    phases = [each for each in phases if not _repeats_its_phase(each)]
    groups = _holders(phases)
    phases = [each for each in phases if each not in groups]
    if len(phases) < 2:
        return []
    items = [[item for listed in phase.lists for item in listed.items] for phase in phases]
    are_checklists = all(each and all(item.mark is not None for item in each) for each in items)
    inner = [each for phase in phases for each in (phase, *phase.descendants())]
    boxes = [item.mark is not None for each in inner for listed in each.lists for item in listed.items]
    if len(inner) > len(phases) and boxes and all(boxes) and not any(each.has_prose for each in inner):
        raise UnclearPlan("the checklists in its phases may be tasks or criteria")
    if not are_checklists or any(phase.has_prose or phase.sections for phase in phases):
        return [_from_section(phase) for phase in phases]
    return [_from_item(item, phase) for phase, each in zip(phases, items, strict=True) for item in each]


def _repeats_its_phase(section: Section) -> bool:
    """Whether it is a heading such as "Phase 1 tests" inside phase 1."""
    return label_of(section.title)[:2] in [label_of(outer.title)[:2] for outer in section.lineage()[1:]]


def _counted_headings(root: Section, sections: Sequence[Section]) -> list[Part]:
    """The one series such as "Fix 1" and "Fix 2". Under a heading such as "Steps", any word will do."""
    found = []
    for section in (root, *sections):
        matches = {each: match for each in section.sections if (match := words.COUNTED.match(each.title))}
        word, *others = {match["word"] for match in matches.values()} or {""}
        is_named = is_work(section.title) or (words.PIECE_OF_WORK.fullmatch(word) and not is_background(section))
        if len(matches) > 1 and is_named and not others and not words.OPTION.match(f"{word} 1"):
            found.append([_from_section(each, match["id"], each.title) for each, match in matches.items()])
    has_rival = any(is_work(each.title) and (each.lists or _numbered_headings(each)) for each in sections)
    return found[0] if len(found) == 1 and not has_rival else []


def _work_sections(root: Section, sections: Sequence[Section]) -> list[Part]:
    """The numbered headings or the list under a heading such as "Steps", or else the document's only list."""
    work = _outermost([each for each in sections if is_work(each.title) and not is_background(each)])
    found = [parts for section in work if (parts := _parts_of(section))]
    if not found:
        likely = [each for each in sections if words.LIKELY_WORK.fullmatch(words.name_in(each.title))]
        found = [_numbered_headings(each) for each in likely if _has_only_numbered_headings(each)]
    if len(found) > 1 and not all(part.is_item and not part.is_ordered for parts in found for part in parts):
        titles = " and ".join(f'"{one_line(parts[0].within.title, 40)}"' for parts in found[:2])
        raise UnclearPlan(f"both {titles} could be its tasks")
    if found:
        return [part for parts in found for part in parts]
    others = [each for each in root.sections if not (is_background(each) or _is_done_section(each))]
    if not others:
        return _only_list(root)
    return _numbered_headings(root) if all(id_of(each.title)[0] for each in others) and _is_plain(root) else []


def _is_plain(root: Section) -> bool:
    """Whether numbered headings can only be steps: there are no chapters, and none of them is background."""
    numbered = [each for each in root.sections if id_of(each.title)[0]]
    has_ticks = any(words.state_in_title(each.title) for each in numbered)
    return has_ticks and not any(each.sections or is_background(each) for each in numbered)


def is_work(title: str) -> bool:
    return bool(words.WORK.fullmatch(words.name_in(title)))


def _is_done_section(section: Section) -> bool:
    return bool(re.fullmatch(words.DONE, words.name_in(section.title), re.I))


def _parts_of(section: Section) -> list[Part]:
    inner = [each for each in section.sections if id_of(each.title)[0] or not is_background(each)]
    if not inner:
        return _only_list(section)
    if all(id_of(each.title)[0] for each in inner):
        return _numbered_headings(section)
    if len(inner) == 1 and is_work(inner[0].title):
        return _parts_of(inner[0])
    raise UnclearPlan(f'the parts of "{one_line(section.title, 40)}" are not all numbered')


def _has_only_numbered_headings(section: Section) -> bool:
    return len(section.sections) > 1 and all(id_of(each.title)[0] for each in section.sections)


def _numbered_headings(section: Section) -> list[Part]:
    return [_from_section(each) for each in section.sections if id_of(each.title)[0]]


def _only_list(section: Section) -> list[Part]:
    """The items of the section's list. There are none if it has several lists, or one that may be about anything."""
    lists = [each for each in section.lists if not is_background(section, each)]
    lists = [each for each in lists if is_work(each.label)] or lists
    items = [item for listed in lists for item in listed.items]
    numbers = [item.number for item in items]
    is_checklist = all(item.mark is not None for item in items)
    is_one_list = numbers == [str(number) for number in range(1, len(items) + 1)] or len(lists) == 1
    if not (is_one_list or (is_checklist and not any(each.label for each in lists[1:]))):
        return []
    label = lists[0].label if lists else ""
    is_named = is_work(label) or (bool(section.parent) and not words.MAYBE_WORK.fullmatch(words.name_in(section.title)))
    is_introduced = label.endswith((":", "\uff1a", "**"))
    if not is_named and (is_introduced or (section.has_prose and not (is_checklist or all(numbers)))):
        return []
    is_ordered = not is_checklist or any("step" in title.lower() for title in (section.title, label))
    return [_from_item(item, section, is_ordered) for item in items if item.title or item.items]
