"""Guards git's hooks and config while a check runs in the user's own checkout, where Landlock cannot."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from omc.core.paths import run_dir
from omc.core.text import some
from omc.execution.context import RunContext
from omc.sandbox.home import entries_of

SETTINGS_FILES = ("config", "config.worktree", "commondir")


class Saved(NamedTuple):
    mode: int
    content: bytes
    """A file's bytes, or a link's target."""


@contextmanager
def git_settings_restored(context: RunContext) -> Iterator[None]:
    """Undoes changes to git's hooks and config during the block. They may be the user's, so a copy is kept."""
    git_dir = context.repository.common_dir
    before = _read(git_dir) if git_dir.is_relative_to(context.spec.place.workspace) else None
    try:
        yield
    finally:
        if before is not None and (changed := _changed(git_dir, before)):
            kept = Path(tempfile.mkdtemp(prefix="git-settings-", dir=run_dir(context.spec.id)))
            if "hooks" in changed:  # first, so that nothing is written through a link that took its place
                _put_back(git_dir, "hooks", before.get("hooks"), kept)
            for name in _changed(git_dir, before):
                _put_back(git_dir, name, before.get(name), kept)
            names = some(f".git/{name}" for name in changed)
            context.tell(
                "warning", f"{names} changed while a check ran, and was put back. The change is kept in {kept}"
            )


def _changed(git_dir: Path, before: dict[str, Saved]) -> list[str]:
    now = _read(git_dir)
    return sorted(name for name in before | now if before.get(name) != now.get(name))


def _read(git_dir: Path) -> dict[str, Saved]:
    hooks = [] if (git_dir / "hooks").is_symlink() else entries_of(git_dir / "hooks")
    saved = {}
    for name in (*SETTINGS_FILES, "hooks", *(f"hooks/{entry.name}" for entry in hooks)):
        if os.path.lexists(path := git_dir / name):
            mode = path.lstat().st_mode
            if stat.S_ISLNK(mode):
                saved[name] = Saved(mode, os.readlink(bytes(path)))
            else:
                saved[name] = Saved(mode, path.read_bytes() if stat.S_ISREG(mode) else b"")
    return saved


def _put_back(git_dir: Path, name: str, saved: Saved | None, kept: Path) -> None:
    if os.path.lexists(path := git_dir / name):
        shutil.move(path, kept / name.replace("/", "-"))
    if not saved:
        return
    if stat.S_ISLNK(saved.mode):
        path.symlink_to(os.fsdecode(saved.content))
        return
    if stat.S_ISDIR(saved.mode):
        path.mkdir()
    else:
        path.write_bytes(saved.content)
    path.chmod(stat.S_IMODE(saved.mode))
