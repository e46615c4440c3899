"""Points out new comments that only describe the edit, or repeat what the next line says."""

import re
import zlib
from collections.abc import Iterator
from pathlib import PurePath

from omc.hosts.hooks.event import Answer, Event

MARKERS = {
    "#": ".py .rb .sh .pl .r .ex",
    "//": ".js .jsx .mjs .cjs .ts .tsx .go .rs .java .kt .c .h .cpp .cs .swift .php",
}
DESCRIBES_THE_EDIT = re.compile(
    r"(added|changed|updated|modified|removed|fixed|refactored|replaced|moved|renamed) (to|from|this|the|for|a|an)\b"
    r"|(new|added|changed|updated|fixed|fix):|now (uses|returns|handles|supports)\b"
    r"|(as|per) (you |the user )?requested",
    re.I,
)
GIVES_A_REASON = re.compile(r"\b(because|since|so|otherwise|unless|not|never|must|only|why|see|todo|fixme)\b|://", re.I)
FILLER = frozenset(
    "a an the to of for in on and with from by all each this its it new get set call create make define initialize "  # noqa: SIM905
    "loop over through iterate increment variable function method value check if is we then now".split()
)


def check(event: Event, answer: Answer) -> None:
    path = str(event.arguments.get("file_path", ""))
    new = str(event.arguments.get("new_string") or event.arguments.get("content") or "")
    marker = next((mark for mark, suffixes in MARKERS.items() if PurePath(path).suffix in suffixes.split()), None)
    if not (new and marker):
        return
    old = f"{event.arguments.get('old_string') or ''}{event.text('original')}"
    found = [
        comment
        for comment in _needless(new, marker)
        if comment not in old and event.marks.first_time(f"comment {_digest(path, comment)}")
    ]
    if found:
        listed = "\n".join(f"{marker} {comment[:100]}" for comment in found[:5])
        answer.context.append(
            f"These new comments repeat the code or tell of the edit. Remove them, or say why:\n{listed}"
        )


def _digest(path: str, comment: str) -> int:
    return zlib.crc32(f"{path} {comment}".encode(errors="replace"))


def _needless(code: str, marker: str) -> Iterator[str]:
    """The needless comments in code. Only those of one line are judged, since a longer one usually says something."""
    lines = ["", *(line.strip() for line in code.splitlines()), ""]
    for before, line, after in zip(lines, lines[1:], lines[2:], strict=False):
        if line.startswith(f"{marker} ") and not (before.startswith(marker) or after.startswith(marker)):
            comment = line.removeprefix(marker).strip()
            said = _words(comment) - FILLER
            declares = marker == "//" and re.match(
                r"(func|type|var|package) ", after
            )  # Go's convention for doc comments
            repeats = said and not declares and _singular(said) <= _singular(_words(after))
            if not GIVES_A_REASON.search(comment) and (repeats or DESCRIBES_THE_EDIT.match(comment)):
                yield comment


def _words(text: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*", text)}


def _singular(words: set[str]) -> set[str]:
    return {word.rstrip("s") for word in words}
