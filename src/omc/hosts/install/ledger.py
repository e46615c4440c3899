"""A record of what an installer changed, so that it can be taken back and nothing else with it."""

import hashlib
import json
import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from omc.base.config import jsonc
from omc.base.errors import UsageError
from omc.base.files import read_user_file, write_atomically
from omc.base.paths import state_dir

OWNED_MARK = ".made-by-omc"


class KeyEdit(BaseModel):
    path: list[str]
    before: Any = None
    ours: Any = None
    """None, here and in `before`, is a key that is not there."""
    made_from: int
    """How many of the path's keys were there before."""


class FileEdit(BaseModel):
    original: str | None
    written: str = ""
    keys: list[KeyEdit] = []


class Ledger(BaseModel):
    host: str
    project: Path | None
    home: Path
    """The host's own folder."""
    made_folders: list[Path] = []
    files: dict[Path, FileEdit] = {}

    @classmethod
    def of(cls, host: str, project: Path | None, home: Path) -> "Ledger":
        ledger = cls(host=host, project=project, home=home)
        return cls.model_validate_json(ledger._file.read_bytes()) if ledger._file.exists() else ledger

    def own_folder(self, folder: Path, contents: Mapping[str, str]) -> None:
        """Makes the folder hold exactly these files. It is omc's alone."""
        if folder.exists() and not is_ours(folder) and any(folder.iterdir()):
            raise UsageError(f"{folder} is in the way, and omc did not make it. Move it, and run `omc setup` again.")
        self._make(folder.parent)
        present = contents_of(folder)
        for name, text in {OWNED_MARK: "", **contents}.items():
            if present.pop(name, None) != text:
                write_atomically(folder / name, text)
        for name in present:
            (folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                os.removedirs((folder / name).parent)

    def set_key(self, file: Path, path: Sequence[str], value: object) -> None:
        """None removes the key. The rest of the file stays as it is, to the byte."""
        text = file.read_bytes().decode() if file.exists() else None
        if _get(read_settings(file), path)[0] == value:
            return
        self._make(file.parent)
        edit = self.files.setdefault(file, FileEdit(original=text))
        if edit.keys and text != edit.written:
            edit.original = text and _undone(file, text, edit.keys)
        before, depth = _get(_parsed(edit.original or "", file), path)
        others = [key for key in edit.keys if key.path != list(path)]
        edit.keys = [*others, KeyEdit(path=list(path), before=before, ours=value, made_from=depth)]
        edit.written = jsonc.without(text or "", path) if value is None else jsonc.with_value(text or "", path, value)
        self._save()
        write_atomically(file, edit.written)

    def undo(self, *own_folders: Path) -> None:
        for file, edit in self.files.items():
            if file.exists():
                text = file.read_bytes().decode()
                restored = edit.original if text == edit.written else _undone(file, text, edit.keys)
                if restored is None:
                    file.resolve().unlink()
                elif restored != text:
                    write_atomically(file, restored)
        for folder in filter(is_ours, own_folders):
            shutil.rmtree(folder)
        for folder in reversed(self.made_folders):
            with suppress(OSError):
                folder.rmdir()
        self.forget()

    def forget(self) -> None:
        self._file.unlink(missing_ok=True)

    @property
    def _file(self) -> Path:
        return _folder() / f"{self.host}-{hashlib.sha256(os.fsencode(self.home)).hexdigest()[:16]}.json"

    def _make(self, folder: Path) -> None:
        self.made_folders += [each for each in reversed([folder, *folder.parents]) if not each.exists()]
        self._save()
        folder.mkdir(parents=True, exist_ok=True)

    def _save(self) -> None:
        write_atomically(self._file, self.model_dump_json())


def recorded_installs() -> list[tuple[str, Path | None]]:
    ledgers = [Ledger.model_validate_json(file.read_bytes()) for file in sorted(_folder().glob("*.json"))]
    return [(ledger.host, ledger.project) for ledger in ledgers if not ledger.project or ledger.project.is_dir()]


def is_ours(folder: Path) -> bool:
    return (folder / OWNED_MARK).exists()


def contents_of(folder: Path) -> dict[str, str]:
    files = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_text(encoding="utf-8", errors="replace") for file in files}


def read_settings(file: Path) -> dict[str, Any]:
    return _parsed(read_user_file(file), file) if file.exists() else {}


def read_strict_settings(file: Path) -> dict[str, Any]:
    """For a host that takes no comments or trailing commas."""
    if file.exists() and (text := read_user_file(file)).strip():
        try:
            json.loads(text)
        except ValueError as error:
            raise UsageError(f"{file} is not valid JSON ({error}). It was left alone; mend it and try again.") from None
    return read_settings(file)


def _parsed(text: str, file: Path) -> dict[str, Any]:
    settings = jsonc.parse(text.removeprefix("\ufeff"), file)
    if not isinstance(settings, dict):
        raise UsageError(f"{file}: the top level should be an object. It was left alone.")
    return settings


def _get(settings: Any, path: Sequence[str]) -> tuple[Any, int]:
    for depth, key in enumerate(path):
        if not (isinstance(settings, dict) and key in settings):
            return None, depth
        settings = settings[key]
    return settings, len(path)


def _undone(file: Path, text: str, keys: Sequence[KeyEdit]) -> str:
    """A key that the user has changed since is theirs, and stays."""
    for key in reversed(keys):
        if _get(_parsed(text, file), key.path)[0] == key.ours:
            text = jsonc.without(text, key.path) if key.before is None else jsonc.with_value(text, key.path, key.before)
            for depth in range(len(key.path) - 1, key.made_from, -1):
                if _get(_parsed(text, file), key.path[:depth])[0] == {}:
                    text = jsonc.without(text, key.path[:depth])
    return text


def _folder() -> Path:
    return state_dir() / "installs"
