"""The structure of a markdown document: its sections, lists, tables and lines of prose. Lines count from 0."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, html_block
from markdown_it.tree import SyntaxTreeNode

from omc.core.front_matter import FRONT_MATTER

ODD_SPACES = str.maketrans(dict.fromkeys("\u00a0\u2007\u2009\u202f\u3000", " ") | {"\u200b": None, "\ufeff": None})
PASTED_BULLET = re.compile(r"^( *)[\u2022\u25e6\u25aa](?=[ \t])", re.M)
CHECKBOX = re.compile(r"\\?\[(?P<mark>[ xX~/>!\-\u2713\u2714\u2705]?) ?\\?\](?![(\[])(?P<star>\\?\*(?= ))?\s*")
TICKS = set("xX\u2713\u2714\u2705\u2611")
BOLD_LINE = re.compile(r"\*\*([^*]+)\*\*:?")
BOLD_LEVEL = 7


@dataclass(eq=False)
class Item:
    """An item of a list."""

    title: str
    """Its first line, without the checkbox."""
    has_box: bool
    start: int
    end: int
    number: str
    """Its number, in an ordered list."""
    items: list["Item"]


@dataclass(eq=False)
class ItemList:
    items: list[Item]
    label: str
    """The line of prose just before it."""


@dataclass(eq=False)
class Section:
    title: str
    level: int
    start: int
    end: int
    parent: "Section | None" = None
    sections: list["Section"] = field(default_factory=list)
    lists: list[ItemList] = field(default_factory=list)
    has_prose: bool = False
    """Whether it holds anything but lists and sections."""

    @property
    def own_end(self) -> int:
        """The line at which its first inner section begins, or else its end."""
        return self.sections[0].start if self.sections else self.end

    @property
    def items(self) -> list[Item]:
        return [item for listed in self.lists for item in listed.items]

    def descendants(self) -> list["Section"]:
        return [each for child in self.sections for each in (child, *child.descendants())]

    def lineage(self) -> list["Section"]:
        """This section and those that hold it, from the inside out, without the document itself."""
        return [self, *self.parent.lineage()] if self.parent else []


class Outline:
    def __init__(self, text: str, bold_heading: re.Pattern[str]) -> None:
        """A line in bold counts as a heading if its words match `bold_heading`."""
        text = PASTED_BULLET.sub(r"\1-", text.translate(ODD_SPACES))
        self.lines = text.split("\n")
        header = FRONT_MATTER.match(text)
        self.front_matter = header[1] if header and re.match(r"[\w-]+:", header[1]) else ""
        self.body_start = header[0].count("\n") + 1 if header and self.front_matter else 0
        self.root = Section("", 0, 0, len(self.lines))
        self.title = ""
        self.prose: dict[int, str] = {}
        """The lines of paragraphs, also in lists, without indent and bullet. None is from code or a quotation."""
        self.code: dict[int, str] = {}
        """The text of each code block, by its first line."""
        self.comments: set[int] = set()
        self.boxes: dict[int, str] = {}
        """What each checkbox of an item or a heading holds, by its line."""
        self.starred: set[int] = set()
        """The lines with a star after the checkbox, by which Kiro marks a task as optional."""
        self.item_ends: dict[int, int] = {}
        self.tables: list[list[list[str]]] = []
        self._bold_heading = bold_heading
        body = "\n" * self.body_start + "\n".join(self.lines[self.body_start :])
        self._read_sections(SyntaxTreeNode(_parser().parse(body)).children)

    def is_ticked(self, line: int) -> bool:
        return self.boxes.get(line) in TICKS

    def lists(self) -> Iterator[tuple[Section, ItemList]]:
        """Each list that is not inside another, with its section."""
        return ((each, listed) for each in (self.root, *self.root.descendants()) for listed in each.lists)

    def _read_sections(self, nodes: list[SyntaxTreeNode]) -> None:
        section, label = self.root, ""
        uses_hashes = any(node.type == "heading" and "#" in node.markup for node in nodes)
        for node in nodes:
            start, _ = _span(node)
            level, title = self._heading(node, uses_hashes)
            is_first = not (self.title or self.root.sections)
            if level == 1 and is_first and not self._is_one_of_several(title, nodes):
                self.title = title
            elif level:
                while section.parent and section.level >= level:
                    section.end = start
                    section = section.parent
                if CHECKBOX.match(title.removeprefix("- ")):
                    title = self._without_box(title.removeprefix("- "), start)
                section.sections.append(Section(title, level, start, len(self.lines), section))
                section = section.sections[-1]
            elif node.type.endswith("_list"):
                section.lists.append(ItemList(self._items(node), label))
            elif node.type not in ("hr", "html_block"):
                section.has_prose = True
            if not node.type.endswith("_list"):
                self._read_block(node)
            label = _text(node).rpartition("\n")[2] if node.type == "paragraph" and not level else ""

    def _is_one_of_several(self, title: str, nodes: list[SyntaxTreeNode]) -> bool:
        return bool(self._bold_heading.match(title)) and sum(node.tag == "h1" for node in nodes) > 1

    def _heading(self, node: SyntaxTreeNode, uses_hashes: bool) -> tuple[int, str]:
        """The level and title of a heading, or level 0. Beside `#` headings, a line above `---` is only text."""
        if node.type == "heading" and ("#" in node.markup or not uses_hashes):
            return int(node.tag[1]), _text(node).replace("\n", " ")
        bold = BOLD_LINE.fullmatch(_text(node).partition("\n")[0].strip()) if node.type == "paragraph" else None
        label = self._bold_heading.match(bold[1]) if bold else None
        is_sentence = bold and label and re.match(r" [a-z]", bold[1][label.end() :])  # "Phase 1 ends when:"
        return (BOLD_LEVEL, bold[1]) if bold and label and not is_sentence else (0, "")

    def _items(self, node: SyntaxTreeNode) -> list[Item]:
        items = []
        for each in node.children:
            start, end = _span(each)
            first = each.children[0] if each.children else None
            title = _text(first).partition("\n")[0] if first and first.type in ("paragraph", "heading") else ""
            title = self._without_box(title, start).strip()
            self.item_ends[start] = end
            inner = [item for child in each.children for item in self._read_block(child)]
            items.append(Item(title, start in self.boxes, start, end, each.info, inner))
        return items

    def _without_box(self, title: str, line: int) -> str:
        """Records the checkbox that the title opens with, if any."""
        if not (box := CHECKBOX.match(title)):
            return title
        self.boxes[line] = box["mark"]
        if box["star"]:
            self.starred.add(line)
        return title[box.end() :]

    def _read_block(self, node: SyntaxTreeNode) -> list[Item]:
        """Records what the block holds, and returns its items if it is a list."""
        start, end = _span(node)
        if node.type.endswith("_list"):
            return self._items(node)
        if node.type == "paragraph" or (node.type == "heading" and "#" not in node.markup):
            self.prose |= {number: line.strip() for number, line in enumerate(_text(node).split("\n"), start)}
        elif node.type in ("fence", "code_block"):
            self.code[start] = node.content
        elif node.type == "html_block" and node.content.rstrip().endswith("-->"):
            self.comments.update(range(start, end))
        elif node.type == "table":
            rows = (row for part in node.children for row in part.children)
            self.tables.append([[_text(cell) for cell in row.children] for row in rows])
        return []


def _span(node: SyntaxTreeNode) -> tuple[int, int]:
    return node.map or (0, 0)


def _text(node: SyntaxTreeNode) -> str:
    return node.children[0].content if node.children else ""


def _comment_block(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Reads only comments as HTML, since a tag such as `<details>` would hide the list that follows it."""
    opens_comment = state.src.startswith("<!--", state.bMarks[start] + state.tShift[start])
    return opens_comment and html_block(state, start, end, silent)


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"maxNesting": 40}).enable("table").disable(["inline", "reference"])
    parser.block.ruler.at("html_block", _comment_block, {"alt": ["paragraph", "blockquote"]})
    return parser
