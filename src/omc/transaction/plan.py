"""The list of changes that one transaction makes."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from omc.transaction.versions import Version, is_folder, name_on_disk, parents_of


@dataclass(frozen=True)
class Edit:
    """The change to one path. None stands for no file."""

    before: Version | None
    after: Version | None


@dataclass(frozen=True)
class GitCommand:
    """A git command that is run once the files are in place, and perhaps again after a crash."""

    repository: str
    """Where to run it, relative to the root: empty, or the folder of a submodule."""
    arguments: tuple[str, ...]
    names: tuple[str, ...] = ()
    """Paths for its standard input."""


@dataclass
class Plan:
    edits: dict[str, Edit] = field(default_factory=dict)
    commands: list[GitCommand] = field(default_factory=list)
    folders: dict[str, int] = field(default_factory=dict)
    """Folders that stay even if they become empty, each with the mode that it gets if it has to be made."""
    folder_renames: dict[str, str] = field(default_factory=dict)
    """On a disk that ignores case: folders whose name changes only in case once the files are in place."""

    def obstacles(self, root: Path) -> list[str]:
        """Returns the new files that are blocked by something that the plan does not remove."""
        removed = {path for path, edit in self.edits.items() if not edit.after}
        added = (path for path, edit in self.edits.items() if not edit.before)
        return [path for path in added if not removed.issuperset(_in_the_way(root, path))]


def _in_the_way(root: Path, path: str) -> Iterator[str]:
    for step in (*parents_of(path), path):
        if not is_folder(root / step):
            if os.path.lexists(root / step):
                yield name_on_disk(root, step)
            return
    yield from (str(inner.relative_to(root)) for inner in (root / path).rglob("*") if not is_folder(inner))
