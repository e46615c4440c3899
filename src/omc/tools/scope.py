"""Where the tools may work, and how far they trust what they find there."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from omc.config.claude_rules import restricted_files
from omc.config.load import Loaded, load
from omc.core.errors import UsageError
from omc.project.place import Place

MAX_LINES = 200


@dataclass(frozen=True)
class Scope:
    place: Place
    cwd: Path
    """Paths are taken from here, and shown from here."""
    is_confined: bool = False
    """The agent is a worker in a sandbox, which this process is outside of. Nothing that it can write may be run."""

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Scope":
        """A worker is told its root, since its agent could change what git says."""
        pinned = os.environ.get("OMC_TOOLS_ROOT")
        root, cwd = Path(pinned or settings["workspace"]).resolve(), Path(pinned or settings["cwd"]).resolve()
        place = Place(Path(settings["project"]), root, "", settings["hasGit"])
        return cls(place, cwd, os.environ.get("OMC_LEVEL", "full") != "full")

    @property
    def root(self) -> Path:
        return self.place.workspace

    @cached_property
    def loaded(self) -> Loaded:
        return load(self.place)

    @property
    def may_run_project_code(self) -> bool:
        return not self.is_confined and self.loaded.trusted

    @cached_property
    def is_unreadable(self) -> Callable[[Path], bool]:
        """By Claude Code's rules for files, which it does not apply to MCP tools itself."""
        return restricted_files("Read", self.root, [self.place.project, self.root])

    @cached_property
    def is_uneditable(self) -> Callable[[Path], bool]:
        return restricted_files("Edit", self.root, [self.place.project, self.root])

    def inside(self, name: str | Path) -> Path:
        if "\0" in str(name):
            raise UsageError("A path cannot hold a NUL character.")
        path = Path(os.path.realpath(self.cwd / name))
        if not path.is_relative_to(self.root):
            raise UsageError(f"{name} is outside the project, {self.root}.")
        return path

    def shown(self, path: Path) -> str:
        return os.path.relpath(path, self.cwd) if path.is_relative_to(self.root) else str(path)

    def program(self, name: str, own_folders: Sequence[Path] = ()) -> str | None:
        """From those folders, from PATH, or from beside omc."""
        usual = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
        if self.is_confined:
            usual = [folder for folder in usual if not Path(folder).resolve().is_relative_to(self.root)]
        folders = [*map(str, own_folders), *usual, os.path.dirname(sys.executable)]
        return shutil.which(self.root / name if "/" in name else name, path=os.pathsep.join(folders))


def listing(lines: Sequence[str], if_none: str = "") -> str:
    cut = [f"[cut: {len(lines) - MAX_LINES:,} more]"] * (len(lines) > MAX_LINES)
    return "\n".join([*lines[:MAX_LINES], *cut]) or if_none
