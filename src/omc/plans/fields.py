"""Reads the lines of a task that state something: its checks, files, status and what it waits for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from omc.plans import words
from omc.plans.outline import Outline

KEYS = {
    "check": "checks?",
    "files": r"files?(?: to (?:create|modify|change|edit))?",
    "needs": r"needs|depends(?: on)?|blocked ?by",
    "dependencies": r"dependenc(?:y|ies)|deps|prerequisites?|requires|after|depende de|依赖|依存|의존성?|선행",
    "blocks": "blocks",
    "status": words.STATUS,
    "parallel": r"(?:can run in )?parallel",
    "group": "parallel group",
}
FIELD = re.compile(
    "[*_]{0,2}(?:"
    + "|".join(f"(?P<{key}>{labels})" for key, labels in KEYS.items())
    + r")[*_]{0,2} ?[:\uff1a][*_]{0,2}",
    re.I,
)
CODE_SPAN = re.compile(r"(?<!`)(`++)(.+?)(?<!`)\1(?!`)")
NOTHING = re.compile(
    rf"(?:(?:none|nothing|n/a|no dependenc\w+|无|なし|없음|ninguna|keine)\b.*|[{words.DASHES}]+)", re.I
)
CONNECTORS = re.compile(rf"[,;&+/\u3001\uff0c#*`]|\b(?:and|(?:{words.LABELS['task']}|todo|step)s?(?![a-z]))", re.I)
RANGE = re.compile(rf"(\S+?)(?:[{words.DASHES}~]|\.\.)(\S+)")


@dataclass(frozen=True)
class Field:
    key: str
    value: str
    start: int
    end: int
    """The end of the list or code block that holds its values, if it has none on its own line."""
    is_omc_form: bool


def fields_in(outline: Outline, start: int, end: int) -> Iterator[Field]:
    for number in range(start, end):
        line = outline.prose.get(number, "")
        for piece in [line] if line.lower().lstrip("*_").startswith("check") else line.split(" | "):
            if match := FIELD.match(piece):
                key, value = str(match.lastgroup), piece[match.end() :].strip()
                last = number + 1 if value else _end_of_values(outline, number, end)
                yield Field(key, value, number, last, match[key] in ("needs", "files", "check", "checks"))


def _end_of_values(outline: Outline, label: int, end: int) -> int:
    if outline.item_ends.get(label):
        return min(outline.item_ends[label], end)
    line = next((line for line in range(label + 1, end) if outline.lines[line].strip()), end)
    if line in outline.code:
        return min(line + outline.code[line].count("\n") + 2, end)
    while line < end and line in outline.item_ends:
        line = outline.item_ends[line]
    return min(line, end)


def values_of(field: Field, outline: Outline) -> list[str]:
    """The field's value, or else the lines that are listed under it."""
    listed = [outline.prose[line] for line in range(field.start + 1, field.end) if line in outline.prose]
    return [field.value] if field.value else listed


def commands_in(field: Field, outline: Outline) -> list[str]:
    """The commands of a check. There are none unless all of it is code: "`x` is empty" is a sentence."""
    commands = []
    for value in values_of(field, outline):
        if re.sub(r"\([^()]*\)|\band\b|[,;. ]", "", CODE_SPAN.sub("", value)) or not value.startswith("`"):
            return []
        outside_remarks = value[: _first_remark(value)]
        commands += [span[2].strip() for span in CODE_SPAN.finditer(outside_remarks)]
    for line in range(field.start + 1, field.end):
        if script := outline.code.get(line, "").strip():
            commands.append(f"set -e\n{script}" if "\n" in script else script)
    return commands


def _first_remark(value: str) -> int | None:
    """Where the first bracket outside of code is."""
    place = CODE_SPAN.sub(lambda span: " " * len(span[0]), value).find("(")
    return place if place >= 0 else None


def paths_in(field: Field, outline: Outline) -> list[str]:
    paths = []
    for value in values_of(field, outline):
        if field.is_omc_form:
            listed = CODE_SPAN.sub(lambda span: span[2].replace(",", "\0"), value).split(",")
            paths += [path.strip().replace("\0", ",") for path in listed if not NOTHING.fullmatch(path.strip())]
        elif re.fullmatch(r"[\w./*-]+\.\w+(, *[\w./*-]+)*", value):
            paths += [path.strip() for path in value.split(",")]
        elif span := CODE_SPAN.findall(value):
            paths += [re.sub(r":[\d,-]+$", "", text) for _, text in span if re.fullmatch(r"[^\s(]*[./]\S*", text)]
    return [path for path in paths if path]


class References:
    """Resolves text such as "Tasks 2, 4-6 (for the schema)" to the ids of tasks."""

    def __init__(self, ids: Sequence[str]) -> None:
        self._ids = list(ids)
        self._places: dict[str, list[int]] = {}
        for place, name in enumerate(ids):
            pieces = name.split(".")
            for length in range(1, len(pieces) + 1):  # "2" stands for 2.1 and 2.2 as well
                self._places.setdefault(_spelled(".".join(pieces[:length])), []).append(place)
        self._exact = set(ids)

    def resolve(self, text: str) -> tuple[list[str], list[str]]:
        """Returns the tasks that the text names, and its words that name none."""
        listed = [name.strip(" `") for name in text.split(",")]
        if self._exact.issuperset(listed):
            return listed, []
        text = re.sub(r"\([^()]*\)|\uff08[^\uff08\uff09]*\uff09", " ", text[:2000]).strip(" *_`")
        if NOTHING.fullmatch(text):
            return [], []
        found: list[str] = []
        unknown: list[str] = []
        follows_unknown_word = False
        for word in CONNECTORS.sub(" ", text).split() or ["?"]:
            names = self._named(word.rstrip("."))
            follows_unknown_word = follows_unknown_word or not names  # as in "Wave 2" or "Python 3"
            if follows_unknown_word:
                unknown.append(word)
            else:
                found += names
        return found, unknown

    def _named(self, word: str) -> list[str]:
        if places := self._places.get(_spelled(word)):
            return [self._ids[place] for place in places]
        ends = RANGE.fullmatch(word)
        if ends and (first := self._places.get(_spelled(ends[1]))) and (last := self._places.get(_spelled(ends[2]))):
            return self._ids[first[0] : last[-1] + 1]
        return []


def _spelled(name: str) -> str:
    """One spelling for "T004", "t4" and "4"."""
    return re.sub(r"^t?-?0*(?=\d)", "", name.lower())
