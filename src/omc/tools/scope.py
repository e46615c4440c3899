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
    """The project that one tool call works in."""

    place: Place
    cwd: Path
    """The folder that relative paths start from, in arguments and in answers."""
    is_confined: bool = False
    """Whether the agent is in a sandbox that this process is outside of. Then nothing that it can write may be run."""

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "Scope":
        """Builds the scope from precompiled settings.

        A worker's root comes from omc, as its agent could mislead git.
        """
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
        """A test for paths that Claude Code's Read rules deny. It does not apply them to MCP tools itself."""
        return restricted_files("Read", self.root, [self.place.project, self.root])

    @cached_property
    def is_uneditable(self) -> Callable[[Path], bool]:
        return restricted_files("Edit", self.root, [self.place.project, self.root])

    def inside(self, name: str | Path) -> Path:
        """Resolves a path, links included, and raises UsageError if it leads out of the project."""
        if "\0" in str(name):
            raise UsageError("A path cannot hold a NUL character.")
        path = Path(os.path.realpath(self.cwd / name))
        if not path.is_relative_to(self.root):
            raise UsageError(f"{name} is outside the project, {self.root}.")
        return path

    def shown(self, path: Path) -> str:
        """Formats a path for an answer."""
        return os.path.relpath(path, self.cwd) if path.is_relative_to(self.root) else str(path)

    def program(self, name: str, own_folders: Sequence[Path] = ()) -> str | None:
        """Finds a program in `own_folders`, on PATH, or beside omc."""
        usual = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
        if self.is_confined:
            usual = [folder for folder in usual if not Path(folder).resolve().is_relative_to(self.root)]
        folders = [*map(str, own_folders), *usual, os.path.dirname(sys.executable)]
        return shutil.which(self.root / name if "/" in name else name, path=os.pathsep.join(folders))


def listing(lines: Sequence[str], if_none: str = "") -> str:
    """Joins the lines of an answer, and says how many were left out if there are too many."""
    shown = list(lines[:MAX_LINES])
    if len(lines) > MAX_LINES:
        shown.append(f"[cut: {len(lines) - MAX_LINES:,} more]")
    return "\n".join(shown) or if_none
