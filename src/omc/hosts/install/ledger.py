"""Makes and records an installer's changes, so that uninstalling takes back exactly those."""

import hashlib
import json
import os
import shutil
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from omc.config import jsonc
from omc.config.jsonc import value_at
from omc.core.errors import UsageError
from omc.core.files import is_read_only, write_atomically
from omc.core.paths import state_dir
from omc.hosts.install import toml_table
from omc.hosts.install.host_settings import parsed, read_settings, read_strict_settings

OWNED_MARK = ".made-by-omc"


class KeyEdit(BaseModel):
    """A change to one key of a JSON file."""

    path: list[str]
    before: Any = None
    ours: Any = None
    """The value that omc set. Here and in `before`, None means that the key is absent."""
    is_item: bool = False
    """`ours` is one item of the list at that path."""
    made_from: int
    """How many of the path's keys were there before."""


class FileEdit(BaseModel):
    """omc's changes to one file. `original` is its text without them, or None if omc created it."""

    original: str | None
    written: str = ""
    keys: list[KeyEdit] = []
    table: list[str] = []
    """The path of omc's table in a TOML file."""


class Ledger(BaseModel):
    """The changes of one install, saved in omc's state folder. Later releases read these field names."""

    host: str
    project: Path | None
    home: Path
    """The host's own folder."""
    made_folders: list[Path] = []
    own_folders: list[Path] = []
    files: dict[Path, FileEdit] = {}
    by_hand: dict[Path, list[str]] = Field(default={}, exclude=True)
    """The changes that were not made since their file is read-only, as instructions for the user."""
    only_looks: bool = Field(default=False, exclude=True)
    """If set, changes to files are neither made nor saved, and only `by_hand` is filled in."""

    @classmethod
    def of(cls, host: str, project: Path | None, home: Path) -> "Ledger":
        ledger = cls(host=host, project=project, home=home)
        return cls.model_validate_json(ledger._file.read_bytes()) if ledger._file.exists() else ledger

    def own_folder(self, folder: Path, contents: Mapping[str, str]) -> None:
        """Makes a folder that belongs to omc hold exactly these files."""
        if folder.exists() and not is_ours(folder) and any(folder.iterdir()):
            raise UsageError(f"{folder} is in the way, and omc did not make it. Move it, and run `omc setup` again.")
        self.own_folders = list(dict.fromkeys([*self.own_folders, folder]))
        self._make_folder(folder.parent)
        present = contents_of(folder)
        for name, text in {OWNED_MARK: "", **contents}.items():
            if present.pop(name, None) != text:
                write_atomically(folder / name, text)
        for name in present:
            (folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                os.removedirs((folder / name).parent)

    def keep_only(self, folders: Container[Path]) -> None:
        """Deletes omc's own folders other than these."""
        for folder in filter(is_ours, self.own_folders):
            if folder not in folders:
                shutil.rmtree(folder)

    def own_file(self, file: Path, text: str) -> None:
        """Writes a file that belongs to omc, in a folder that does not."""
        if file.exists() and file not in self.files and "omc setup" not in file.read_text(errors="replace")[:200]:
            raise UsageError(f"{file} is in the way, and omc did not make it. Move it, and run `omc setup` again.")
        self.files[file] = FileEdit(original=None)
        self._write(file, text)

    def set_key(self, file: Path, path: Sequence[str], value: object) -> None:
        """Sets a key in a JSON file, or removes it for None. The rest of the file stays as it is, to the byte."""
        if value_at(read_settings(file), path) == value:
            return
        if is_read_only(file):
            key = ".".join(path)
            self.leave_to_user(file, f"Remove {key}" if value is None else f"Set {key} to {json.dumps(value)}")
        else:
            self._edit_key(file, path, value, is_item=False)

    def set_item(self, file: Path, path: Sequence[str], item: object) -> None:
        """Sets omc's one item in a JSON list that may also hold the user's own."""
        if item in (value_at(read_strict_settings(file), path) or ()):
            return
        if is_read_only(file):
            self.leave_to_user(file, f"Add to the list {'.'.join(path)}: {json.dumps(item)}")
        else:
            self._edit_key(file, path, item, is_item=True)

    def set_table(self, file: Path, path: Sequence[str], values: Mapping[str, object], **defaults: object) -> None:
        """Sets values in omc's table in a TOML file. Keys that the user or the host has added to it stay."""
        if is_read_only(file):
            present = toml_table.read(file.read_bytes().decode(), path, file)
            if (wanted := {**defaults, **present, **values}) != present:
                self.leave_to_user(file, f"Set this table:{toml_table.with_table('', path, wanted, file).rstrip()}")
            return
        text, edit = self._open_edit(file)
        present = toml_table.read(text, path, file)
        if present and not (edit.table or toml_table.is_marked(text)):
            raise UsageError(f"{file} was left alone, since it has a [{'.'.join(path)}] that omc did not write.")
        edit.table, wanted = list(path), {**defaults, **present, **values}
        self._write(file, text if wanted == present else toml_table.with_table(text, path, wanted, file))

    def leave_to_user(self, file: Path, instruction: str) -> None:
        self.by_hand.setdefault(file, []).append(instruction)

    def left_to_user(self) -> list[str]:
        """For each read-only file that needs a change, a paragraph that tells the user what to change."""
        return [
            "\n".join([f"{file} is read-only, so omc left it alone. Wherever you manage that file:", *instructions])
            for file, instructions in self.by_hand.items()
        ]

    def is_in_effect(self) -> bool:
        """Whether the files that omc edited still exist, and still hold its tables and list items."""

        def holds(file: Path, edit: FileEdit) -> bool:
            text = file.read_text(errors="replace") if file.exists() else ""
            items = [key for key in edit.keys if key.is_item]
            return (
                bool(text)
                and (not edit.table or bool(toml_table.read(text, edit.table, file)))
                and all(k.ours in (value_at(parsed(text, file), k.path) or ()) for k in items)
            )

        return all(holds(file, edit) for file, edit in self.files.items() if not is_read_only(file))

    def _open_edit(self, file: Path) -> tuple[str, FileEdit]:
        """The file's text and its record. If the user has edited it since, their edits become part of `original`."""
        text = file.read_bytes().decode() if file.exists() else None
        edit = self.files.setdefault(file, FileEdit(original=text))
        if edit.written and text != edit.written:
            edit.original = text and _undone(file, text, edit)
        return text or "", edit

    def _edit_key(self, file: Path, path: Sequence[str], ours: object, is_item: bool) -> None:
        text, edit = self._open_edit(file)
        original = parsed(edit.original or "", file)
        before, depth = value_at(original, path), _keys_present(original, path)
        earlier = [key.ours for key in edit.keys if key.path == list(path)]
        value = ours
        if is_item:
            value = [*(item for item in value_at(parsed(text, file), path) or () if item not in earlier), ours]
        others = [key for key in edit.keys if key.path != list(path)]
        edit.keys = [*others, KeyEdit(path=list(path), before=before, ours=ours, is_item=is_item, made_from=depth)]
        self._write(file, jsonc.without(text, path) if value is None else jsonc.with_value(text, path, value))

    def _write(self, file: Path, text: str) -> None:
        if self.only_looks:
            return
        self.files[file].written = text
        self._make_folder(file.parent)
        write_atomically(file, text)

    def undo(self, *own_folders: Path) -> None:
        """Takes back every change to a file, deletes the given folders if they are omc's, and then the ledger."""
        for file, edit in self.files.items():
            if file.exists():
                text = file.read_bytes().decode()
                restored = edit.original if text == edit.written else _undone(file, text, edit)
                if restored != text and is_read_only(file):
                    self.leave_to_user(file, "Remove the entries that name oh-my-crew")
                elif restored is None:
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

    def _make_folder(self, folder: Path) -> None:
        self.made_folders += [each for each in reversed([folder, *folder.parents]) if not each.exists()]
        self._save()
        folder.mkdir(parents=True, exist_ok=True)

    def _save(self) -> None:
        write_atomically(self._file, self.model_dump_json())


def recorded_installs() -> list[tuple[str, Path | None, Path]]:
    """The host, project and host folder of each install that has a ledger and whose project still exists."""
    ledgers = [Ledger.model_validate_json(file.read_bytes()) for file in sorted(_folder().glob("*.json"))]
    return [
        (ledger.host, ledger.project, ledger.home)
        for ledger in ledgers
        if not ledger.project or ledger.project.is_dir()
    ]


def is_ours(folder: Path) -> bool:
    return (folder / OWNED_MARK).exists()


def contents_of(folder: Path) -> dict[str, str]:
    files = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_text(encoding="utf-8", errors="replace") for file in files}


def _keys_present(settings: Any, path: Sequence[str]) -> int:
    for depth, key in enumerate(path):
        if not (isinstance(settings, dict) and key in settings):
            return depth
        settings = settings[key]
    return len(path)


def _undone(file: Path, text: str, edit: FileEdit) -> str:
    """The text without omc's changes. A key that the user has changed since is theirs, and stays."""
    for key in reversed(edit.keys):
        present = value_at(parsed(text, file), key.path)
        if key.is_item and isinstance(present, list) and key.ours in present:
            restored = [item for item in present if item != key.ours] or (None if key.before is None else [])
        elif present == key.ours:
            restored = key.before
        else:
            continue
        text = jsonc.without(text, key.path) if restored is None else jsonc.with_value(text, key.path, restored)
        for depth in range(len(key.path) - 1, key.made_from, -1):
            if value_at(parsed(text, file), key.path[:depth]) == {}:
                text = jsonc.without(text, key.path[:depth])
    return toml_table.without(text, edit.table) if edit.table else text


def _folder() -> Path:
    return state_dir() / "installs"
