"""Finds the renames in a change that alter only the case of names. A disk that ignores case needs care with those."""

from collections.abc import Mapping
from dataclasses import dataclass
from unicodedata import normalize

from omc.git.repository import CommitTree, Entry, Git
from omc.git.spelling import folded, ignores_case
from omc.transaction.versions import parents_of


@dataclass(frozen=True)
class CaseRenames:
    files: dict[str, str]
    """The new path of each old one."""
    folders: dict[str, str]

    @classmethod
    def find(cls, git: Git, changed: Mapping[str, tuple[Entry | None, Entry | None]], result: str) -> "CaseRenames":
        """Finds them in a change that leads to the tree `result`. There are none on a disk that heeds case."""
        added = {folded(path): path for path, (old, _) in changed.items() if not old}
        files = {path: added[folded(path)] for path, (_, new) in changed.items() if not new and folded(path) in added}
        if not (files and ignores_case(git.root)):
            return cls({}, {})
        in_use = {parent for path in CommitTree(git, result).files for parent in parents_of(path)}
        folders = {}
        for old_file, new_file in files.items():
            for old, new in zip(parents_of(old_file), parents_of(new_file), strict=True):
                if old.split("/")[-1] != new.split("/")[-1] and old not in in_use:
                    folders[old] = new
        return cls(files, folders)

    def places(self) -> dict[str, str]:
        """Maps each new path to the one that its file has while the folders keep their old names.

        That is the old path if only a folder is renamed. Both then name one file, which must not be deleted.
        """
        places = {}
        for old, new in self.files.items():
            folder, slash, _ = old.rpartition("/")
            place = f"{folder}{slash}{new.rpartition('/')[2]}"
            places[new] = old if normalize("NFC", place) == normalize("NFC", old) else place
        return places

    def folders_under(self, prefix: str) -> dict[str, str]:
        return {prefix + old: prefix + new for old, new in self.folders.items()}
