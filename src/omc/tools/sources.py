"""Reads source files so that every byte can be put back, and changes several of them wholly or not at all."""

import os
import re
import stat
import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from omc.core.errors import UsageError
from omc.core.globs import matcher
from omc.tools.cancellation import raise_if_cancelled
from omc.tools.scope import Scope

FILE_LIMIT = 10_000_000
BOM = "\ufeff"
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
LINE_END = re.compile(r"\r\n|\r|\n")
# These decide what a host runs or allows, so hosts ask before an edit to them. A tool of ours is no way around that.
GUARDED = matcher(
    ".git .gitconfig .gitmodules .husky .claude .claude.json .mcp.json .codex .gemini .opencode .vscode .idea "  # noqa: SIM905
    "**/.omc/config.jsonc **/.omc/agents .bashrc .bash_profile .zshrc .zprofile .profile .envrc".split()
)

_writing = threading.Lock()


@dataclass(frozen=True)
class Source:
    """A file's path and its exact bytes at one moment."""

    path: Path
    data: bytes

    @cached_property
    def text(self) -> str:
        return self.data.decode("utf-8-sig", "surrogateescape")

    @cached_property
    def lines(self) -> list[str]:
        """The lines, each with its line end."""
        return LINE.findall(self.text)

    @property
    def line_end(self) -> str:
        return found[0] if (found := LINE_END.search(self.text)) else "\n"

    def spliced(self, edits: Iterable[tuple[int, int, str]]) -> "Source":
        """Returns the file with edits applied.

        Each is a start, an end, and new text, which gets this file's line ends.
        """
        pieces = [BOM] if self.data.startswith(BOM.encode()) else []
        done = 0
        is_utf8 = not re.search("[\udc80-\udcff]", self.text)
        for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
            if start < done:
                raise UsageError(f"Two edits to {self.path.name} overlap. Nothing was changed.")
            if not (is_utf8 or text.isascii()):
                raise UsageError(f"{self.path.name} is not UTF-8, so only ASCII can be written into it.")
            pieces += [self.text[done:start], LINE_END.sub(self.line_end, text)]
            done = end
        return Source(self.path, "".join([*pieces, self.text[done:]]).encode(errors="surrogateescape"))


Change = tuple[Source, Source]
"""A file as it was read, and as it should be."""


def read(scope: Scope, name: str | Path) -> Source:
    path = scope.inside(name)
    if scope.is_unreadable(path):
        raise UsageError(f"A rule in Claude Code's settings keeps these tools from reading {scope.shown(path)}.")
    if not path.is_file():
        raise UsageError(f"{scope.shown(path)} is not a file.")
    with ExitStack() as stack:
        data = _bytes_in(_folder_of(path, scope, stack), path.name)
    if len(data) > FILE_LIMIT:
        raise UsageError(f"{scope.shown(path)} is over the limit of {FILE_LIMIT:,} bytes.")
    if b"\0" in data:
        raise UsageError(f"{scope.shown(path)} holds NUL bytes: it is binary, or UTF-16.")
    return Source(path, data)


def readable(scope: Scope, paths: Iterable[Path]) -> Iterator[Source]:
    """Reads those of the files that can be read, and skips the others."""
    for path in paths:
        with suppress(UsageError, OSError):
            yield read(scope, path)


def apply(scope: Scope, changes: Sequence[Change]) -> None:
    """Writes all the changes or none. Every new file is written in full before the first replaces an old one."""
    with _writing, ExitStack() as undo:
        drafts = []
        for old, new in changes:
            if GUARDED(str(old.path.relative_to(scope.root)).lower()) or scope.is_uneditable(old.path):
                raise UsageError(f"These tools do not change {scope.shown(old.path)}. Nothing was changed.")
            drafts.append(_draft(scope, old, new))
            undo.callback(drafts[-1].unlink, missing_ok=True)
        raise_if_cancelled()
        for (old, new), draft in zip(changes, drafts, strict=True):
            _put_in_place(scope, draft, old)
            undo.callback(_put_back, scope, old, new)
        undo.pop_all()


def _put_back(scope: Scope, old: Source, new: Source) -> None:
    _put_in_place(scope, _draft(scope, new, old), new)


def _draft(scope: Scope, old: Source, new: Source) -> Path:
    """Writes the new content to a temporary file beside the old one, with the same owner and mode."""
    draft = old.path.with_name(f".omc-{uuid.uuid4().hex}")
    with ExitStack() as stack:
        folder = _folder_of(old.path, scope, stack)
        about = os.stat(old.path.name, dir_fd=folder, follow_symlinks=False)
        if not about.st_mode & stat.S_IWUSR:
            raise UsageError(f"{scope.shown(old.path)} is read-only. Nothing was changed.")
        try:
            with open(draft.name, "xb", opener=partial(os.open, mode=0o600, dir_fd=folder)) as file:
                file.write(new.data)
                with suppress(PermissionError):
                    os.fchown(file.fileno(), about.st_uid, about.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(about.st_mode))
        except OSError:
            draft.unlink(missing_ok=True)
            raise
    return draft


def _put_in_place(scope: Scope, draft: Path, expected: Source) -> None:
    with ExitStack() as stack:
        folder = _folder_of(expected.path, scope, stack)
        if _bytes_in(folder, expected.path.name) != expected.data:
            raise UsageError(f"{scope.shown(expected.path)} changed meanwhile. Nothing was changed; try again.")
        os.replace(draft.name, expected.path.name, src_dir_fd=folder, dst_dir_fd=folder)


def _folder_of(path: Path, scope: Scope, stack: ExitStack) -> int:
    """Opens the path's folder without following any link, so a link made after the path was checked leads nowhere."""
    folder = None
    for part in (str(scope.root), *path.parent.relative_to(scope.root).parts):
        folder = os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
        stack.callback(os.close, folder)
    assert folder is not None
    return folder


def _bytes_in(folder: int, name: str) -> bytes:
    with open(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
        return file.read(FILE_LIMIT + 1)
