"""Removed notes, skills and conversations are moved to the state folder, from where they can be restored."""

import hashlib
import json
import os
import secrets
import shutil
import time
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from omc.core.errors import OmcError, UsageError
from omc.core.files import write_atomically
from omc.core.paths import state_dir
from omc.core.text import one_line, some


def discard(kind: str, label: str, paths: Sequence[Path], made: Sequence[Path] = ()) -> str:
    """Moves files to the trash, and returns the id that `restore` takes. `made` are the files that replace them."""
    folder = state_dir() / "trash" / secrets.token_hex(4)
    about = {"id": folder.name, "kind": kind, "label": one_line(label), "time": time.time()}
    files = {"paths": list(map(str, paths)), "made": {str(path): _digest(path) for path in made}}
    write_atomically(folder / "about.json", json.dumps(about | files))
    for number, path in enumerate(paths):
        shutil.move(path, folder / str(number))
    return folder.name


def contents(kind: str, folders: Collection[Path] | None = None) -> list[dict[str, Any]]:
    """What is in the trash of this kind, newest first. With `folders`, only what was removed from those."""
    batches = (json.loads(file.read_bytes()) for file in state_dir().glob("trash/*/about.json"))
    wanted = (batch for batch in batches if batch["kind"] == kind and (folders is None or _is_from(batch, folders)))
    return sorted(wanted, key=lambda batch: -batch["time"])


def restore(kind: str, batch_id: str | None = None, folders: Collection[Path] | None = None) -> dict[str, Any]:
    """Puts back what one `discard` removed: by default the latest, of those from `folders`. It overwrites nothing.

    The files that replaced them are deleted, unless they have been edited since.
    """
    candidates = contents(kind, None if batch_id else folders)
    if not (batch := next((each for each in candidates if batch_id in (None, each["id"])), None)):
        hint = " in this project. `restore --list` shows those of others" if contents(kind) else ""
        if batch_id:
            hint = f" under {one_line(batch_id, 40)}. `restore --list` gives the ids"
        raise UsageError(f"There is nothing to restore{hint}.")
    folder = state_dir() / "trash" / batch["id"]
    moves = {folder / str(number): Path(path) for number, path in enumerate(batch["paths"])}
    moves = {kept: path for kept, path in moves.items() if os.path.lexists(kept)}
    if taken := [str(path) for path in moves.values() if os.path.lexists(path)]:
        raise OmcError(f"Nothing was restored, since {some(taken, 3)} is there again. Move that, and try again.")
    for kept, path in moves.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(kept, path)
    for name, digest in batch["made"].items():
        if os.path.isfile(name) and _digest(Path(name)) == digest:
            os.unlink(name)
    shutil.rmtree(folder)
    return batch


def _is_from(batch: dict[str, Any], folders: Collection[Path]) -> bool:
    return any(Path(path).is_relative_to(folder) for path in batch["paths"] for folder in folders)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
