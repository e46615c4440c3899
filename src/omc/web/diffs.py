"""Turns git's patch into the files and numbered lines that the Diff page shows."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from unidiff.constants import DEV_NULL, RE_HUNK_HEADER
from unidiff.patch import PatchSet

from omc.core.redact import redact
from omc.core.text import CONTROLS, clip
from omc.engine.result import Finding, RunResult

MAX_LINES = 3000
MAX_OF_ONE_FILE = 1000
MAX_WHEN_ALONE = 20_000
LONGEST_LINE = 2000
FILE_START = re.compile(r"^(?=diff --git )", re.M)
RENAME = re.compile(r"^rename from (.*)\nrename to (.*)", re.M)
PATH_AND_LINE = re.compile(r"(.+?)(?::|#L)(\d[\d:L-]*)")
INVISIBLE = re.compile(CONTROLS)
CSS_CLASSES = {"+": "add", "-": "cut", " ": ""}

Line = tuple[str, int | str, int | str, str]
"""A line's CSS class, its old and new number (empty where it has none), and its text."""


@dataclass(frozen=True)
class File:
    path: str
    note: str
    added: int
    removed: int
    lines: list[Line]
    hidden: int
    """How many lines are not shown."""


@dataclass(frozen=True)
class _FilePatch:
    path: str
    notes: list[str]
    hunks: str
    """Unparsed, since those of a large file are only counted. Each line comes after a newline."""


def read(patch: bytes, only: str = "") -> list[File]:
    """The files of a `git diff-tree --patch`, or the one whose path is `only`. Long ones come without their lines."""
    files = []
    room = MAX_LINES
    for file in _file_patches(patch.decode(errors="replace")):
        if only and file.path != only:
            continue
        size = file.hunks.count("\n")
        is_shown = bool(only) or size <= min(room, MAX_OF_ONE_FILE)
        lines = list(_numbered_lines(file.hunks)) if size and is_shown else []
        room -= len(lines)
        added, removed = file.hunks.count("\n+"), file.hunks.count("\n-")
        files.append(File(file.path, ", ".join(file.notes), added, removed, lines, size - len(lines)))
    return files


def place_of(run: RunResult, start_folder: str, finding: Finding) -> tuple[str, int]:
    """The path and first line that a finding has in the run's diff, however the reviewer spelled them."""
    written = (finding.path or "").strip(" `")
    path, line_in_path = written, ""
    if written not in run.changed_files and (parts := PATH_AND_LINE.fullmatch(written)):
        path, line_in_path = parts.groups()
    # Each of a run's checkouts is in a folder whose name begins with its id.
    path = re.sub(rf"^({re.escape(run.workspace)}|/.*?/{run.id}[^/]*)/", "", path)
    spellings = [
        posixpath.normpath(each) for each in (path, posixpath.join(start_folder, path), path.removeprefix("b/"))
    ]
    changed = next((each for each in spellings if each in run.changed_files), spellings[0])
    line = re.search(r"\d{1,9}", str(finding.line or line_in_path))
    return changed, int(line[0]) if line else 0


def _file_patches(patch: str) -> list[_FilePatch]:
    files: list[_FilePatch] = []
    for section in FILE_START.split(patch)[1:]:
        head, hunk_start, hunks = section.removesuffix("\n").partition("\n@@")
        header = head.partition("\n--- ")[0]
        old_path, path = _paths(header)
        file = _FilePatch(path, _notes(header, old_path, path), hunk_start + hunks)
        if files and files[-1].path == path and "deleted" in files[-1].notes:
            # git shows a file that became a link as a deletion and then an addition.
            old = files.pop()
            file = replace(file, notes=["type changed", *old.notes[1:]], hunks=old.hunks + file.hunks)
        files.append(file)
    return files


def _notes(header: str, old_path: str, path: str) -> list[str]:
    """What happened to a file besides changes to its lines."""
    file = PatchSet(f"{header}\n")[0]
    notes = []
    if file.source_file == DEV_NULL:
        notes.append("added")
    elif file.target_file == DEV_NULL:
        notes.append("deleted")
    elif old_path != path:
        notes.append(f"renamed from {old_path}")
    if file.is_binary_file:
        notes.append("binary")
    if file.source_mode and file.target_mode and file.source_mode != file.target_mode:
        notes.append(f"new mode {file.target_mode}")
    return notes


def _paths(header: str) -> tuple[str, str]:
    """A file's old and new path. unidiff leaves them quoted, and splits them wrongly if one contains ` b/`."""
    both = _unquoted(header.partition("\n")[0].removeprefix("diff --git "))
    # The rename lines lack a submodule's folder, so they only tell how much longer the old path is.
    rename = RENAME.search(header)
    longer_by = len(_unquoted(rename[1])) - len(_unquoted(rename[2])) if rename else 0
    middle = (len(both) + longer_by) // 2
    return both[:middle].removeprefix("a/"), both[middle:].removeprefix(" b/")


def _unquoted(text: str) -> str:
    """Undoes the C-style quoting that git gives to unusual file names."""
    without_quotes = re.sub(r'(\\.)|"', r"\1", text)
    return without_quotes.encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")


def _numbered_lines(hunks: str) -> Iterator[Line]:
    texts = hunks.split("\n", MAX_WHEN_ALONE + 1)[1 : MAX_WHEN_ALONE + 1]
    source = ["--- old", "+++ new", *_with_last_hunk_recounted(texts)]
    parsed = {line.diff_line_no: line for hunk in PatchSet(f"{text}\n" for text in source)[0] for line in hunk}
    for position, text in enumerate(_without_secrets(texts), start=3):
        # Characters that would be invisible, or would reverse the text's direction, are spelled out.
        shown = INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], clip(text, LONGEST_LINE))
        line = parsed.get(position)
        if line and line.line_type in CSS_CLASSES:
            yield CSS_CLASSES[line.line_type], line.source_line_no or "", line.target_line_no or "", shown
        else:
            yield "hunk", "", "", shown


def _with_last_hunk_recounted(lines: list[str]) -> list[str]:
    """Makes the last hunk's header match its lines, since unidiff refuses a hunk that was cut short."""
    start = max(position for position, line in enumerate(lines) if line.startswith("@@"))
    header = RE_HUNK_HEADER.match(lines[start])
    assert header
    body = lines[start + 1 :]
    old_length = sum(not line.startswith(("+", "\\")) for line in body)
    new_length = sum(not line.startswith(("-", "\\")) for line in body)
    return [*lines[:start], f"@@ -{header[1]},{old_length} +{header[3]},{new_length} @@", *body]


def _without_secrets(lines: list[str]) -> list[str]:
    """Masks secrets line by line, so that the lines of a private key keep their signs and numbers."""
    is_in_key = False
    kept = []
    for line in lines:
        is_in_key = is_in_key and bool(re.fullmatch(r".\s*[\w+/=]+\s*", line))
        kept.append(f"{line[0]}[redacted]" if is_in_key else line)
        is_in_key = is_in_key or "PRIVATE KEY-----" in line
    return redact("\0\n".join(kept)).split("\0\n")
