# ruff: noqa: RUF001
"""Takes apart a heading, or the first line of a list item."""

import re
from typing import NamedTuple

from omc.plans.words import DASHES, LABELS

NUMBER = r"(?-i:[A-Z]{0,2})-?\d{1,4}[a-z]?(?:[.-]\d{1,3}[a-z]?){0,4}(?![0-9a-z])"
SEPARATORS = ":：.)]、 -–—"
ANY_LABEL = "|".join(LABELS.values())
LABELLED = re.compile(
    r"[\W_]{0,12}?(?:\[[ x]\] *)?"
    rf"(?:(?P<label>{ANY_LABEL})[ #]{{0,3}}(?P<id>{NUMBER}|(?<= )(?-i:[A-Z])(?= ?[:.({DASHES}]|$))"
    rf"|(?P<code>(?=(?-i:T-?\d|US-\d)){NUMBER}))",
    re.I,
)
LEADING_NUMBER = re.compile(
    r"[*_]{0,2}(?P<id>F\d{1,2}\b|\d{1,4}(?:\.\d{1,3})+[a-z]?|\d{1,3}-\d{1,3}(?=\. )|\d{1,4}[a-z]?(?=[.):、]))"
    r"(?=[\s.):：、*])"
)
CHINESE_DIGITS = "一二三四五六七八九十"
NUMBER_FIRST = re.compile(rf"[\W_]{{0,4}}第? ?(?P<id>[{CHINESE_DIGITS}]|\d{{1,2}}) ?(?P<label>阶段|階段|步骤?|단계)")
CHINESE_NUMBER_LAST = re.compile(
    rf"[\W_]{{0,4}}(?P<label>阶段|階段|步骤|任务) ?(?P<id>[{CHINESE_DIGITS}])(?![{CHINESE_DIGITS}])"
)


class Label(NamedTuple):
    """How a title such as "Step 2: Add it" begins. Both are empty for a title with no such word."""

    kind: str
    """A key of `LABELS`."""
    id: str


NO_LABEL = Label("", "")


def label_of(title: str) -> Label:
    return _split_label(title)[0]


def id_of(title: str) -> str:
    return split_id(title)[0]


def split_id(title: str) -> tuple[str, str]:
    """The id that a title starts with, with a label or without, and the rest. The id is empty if it has none."""
    (_, name), rest = _split_label(title)
    if not name and (number := LEADING_NUMBER.match(f"{title} ")):
        name, rest = number["id"].removesuffix(".0"), title[number.end() :].lstrip(SEPARATORS)
    if name and rest.count("**") % 2:  # the id stood inside the bold text
        rest = rest.replace("**", "", 1).lstrip(SEPARATORS)
    return name, rest


def next_id(name: str) -> str:
    """The id that follows, as T010 follows T009."""
    return re.sub(r"\d+$", lambda number: str(int(number[0]) + 1).zfill(len(number[0])), name)


def name_in(heading: str) -> str:
    """A heading's own words, without its number, decoration and remarks in brackets."""
    words = re.sub(r"[(（].*", "", heading[:200])
    return re.sub(r"^[\W\d_]+|[\W_]+$", "", words)


def _split_label(title: str) -> tuple[Label, str]:
    in_one_order = _with_label_first(title)
    if not (match := LABELLED.match(in_one_order)):
        return NO_LABEL, title
    word = match["label"] or "task"
    kind = next((kind for kind, labels in LABELS.items() if re.fullmatch(labels, word, re.I)), "task")
    return Label(kind, match["id"] or match["code"]), in_one_order[match.end() :].lstrip(SEPARATORS)


def _with_label_first(title: str) -> str:
    """Rewrites "第二步" and "2단계" in the order of "Step 2"."""
    if not (match := NUMBER_FIRST.match(title) or CHINESE_NUMBER_LAST.match(title)):
        return title
    number = match["id"] if match["id"].isdigit() else CHINESE_DIGITS.index(match["id"]) + 1
    label = "步骤" if match["label"] == "步" else match["label"]
    return f"{label} {number} {title[match.end() :]}"
