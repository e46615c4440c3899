"""Where a command runs, as a toolchain needs to know it to adjust the command's environment."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from omc.toolchains.model import Package


@dataclass(frozen=True)
class WorkingFolder:
    packages: Sequence[Package]
    """All the packages of the run, whatever their toolchain."""
    cwd: str
    """The command's folder, relative to the checkout."""
    checkout: Path
    workspace: Path
    """The user's own checkout, which may be the same folder as `checkout`."""
    env: Mapping[str, str]
    """The user's environment, before any toolchain has changed it."""

    @property
    def is_in_workspace(self) -> bool:
        return self.checkout == self.workspace

    @property
    def cwd_and_parents(self) -> list[Path]:
        """Relative paths, nearest first."""
        return [Path(self.cwd), *Path(self.cwd).parents]

    def entries_in_checkout(self, variable: str) -> list[str]:
        """The entries of a variable such as PATH, with those in the workspace pointed at the checkout instead."""
        return [self._in_checkout(entry) for entry in split_paths(self.env.get(variable, ""))]

    def pointed_at_checkout(self, variable: str) -> dict[str, str]:
        """The change that points such a variable at the checkout. Empty if it is not set, or needs no change."""
        if self.is_in_workspace or variable not in self.env:
            return {}
        return {variable: join_paths(self.entries_in_checkout(variable))}

    def _in_checkout(self, entry: str) -> str:
        if not os.path.isabs(entry) or "site-packages" in entry or Path(entry).is_relative_to(self.checkout):
            return entry
        as_written = (Path(entry), self.workspace)
        without_links = (Path(os.path.realpath(entry)), self.workspace.resolve())
        for path, workspace in (as_written, without_links):
            if path.is_relative_to(workspace):
                return str(self.checkout / path.relative_to(workspace))
        return entry


def split_paths(paths: str) -> list[str]:
    return [entry for entry in paths.split(os.pathsep) if entry]


def join_paths(paths: Iterable[str | Path]) -> str:
    """A value such as PATH's, without repeated entries."""
    return os.pathsep.join(dict.fromkeys(map(str, paths)))
