"""What a section of a plan is for, as far as its heading says."""

from collections.abc import Iterable

from omc.plans import words
from omc.plans.outline import ItemList, Section
from omc.plans.titles import label_of, name_in


def names_tasks(title: str) -> bool:
    return bool(words.TASK_SECTION.fullmatch(name_in(title)))


def names_work(title: str) -> bool:
    return names_tasks(title) or bool(words.WORK_SECTION.fullmatch(name_in(title)))


def names_a_summary(title: str) -> bool:
    return bool(words.SUMMARY.match(name_in(title))) and not label_of(title).kind


def is_put_off(section: Section) -> bool:
    return any(words.NOT_TO_DO.match(name_in(each.title)) for each in section.lineage())


def is_background(section: Section, listed: ItemList | None = None) -> bool:
    """Whether the section, or this list in it, is known to hold no tasks. The nearest known title decides."""
    if is_put_off(section):
        return True
    for title in [listed.label if listed else "", *(each.title for each in section.lineage())]:
        if words.BACKGROUND.fullmatch(name_in(title)) or words.NOT_TO_DO.match(name_in(title)):
            return True
        if names_work(title):
            break
    return False


def kind_of(section: Section) -> str:
    return label_of(section.title).kind


def holders_of(sections: Iterable[Section]) -> set[Section]:
    """The sections that hold any of these."""
    return {outer for section in sections for outer in section.lineage()[1:]}


def outermost(sections: Iterable[Section]) -> list[Section]:
    """Those that lie in none of the others, in the document's order."""
    given = set(sections)
    return sorted((each for each in given if given.isdisjoint(each.lineage()[1:])), key=lambda each: each.start)
