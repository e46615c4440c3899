"""A three-way merge of one file's bytes."""

import tempfile
from difflib import SequenceMatcher
from pathlib import Path

from omc.core.paths import state_dir
from omc.git.repository import Git

MAX_MERGED_BYTES = 100_000_000
LF, CRLF = b"\n", b"\r\n"


def merge_bytes(base: bytes, mine: bytes, theirs: bytes) -> bytes | None:
    """Applies the change from `base` to `theirs` to `mine`, keeping its line endings. Returns None on a conflict."""
    if any(b"\0" in text for text in (base, mine, theirs)):
        return None
    endings_of_the_change = _endings(base) | _endings(theirs)
    if len(endings_of_the_change) > 1 or _endings(mine) <= endings_of_the_change:
        return _merge_lines(base, mine, theirs)
    merged = _merge_lines(with_lf(base), with_lf(mine), with_lf(theirs))
    return merged and _with_endings_of(mine, merged)


def with_lf(text: bytes) -> bytes:
    return text.replace(CRLF, LF)


def _endings(text: bytes) -> set[bytes]:
    counts = {CRLF: text.count(CRLF), LF: text.count(LF) - text.count(CRLF)}
    return {ending for ending, number in counts.items() if number}


def _merge_lines(base: bytes, mine: bytes, theirs: bytes) -> bytes | None:
    if mine == base:
        return theirs
    with tempfile.TemporaryDirectory(dir=state_dir()) as name:
        folder = Path(name)
        sides = {"mine": mine, "base": base, "theirs": theirs}
        for side, text in sides.items():
            (folder / side).write_bytes(text)
        done = Git(folder).attempt("merge-file", "--stdout", *sides)
    if not done.returncode:
        return done.stdout
    # Git calls it a conflict when lines were added right after a changed last line.
    for appended, other in ((mine, theirs), (theirs, mine)):
        if base.endswith(LF) and appended.startswith(base) and other[-1:] in (LF, b""):
            return other + appended[len(base) :]
    return None


def _with_endings_of(model: bytes, text: bytes) -> bytes:
    """Gives `text` the line endings of `model`: a shared line ends as it does there, and a new one as most lines do."""
    usual = CRLF if 2 * model.count(CRLF) > model.count(LF) else LF
    if len(_endings(model)) == 1:
        return text.replace(LF, usual)
    known, wanted = model.splitlines(keepends=True), text.splitlines(keepends=True)
    lines = [line.replace(LF, usual) for line in wanted]
    for old, new, length in SequenceMatcher(None, list(map(with_lf, known)), wanted).get_matching_blocks():
        lines[new : new + length] = known[old : old + length]
    return b"".join(lines)
