"""Keeps layers on disk. A layer appears by one rename when it is whole, and never changes afterwards."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from omc.core.paths import state_dir
from omc.core.record import Record
from omc.execution.checkout import project_key, remove_folder
from omc.execution.environments.sources import Sources
from omc.sandbox import private_folders

DRAFT_PREFIX = "draft-"


class LayerInfo(Record):
    """What decides where a layer may be used."""

    built_in: str
    """The name of the checkout, which is part of every absolute path that the layer holds."""
    run: str
    expires: float
    size: int = 0
    has_files: bool = False
    roots: tuple[str, ...] = ()
    """The layer's topmost files and folders in the checkout."""
    is_movable: bool = True
    """False if a binary file holds the checkout's path, so that it works only there."""
    is_build: bool = False
    """Whether it holds something that was made from the project's own source."""
    repeats: bool = False
    """The command acts outside its checkout, or for that checkout alone. The layer is empty and only says so."""
    sources: Sources = Sources()
    """The tracked files on which it depends, besides the command's inputs."""
    agents_sources: Sources = Sources()
    """Further files that the command read, as an agent had changed them. They count only in other runs."""


class LayerFiles(Record):
    """What one setup command added to the layers before it, changed and removed."""

    folders: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    with_own_path: tuple[str, ...] = ()
    """Those of the files whose text holds the checkout's name."""
    removed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Layer:
    folder: Path
    info: LayerInfo
    is_own: bool = False
    """Whether it belongs to one checkout in one run."""

    @property
    def key(self) -> str:
        return self.id.partition("-")[0]

    @property
    def id(self) -> str:
        return self.folder.name

    @cached_property
    def content(self) -> LayerFiles:
        return LayerFiles.from_json((self.folder / "files.json").read_bytes())

    def mark_used(self) -> None:
        with suppress(OSError):
            os.utime(self.folder)


@dataclass(frozen=True)
class LayerStore:
    folder: Path

    def with_key(self, key: str) -> list[Layer]:
        """The layers that were built for a key, newest first."""
        return sorted(self._layers(f"{key}-*"), key=lambda layer: layer.info.expires, reverse=True)

    def all(self) -> list[Layer]:
        return list(self._layers("*"))

    def new_draft(self) -> Path:
        draft = self.folder / f"{DRAFT_PREFIX}{uuid.uuid4().hex}"
        draft.mkdir(mode=0o700, parents=True)
        return draft

    def publish(self, draft: Path, key: str, info: LayerInfo, content: LayerFiles) -> Layer:
        (draft / "files.json").write_text(content.to_json(), "utf-8")
        (draft / "layer.json").write_text(info.to_json(), "utf-8")
        return Layer(draft.rename(self.folder / f"{key}-{uuid.uuid4().hex[:12]}"), info)

    def _layers(self, pattern: str) -> Iterator[Layer]:
        for folder in self.folder.glob(pattern):
            if not folder.name.startswith(DRAFT_PREFIX):
                with suppress(OSError, ValueError):
                    yield Layer(folder, LayerInfo.from_json((folder / "layer.json").read_bytes()))


def discard(layer: Layer) -> None:
    """Removes a layer in such a way that nobody finds a part of it."""
    with suppress(OSError):  # another run is removing it too
        remove_folder(layer.folder.rename(layer.folder.with_name(f"{DRAFT_PREFIX}{uuid.uuid4().hex}")))


def remove_strays(store: LayerStore, older_than: float) -> None:
    """Removes lock files, and what a killed run left half made, if they are older than so many seconds."""
    for path in (*store.folder.glob(f"{DRAFT_PREFIX}*"), *store.folder.glob("*.lock")):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime >= older_than:
                private_folders.remove(path)


def environments_dir() -> Path:
    return state_dir() / "environments"


def shared_store(workspace: Path) -> LayerStore:
    return LayerStore(environments_dir() / project_key(workspace))
