"""Names on a disk that takes several spellings for one, as a Mac's does for case and for composed accents."""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from unicodedata import normalize


def folded(name: str) -> str:
    """The form that all spellings of a name share."""
    return normalize("NFC", name).lower()


def ignores_case(folder: Path) -> bool:
    """Whether the disk finds a name in this folder under another case. An empty folder cannot tell."""
    with suppress(OSError):
        names = os.listdir(folder)
        for name in names:
            if name.isascii() and name.swapcase() not in names:
                return os.path.lexists(folder / name.swapcase())
    return False


def renamed_in_case(root: Path, paths: Collection[str]) -> dict[str, str]:
    """Maps each path that the disk now spells in another case to that spelling. Git misses such a rename.

    Where `paths` use both spellings, the disk could only show one, and nothing was renamed.
    """
    in_use = {path.rsplit("/", depth)[0] for path in paths for depth in range(path.count("/") + 1)}

    @cache
    def listing(folder: str) -> dict[str, str]:
        with suppress(OSError):
            return {folded(name): name for name in os.listdir(root / folder)}
        return {}

    @cache
    def on_disk(path: str) -> str:
        folder, slash, name = path.rpartition("/")
        listed = normalize("NFC", listing(folder).get(folded(name), name))
        is_renamed = listed != normalize("NFC", name) and f"{folder}{slash}{listed}" not in in_use
        return f"{folder and on_disk(folder)}{slash}{listed if is_renamed else name}"

    return {path: on_disk(path) for path in paths if on_disk(path) != path and os.path.lexists(root / path)}


def without_other_spellings(root: Path, paths: Iterable[str], tracked: Iterable[str]) -> list[str]:
    """Leaves out each path that is a tracked file under another form of its accents.

    On a Mac, git lists a file that was committed as NFD once more as an untracked one in NFC.
    """
    by_form = {normalize("NFC", path): path for path in tracked if not path.isascii()}

    def is_tracked(path: str) -> bool:
        with suppress(KeyError, OSError):
            return os.path.samestat(os.lstat(root / by_form[normalize("NFC", path)]), os.lstat(root / path))
        return False

    return [path for path in paths if not is_tracked(path)]
