"""Finds the members of a monorepo that a change affects: those that it touches, and all that depend on them."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass

from omc.toolchains.folder import Folder

# A name that stands for a folder whose checks are wanted, though nothing in it has changed.
ANY_FILE = "_"
_NOT_BUILT = re.compile(r"(docs?|\.github|\.gitlab|\.changeset|\.vscode|\.omc)/|.*\.(md|rst)$|LICEN[CS]E|\.gitignore$")

Search = Callable[[str], Iterable[tuple[str, str]]]
"""Takes a POSIX extended regular expression, and gives the path and the text of each match in a commit."""


@dataclass(frozen=True)
class Workspace:
    """Packages that are installed or built together."""

    root: Folder
    dependencies: Mapping[str, Set[str]]
    """For the folder of each member, the folders of the members that it uses. The root may be among the keys."""
    shares_root_files: bool = True
    """Whether a file that is in no member, such as a lock file, can affect them all."""

    def needed_by(self, member: str) -> list[str]:
        """The members that this one uses, directly or not, each after those that it uses itself."""
        needed = _reachable([member], lambda path: self.dependencies.get(path, ())) - {member}
        return sorted(needed, key=lambda path: (self.depth(path), path))

    def depth(self, member: str) -> int:
        """A number that is greater than that of any member which it uses, unless they use each other."""
        return len(_reachable([member], lambda path: self.dependencies.get(path, ()))) - 1

    def affected_by(self, changed: Iterable[str]) -> set[str]:
        """The folders of the members to check after a change to these files."""
        members = self.dependencies.keys() - ({self.root.path} if self.shares_root_files else set())
        touched = set()
        for path in changed:
            above = Folder(self.root.commit, posixpath.dirname(path)).with_parents
            if inside := [folder.path for folder in above if folder.path in members]:
                touched.add(inside[0])
            elif self.shares_root_files and self.root in above and not is_document(self.root.relative(path)):
                return set(self.dependencies)
        return _reachable(touched, lambda path: [user for user, used in self.dependencies.items() if path in used])


def is_document(path: str) -> bool:
    """Whether a file outside of every member is one that no build or test is expected to read."""
    return bool(_NOT_BUILT.match(path))


def affected_members(top: Folder, touched: Iterable[str], find: Callable[[Folder], Iterable[Workspace]]) -> list[str]:
    """The members that the touched files affect, in all workspaces that `find` gives for the folders above them."""
    changed = [path for path in touched if posixpath.basename(path) != ANY_FILE]
    parents = {posixpath.dirname(path) for path in changed}
    folders = {above for parent in parents for above in Folder(top.commit, parent).with_parents}
    return sorted({member for folder in folders for each in find(folder) for member in each.affected_by(changed)})


def by_names(names: Mapping[str, str], uses: Mapping[str, Iterable[str]]) -> dict[str, set[str]]:
    """`Workspace.dependencies`, from each member's name and the names of all the packages that it uses."""
    folders = {name: folder for folder, name in names.items()}
    return {folder: {folders[name] for name in uses[folder] if name in folders} for folder in names}


def _reachable(start: Iterable[str], next_to: Callable[[str], Iterable[str]]) -> set[str]:
    pending = list(start)
    found = set(pending)
    while pending:
        new = set(next_to(pending.pop())) - found
        found |= new
        pending += new
    return found
