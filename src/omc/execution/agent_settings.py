"""Keeps an author from writing itself hooks or servers, which a trusted project's agent runs outside the sandbox."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from omc.config.trust import HOST_FILES_NEEDING_TRUST
from omc.execution.context import RunContext
from omc.git.repository import CommitTree

FOLDERS = (".claude", ".codex", ".gemini", ".opencode")
TOP_FILES = tuple(name for name in HOST_FILES_NEEDING_TRUST if "/" not in name)
FILES_THAT_RUN = (*HOST_FILES_NEEDING_TRUST, ".gemini/.env", ".opencode/tool*/*")


@contextmanager
def to_protect(checkout: Path) -> Iterator[list[Path]]:
    """Yields the paths to protect from the shell. Only what exists can be, so missing folders are made."""
    made = [checkout / name for name in FOLDERS if not os.path.lexists(checkout / name)]
    for folder in made:
        folder.mkdir()
    try:
        yield [checkout / name for name in (*FOLDERS, *TOP_FILES)]
    finally:
        for folder in made:
            with suppress(OSError):  # only an empty one goes
                folder.rmdir()


def changed_by_an_author(context: RunContext, checkout: Path) -> list[str]:
    """The settings files in the checkout that are neither as in the run's base nor as in the user's own checkout."""
    base = CommitTree(context.repository, context.spec.base.commit)
    names = [str(file.relative_to(checkout)) for pattern in FILES_THAT_RUN for file in checkout.glob(pattern)]
    workspace = context.spec.place.workspace
    return [name for name in names if _text(checkout / name) not in (base.read(name), _text(workspace / name))]


def _text(file: Path) -> str:
    return file.read_bytes().decode("utf-8-sig", errors="replace") if file.is_file() else ""
