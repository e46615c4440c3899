"""Small helpers that clean, shorten and format text."""

import re
from collections.abc import Callable, Iterable

TYPE_CHECKING = False  # `typing` is too slow to import for the status line
if TYPE_CHECKING:
    from typing import Any

ESCAPES = r"\x1b\[[0-?]{0,64}[ -/]{0,8}[@-~]|\x1b\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)"
CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def plain(text: str) -> str:
    """Removes escape sequences and control characters, which a terminal would act on."""
    if text.isprintable():
        return text
    return re.sub(CONTROLS, "", re.sub(ESCAPES, "", text).replace("\r\n", "\n").replace("\r", "\n"))


def map_strings(value: "Any", change: Callable[[str], str], depth: int = 20) -> "Any":
    """Applies `change` to each string and key of a JSON value. What lies deeper than `depth` is dropped."""
    if isinstance(value, dict):
        return {change(key): map_strings(inner, change, depth - 1) for key, inner in value.items() if depth}
    if isinstance(value, list | tuple):
        return [map_strings(inner, change, depth - 1) for inner in value if depth]
    return change(value) if isinstance(value, str) else value


def one_line(text: str, limit: int = 100) -> str:
    """Turns text into one plain line of at most `limit` characters."""
    line = " ".join(plain(text[: limit * 20]).split())
    return line if len(line) <= limit else line[: limit - 1].rstrip() + "…"


def title_of(text: str) -> str:
    """The text's first line, without the marks of a markdown heading."""
    return text.strip().partition("\n")[0].lstrip("# ")


def clip(text: str, limit: int) -> str:
    """Shortens text to about `limit` characters by leaving out its middle."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters left out …]\n{text[-half:]}"


def some(items: Iterable[str], most: int = 8) -> str:
    """Lists the first items with commas, and counts the rest, as in "a, b and 3 more"."""
    listed = list(items)
    rest = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + rest


def count(number: int, noun: str) -> str:
    """Formats a number with its noun, as in "1 file" or "2 files"."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def progress_bar(done: int, total: int, width: int = 8) -> str:
    filled = width * done // total
    return f"{'█' * filled}{'░' * (width - filled)} {done}/{total}"


def slug(text: str, limit: int = 32) -> str:
    """Turns text into a short name of lower-case words and hyphens, fit for a branch or a file."""
    words = re.sub(r"[^a-z0-9]+", "-", text[:200].lower()).strip("-")
    return (words if len(words) <= limit else words[: limit + 1].rpartition("-")[0]) or "task"


def fenced(text: str, language: str = "") -> str:
    """Wraps text in a markdown code block that no backticks in the text can close."""
    fence = _backticks(text, 3)
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def code_span(text: str, limit: int = 300) -> str:
    """Wraps text in inline markdown code, on one line."""
    ticks = _backticks(text, 1)
    pad = " " if "`" in text else ""
    return f"{ticks}{pad}{one_line(text, limit)}{pad}{ticks}"


def _backticks(text: str, least: int) -> str:
    """Returns a run of at least `least` backticks that is longer than any run in the text."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
