"""The part of a markdown document that is one task."""

from dataclasses import dataclass

from omc.plans.outline import Item, Section
from omc.plans.titles import split_id


@dataclass(eq=False)
class Part:
    id: str
    title: str
    full_title: str
    """The title as it is written, with its label and id."""
    start: int
    """The line of its heading, or the first of its list item."""
    end: int
    within: Section
    is_item: bool = False
    is_ordered: bool = True
    """False for an item of a checklist that has no numbers."""

    @property
    def lines(self) -> range:
        return range(self.start, self.end)

    @property
    def body(self) -> range:
        return range(self.start + 1, self.end)


def from_section(section: Section, name: str = "", title: str = "") -> Part:
    if not (name or title):
        name, title = split_id(section.title)
    assert section.parent
    return Part(name, title, section.title, section.start, section.end, section.parent)


def from_item(item: Item, within: Section, is_ordered: bool = True) -> Part:
    name, title = split_id(item.title)
    is_ordered = is_ordered or bool(item.number)
    return Part(name or item.number, title, item.title, item.start, item.end, within, True, is_ordered)
