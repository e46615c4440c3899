"""The shapes of plans whose tasks are in a list. Each function gives the tasks, or none if its shape does not fit."""

import re
from collections.abc import Iterator

from omc.plans import words
from omc.plans.entry import UnclearPlan, quoted
from omc.plans.heading_shapes import numbered_headings_in
from omc.plans.outline import Item, ItemList, Outline, Section
from omc.plans.part import Part, from_item
from omc.plans.sections import is_background, is_put_off, names_a_summary, names_tasks, names_work, outermost
from omc.plans.titles import id_of, label_of, name_in, next_id


def numbered_checkboxes(outline: Outline) -> list[Part]:
    """Items such as "[ ] 2.1 Add it" and "[ ] T004 Add it", with the checkboxes that stand in the same lists."""
    parts: list[Part] = []
    taken: set[str] = set()
    for section, listed in outline.lists():
        if is_put_off(section) or words.NOT_TO_DO.match(name_in(listed.label)):
            continue
        found = [part for item in listed.items for part in _checkboxes(item, section)]
        ids = [id_of(item.title) for item in _items_and_those_of_captions(listed) if item.has_box]
        is_mostly_numbered = 2 * ids.count("") <= len(ids)
        is_criteria = is_background(section, listed) and not words.WAVE_OF_REVIEWS.search(section.title)
        if is_criteria or not is_mostly_numbered:
            # The next task joins the list of another's criteria, if those are not indented.
            goes_on = parts and (all(ids) or parts[-1].within is section) and taken.isdisjoint(ids)
            found = [part for part in found if goes_on and part.id and part.id in ids]
        parts += found
        taken.update(part.id for part in found if part.id)
    return sorted(parts, key=lambda part: part.start)


def final_reviews(outline: Outline, after: int) -> list[Part]:
    """The checkboxes of oh-my-opencode's last wave, which it also writes below tasks that are headings."""
    waves = [each for each in outline.root.descendants() if words.WAVE_OF_REVIEWS.search(each.title)]
    items = [(item, wave) for wave in waves if wave.start >= after for item in wave.items]
    return [from_item(item, wave) for item, wave in items if item.has_box and id_of(item.title)]


def work_section(outline: Outline) -> list[Part]:
    """The numbered headings or the list under a heading such as "Steps". Plain checklists may be under several."""
    return _parts_under([each for each in _work_sections(outline) if not names_a_summary(each.title)])


def order_of_work(outline: Outline) -> list[Part]:
    """The same under a heading such as "Implementation order", which in other plans only sums up the tasks."""
    return _parts_under([each for each in _work_sections(outline) if names_a_summary(each.title)])


def plain_list(outline: Outline) -> list[Part]:
    """The list of a document that has no section but for background and what is done."""
    others = [each for each in outline.root.sections if not is_background(each)]
    if all(re.fullmatch(words.DONE, name_in(each.title), re.I) for each in others):
        return _only_list(outline.root)
    return []


def _work_sections(outline: Outline) -> list[Section]:
    return [each for each in outline.root.descendants() if names_work(each.title) and not is_background(each)]


def _parts_under(sections: list[Section]) -> list[Part]:
    found = [parts for section in outermost(sections) if (parts := _parts_of(section))]
    all_parts = [part for parts in found for part in parts]
    if len(found) > 1 and any(part.is_ordered for part in all_parts):
        titles = " and ".join(quoted(parts[0].within.title) for parts in found[:2])
        raise UnclearPlan(f"both {titles} could be its tasks")
    return all_parts


def _items_and_those_of_captions(listed: ItemList) -> list[Item]:
    captions = [item for item in listed.items if not (item.has_box or id_of(item.title))]
    return [*listed.items, *(inner for item in captions for inner in item.items)]


def _checkboxes(item: Item, section: Section) -> Iterator[Part]:
    """The item, and after it those of its inner items that carry on its number. A phase only gives the inner ones."""
    if not item.has_box:
        yield from (part for inner in item.items if id_of(inner.title) for part in _checkboxes(inner, section))
        return
    part = from_item(item, section)
    is_group = not part.id or label_of(item.title).kind == "phase"
    numbered = [each for each in item.items if each.has_box and id_of(each.title)]
    first = next((each for each in numbered if is_group or _carries_on(id_of(each.title), part.id)), None)
    if not first:
        yield part
        return
    if not is_group:
        part.end = first.start
        yield part
    for inner in item.items[item.items.index(first) :]:
        yield from _checkboxes(inner, section)


def _carries_on(inner: str, outer: str) -> bool:
    """Whether it is 2.1 in 2, or a 2.2 that is indented too far under 2.1. A plain 2 in 1 may count its criteria."""
    return inner.startswith(f"{outer}.") or (inner == next_id(outer) and not outer.isdigit())


def _parts_of(section: Section) -> list[Part]:
    inner = [each for each in section.sections if id_of(each.title) or not is_background(each)]
    if not inner:
        return _only_list(section)
    unnumbered = [each for each in inner if not id_of(each.title)]
    if len(unnumbered) < len(inner) and all(words.ABOUT_ORDER.search(each.title) for each in unnumbered):
        return numbered_headings_in(section)
    if len(inner) == 1 and names_work(inner[0].title):
        return _parts_of(inner[0])
    raise UnclearPlan(f"the parts of {quoted(section.title)} are not all numbered")


def _only_list(section: Section) -> list[Part]:
    """The items of the section's list. There are none if it has several lists, or one that may be about anything."""
    lists = [each for each in section.lists if not is_background(section, each)]
    lists = [each for each in lists if names_work(each.label)] or lists
    if not lists:
        return []
    items = [item for listed in lists for item in listed.items]
    numbers = [item.number for item in items]
    is_checklist = all(item.has_box for item in items)
    counts_on = numbers == [str(number) for number in range(1, len(items) + 1)]
    is_one_checklist = is_checklist and not any(each.label for each in lists[1:])
    if not (len(lists) == 1 or counts_on or is_one_checklist):
        return []
    label = lists[0].label
    if not (names_work(label) or names_tasks(section.title)):
        is_introduced = label.endswith((":", "\uff1a", "**"))
        is_part_of_a_text = section.has_prose and not (is_checklist or all(numbers))
        if is_introduced or is_part_of_a_text:
            return []
    is_ordered = not is_checklist or any("step" in title.lower() for title in (section.title, label))
    return [from_item(item, section, is_ordered) for item in items if item.title or item.items]
