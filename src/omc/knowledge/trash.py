"""Removed notes, skills and conversations are moved to the state folder, from where they can be restored."""

import hashlib
import json
import os
import secrets
import shutil
import time
from collections.abc import Sequence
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


def contents(kind: str) -> list[dict[str, Any]]:
    """What is in the trash of this kind, newest first."""
    batches = (json.loads(file.read_bytes()) for file in state_dir().glob("trash/*/about.json"))
    return sorted((batch for batch in batches if batch["kind"] == kind), key=lambda batch: -batch["time"])


def restore(kind: str, batch_id: str | None = None) -> dict[str, Any]:
    """Puts back what one `discard` removed, by default the latest. It overwrites nothing.

    The files that replaced them are deleted, unless they have been edited since.
    """
    if not (batch := next((each for each in contents(kind) if batch_id in (None, each["id"])), None)):
        hint = f" under {one_line(batch_id, 40)}. `restore --list` gives the ids" if batch_id else ""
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


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
