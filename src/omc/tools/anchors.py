"""Reading and editing by LINE#ID. An edit names lines as the agent saw them, and is refused if they have changed."""

import re
import zlib
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from omc.core.errors import UsageError
from omc.tools import sources
from omc.tools.scope import Scope
from omc.tools.sources import LINE_END, Change, Source

ANCHOR = re.compile(r"\s*(\d{1,9})#([0-9a-f]{4})(?:\||\s*$)", re.I)
AROUND = 2
LINE_LIMIT = 2_000
PAGE_LIMIT = 50_000


class Edit(NamedTuple):
    """One operation (replace, append or prepend) at the anchor `pos`, or on the lines from `pos` to `end`."""

    op: str
    pos: str | None
    end: str | None
    lines: Sequence[str]


class View:
    """A file's lines with their anchors."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.lines = [line.rstrip("\r\n") for line in source.lines]
        self._times = Counter(self.lines)

    def anchor(self, index: int) -> str:
        """Returns a line's LINE#ID. For a line that occurs twice, such as `}`, the ID covers its neighbours too."""
        reach = AROUND if self._times[self.lines[index]] > 1 else 0
        text = "\n".join(self.lines[max(0, index - reach) : index + reach + 1])
        return f"{index + 1}#{zlib.crc32(text.encode(errors='surrogateescape')) & 0xFFFF:04x}"

    def index_of(self, anchor: str) -> tuple[int, bool]:
        """Returns the index of the line that an anchor names, and whether that line is unchanged."""
        if not (match := ANCHOR.match(anchor)):
            raise UsageError(f"{anchor[:40]!r} is not an anchor. Give LINE#ID as hashline_read shows it.")
        index = int(match[1]) - 1
        return index, 0 <= index < len(self.lines) and self.anchor(index) == f"{index + 1}#{match[2].lower()}"


# Anchors check only the ends of a range. The lines between are checked against hashes of what each reader was shown.
_shown: deque[tuple[str, Path, dict[int, int]]] = deque(maxlen=200)


def read(scope: Scope, reader: str, name: str, offset: int, limit: int) -> str:
    """Returns a page of the file, with an anchor before each line. `reader` identifies the agent that asks."""
    view = View(sources.read(scope, name))
    total = len(view.lines)
    if offset > max(total, 1):
        raise UsageError(f"{name} has only {total} lines.")
    last = min(offset - 1 + limit, total)
    page = _show(view, reader, range(offset - 1, last))
    if last < total and "\n[cut: read on" not in page:
        page += f"\n[cut: {total - last:,} more lines; go on with offset={last + 1}]"
    return page or "The file is empty."


def edit(scope: Scope, reader: str, name: str, edits: Sequence[Edit]) -> tuple[str, Change]:
    """Applies all the edits, or none if an anchor is stale. Returns the text for the agent, and the change."""
    old = sources.read(scope, name)
    view = View(old)
    spans = [_span(view, reader, each) for each in edits]
    if stale := [(first, last) for first, last, is_fresh in spans if not is_fresh]:
        present = _show(view, reader, _around(stale, len(view.lines)))
        raise UsageError(f"{name} has changed since it was read, so nothing was changed. It now has:\n{present}")

    # The last line is given an end for the splice, and loses it again.
    lacks_end = bool(old.text) and not old.text.endswith(("\n", "\r"))
    whole = old.spliced([(len(old.text), len(old.text), "\n")]) if lacks_end else old
    starts = [0, *accumulate(map(len, whole.lines))]
    placed = sorted(
        ((first, last, _new_lines(view, each)) for (first, last, _), each in zip(spans, edits, strict=True)),
        key=lambda place: place[:2],
    )
    new = whole.spliced((starts[a], starts[b], "".join(f"{line}\n" for line in lines)) for a, b, lines in placed)
    if lacks_end:
        new = Source(new.path, new.data.removesuffix(old.line_end.encode()))
    if new.data == old.data:
        raise UsageError(f"These edits change nothing in {name}.")
    sources.apply(scope, [(old, new)])

    written, shift = [], 0
    for first, last, lines in placed:
        written.append((first + shift, first + shift + len(lines)))
        shift += len(lines) - (last - first)
    return f"Edited {name}.\n{_show(View(new), reader, _around(written, len(new.lines)))}", (old, new)


def _span(view: View, reader: str, edit: Edit) -> tuple[int, int, bool]:
    """Returns the start and end of the lines that an edit replaces, and whether they are as the agent saw them."""
    if edit.op == "replace" and not edit.pos:
        raise UsageError("replace needs pos.")
    if edit.op != "replace" and edit.end:
        raise UsageError(f"{edit.op} takes no end.")
    if not edit.pos:
        edge = len(view.lines) if edit.op == "append" else 0
        return edge, edge, True
    (first, starts_fresh), (last, ends_fresh) = view.index_of(edit.pos), view.index_of(edit.end or edit.pos)
    if last < first:
        raise UsageError(f"end, {edit.end}, comes before pos, {edit.pos}.")
    if edit.op != "replace":
        at = first + 1 if edit.op == "append" else first
        return at, at, starts_fresh
    seen: dict[int, int] = {}
    for who, path, lines in list(_shown):
        if (who, path) == (reader, view.source.path) and first in lines:
            seen |= lines
    between = list(enumerate(map(hash, view.lines[first + 1 : last]), first + 1))
    return first, last + 1, starts_fresh and ends_fresh and all(seen.get(at, now) == now for at, now in between)


def _new_lines(view: View, edit: Edit) -> list[str]:
    lines = [line for text in edit.lines for line in LINE_END.split(text.removesuffix("\n").removesuffix("\r"))]
    if copied := next((line for line in lines if ANCHOR.match(line) and view.index_of(line)[1]), None):
        raise UsageError(f"Give new lines without their anchors: {copied[:60]!r}. Nothing was changed.")
    return lines


def _around(spans: Iterable[tuple[int, int]], total: int) -> list[int]:
    """Returns the indexes of the spans' lines, with a few lines of context."""
    ranges = (range(max(0, min(first, total) - AROUND), min(last + AROUND, total)) for first, last in spans)
    return sorted({index for each in ranges for index in each})


def _show(view: View, reader: str, indexes: Iterable[int]) -> str:
    """Formats these lines with their anchors, and remembers that the reader has seen them."""
    rows = []
    size = 0
    seen: dict[int, int] = {}
    for index in indexes:
        if size > PAGE_LIMIT:
            rows.append(f"[cut: read on with offset={index + 1}]")
            break
        line = view.lines[index]
        cut = f" [cut: {len(line) - LINE_LIMIT:,} more characters]" if len(line) > LINE_LIMIT else ""
        rows.append(f"{view.anchor(index)}|{line[:LINE_LIMIT]}{cut}")
        size += len(rows[-1]) + 1
        seen[index] = hash(line)
    _shown.append((reader, view.source.path, seen))
    return "\n".join(rows)
