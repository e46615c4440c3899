"""Sums up the parts of a diff that no person wrote: lock files, and generated, vendored and minified files.

Only the code from before the run says what is generated or vendored, so that an author cannot hide its own work so.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from omc.core.errors import UsageError
from omc.core.globs import matcher
from omc.core.text import clip, one_line
from omc.git.repository import CommitTree
from omc.toolchains.lock_changes import summary_of
from omc.toolchains.lock_files import is_lock_file, read_lock_file

HEADER = re.compile(r"diff --git a/(.+) b/\1\n")
VENDOR_FOLDER = re.compile(r"(?:.*?/)??(?:_?vendor|third[_-]party|node_modules)/")
MINIFIED = re.compile(r"[.-]min\.(?:[cm]?js|css)$|\.(?:[cm]?js|css)\.map$")
GENERATED_MARK = re.compile(r"(?is)@generated\b|generated\b.{0,200}\bdo not (?:edit|modify)")
ATTRIBUTE = re.compile(r"(?<!\S)([-!]?)linguist-(?:generated|vendored)(?:=(\w+))?(?!\S)")
NOTABLE = re.compile(
    r"\b\w{2,10}://[\w.-]+|\b(?:eval|exec\w*|spawn\w*|system|popen|__import__|Function|fetch)(?= ?\()"
    r"|\b(?:subprocess|child_process|atob|b64decode|[gG]etenv|environ|process\.env|pytest|jest|vitest)\b"
)
SMALL_PART = 3000
"""A change by hand is usually short, so a part up to this length is shown whole, while `ROOM_FOR_SMALL_PARTS` lasts."""
ROOM_FOR_SMALL_PARTS = 12_000
LONG_LINE = 1000
MAX_NOTABLE_LINES = 12
MAX_LIST_LENGTH = 30_000
ON_SUMMARIES = (
    "Note from omc: these files are summed up, with the added lines that reach out or run code. omc has not seen that "
    "a tool wrote them. Read in the whole diff any that the goal or the rest of the change does not explain."
)


class DiffSummariser:
    def __init__(self, start: CommitTree, old: CommitTree, new: CommitTree) -> None:
        """`start` is the code from before the run. The diff is from `old` to `new`."""
        self._start, self._old, self._new = start, old, new

    def summarised(self, parts: Sequence[str]) -> list[str]:
        """Takes a diff's part for each file. Those that are shown whole come first."""
        whole, shortened, listed = [], [], []
        room = ROOM_FOR_SMALL_PARTS
        for part in parts:
            header = HEADER.match(part)
            path = header[1] if header and "\n@@ " in part else ""
            if path and (summary := self._lock_file(path, part)):
                shortened.append(summary)
            elif path and (kind := self._kind(path, is_large=len(part) > SMALL_PART)):
                if len(part) <= min(SMALL_PART, room):
                    room -= len(part)
                    whole.append(part)
                else:
                    listed.append(_listed(path, kind, part))
            elif MINIFIED.search(path) and len(part) > SMALL_PART:
                shortened.append(_without_long_lines(part))
            else:
                whole.append(part)
        listing = [f"{ON_SUMMARIES}\n{clip(''.join(listed), MAX_LIST_LENGTH)}"] if listed else []
        return [*whole, *shortened, *listing]

    def _lock_file(self, path: str, part: str) -> str:
        if not is_lock_file(path):
            return ""
        old, new = (read_lock_file(path, tree.read(path)) for tree in (self._old, self._new))
        if not (old and new):
            return ""
        header = part.partition("\n@@ ")[0]
        return "\n".join([header, "Note from omc: this lock file's change is summed up.", *summary_of(old, new)])

    def _kind(self, path: str, is_large: bool) -> str:
        vendor_folder = VENDOR_FOLDER.match(path)
        if vendor_folder and vendor_folder[0] in self._vendor_folders:
            return "vendored"
        if any(path.startswith(folder) and marks(path.removeprefix(folder)) for folder, marks in self._attributes):
            return "generated or vendored, says .gitattributes"
        if path not in self._start.files:
            return ""
        if MINIFIED.search(path):
            return "minified"
        opening = "\n".join(self._start.read(path)[:2000].split("\n")[:10]) if is_large else ""
        return "generated" if GENERATED_MARK.search(opening) else ""

    @cached_property
    def _vendor_folders(self) -> set[str]:
        return {found[0] for path in self._start.files if (found := VENDOR_FOLDER.match(path))}

    @cached_property
    def _attributes(self) -> list[tuple[str, Callable[[str], bool]]]:
        files = [path for path in self._start.files if posixpath.basename(path) == ".gitattributes"]
        return [(path.removesuffix(".gitattributes"), _marked_by(self._start.read(path))) for path in files]


def _marked_by(attributes: str) -> Callable[[str], bool]:
    patterns = []
    for line in map(str.strip, attributes.splitlines()):
        if (found := ATTRIBUTE.search(line)) and not line.startswith("#"):
            is_unset = found[1] or found[2] == "false"
            patterns.append(("!" if is_unset else "") + line.split()[0])
    try:
        return matcher(patterns)
    except UsageError:
        return lambda _: False


def _listed(path: str, kind: str, part: str) -> str:
    header, _, body = part.partition("\n@@ ")
    lines = body.split("\n")[1:]
    added, removed = ([line[1:] for line in lines if line.startswith(sign)] for sign in "+-")
    state = "NEW, " if "\nnew file mode" in header else "deleted, " * ("\ndeleted file mode" in header)
    return f"{path} ({state}{kind}): +{len(added)} -{len(removed)} lines\n{_notable(added, removed)}"


def _without_long_lines(part: str) -> str:
    """For a minified file that the change itself adds. Any line that a person could read stays."""
    lines = part.split("\n")
    long_lines = [line for line in lines if len(line) > LONG_LINE]
    if not long_lines:
        return part
    note = "Note from omc: the change adds this minified file, and its long lines are cut. It must hold no own logic."
    return "\n".join([*(clip(line, LONG_LINE) for line in lines), note, _notable(long_lines, [])])


def _notable(added: Iterable[str], removed: Iterable[str]) -> str:
    """Each added address or risky call with the text around it, unless the removed lines have the same."""
    known = {snippet for line in removed for _, snippet in _snippets(line)}
    by_word: dict[str, list[str]] = {}
    for word, snippet in (found for line in added for found in _snippets(line) if found[1] not in known):
        by_word.setdefault(word, []).append(snippet)
    # The rarest first, since one line that was put in by hand is unlike the others.
    groups = sorted(by_word.values(), key=len)
    lines = [f"  +{group[0]}" + f" (and {len(group) - 1} like it)" * (len(group) > 1) for group in groups]
    if len(lines) > MAX_NOTABLE_LINES:
        lines[MAX_NOTABLE_LINES:] = [f"  NOT SHOWN: {len(lines) - MAX_NOTABLE_LINES} more kinds."]
    return "".join(f"{line}\n" for line in lines)


def _snippets(line: str) -> Iterable[tuple[str, str]]:
    for found in NOTABLE.finditer(line):
        yield found[0], one_line(line[max(found.start() - 60, 0) : found.end() + 100], 200)
