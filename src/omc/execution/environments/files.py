"""Lists and copies the files of a checkout that git does not track, and those of its sandbox's private folder.

Agents' code has written there, so nothing here follows a link.
"""

import errno
import mmap
import os
import shutil
import stat
import threading
import uuid
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from omc.execution.checkout import Checkout, remove_folder
from omc.toolchains.sandbox_needs import sandbox_needs

IN_CHECKOUT = "checkout/"
IN_PRIVATE = "private/"
IN_HOME = "private/home/"
"""Every name here begins with the area in which the file lies. A layer's folder holds its files under these names."""

Stamps = dict[str, int]
"""For each name, a number that changes whenever the file does. It includes the change time, which cannot be set."""
FOLDER = 0
"""The stamp of every folder."""
STAMPS_FILE = "stamps.json"
"""Among a checkout's own files: for each layer's id, the stamps of what omc put into the checkout."""

_BLOCK = 1 << 16
_LOGS = (f"{IN_HOME}.npm/_logs/", f"{IN_HOME}.npm/_update-notifier")
_CANNOT_CLONE = (errno.EXDEV, errno.EINVAL, errno.ENOSYS, errno.EOPNOTSUPP, errno.EPERM)


@dataclass(frozen=True)
class Listing:
    stamps: Stamps
    """A folder comes before what it holds."""
    roots: list[str]
    """The untracked files and folders of the checkout that lie in tracked folders, as git names them."""


class UntrackedFiles:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._areas = {"checkout": str(checkout.path), "private": str(checkout.private_folder)}
        self._settings = {IN_HOME + name for name in (*sandbox_needs().registry_files, ".gitconfig")}

    def path(self, name: str) -> str:
        area, _, rest = name.partition("/")
        return f"{self._areas[area]}/{rest}"

    def scan(self) -> Listing:
        """Lists them all, but for those that `.worktreeinclude` copied."""
        roots = self._checkout.git.names("ls-files", "-z", "--others", "--directory")
        included = {IN_CHECKOUT + path.removesuffix("/") for path in self._checkout.state.included}
        names = [IN_CHECKOUT + root.removesuffix("/") for root in roots]
        names += [IN_PRIVATE + entry for entry in ("home", "tmp")]
        stamps: Stamps = {}
        for name in names:
            add_stamps(stamps, name, self.path(name), included)
        return Listing(stamps, roots)

    def throw_away_all_but(self, wanted: Container[str]) -> None:
        """Removes whole untracked folders. They are moved away at once, and deleted while the caller goes on."""
        checkout = self._checkout
        trash = checkout.own_files / f"trash-{uuid.uuid4().hex}"
        for number, root in enumerate(checkout.git.names("ls-files", "-z", "--others", "--directory")):
            holds_included = any(path.startswith(root) or root.startswith(path) for path in checkout.state.included)
            if root.endswith("/") and IN_CHECKOUT + root[:-1] not in wanted and not holds_included:
                trash.mkdir(parents=True, exist_ok=True)
                with suppress(OSError):
                    (checkout.path / root).rename(trash / str(number))
        for folder in checkout.own_files.glob("trash-*"):
            threading.Thread(target=_remove_quietly, args=(folder,), name="omc-trash").start()

    def is_worth_keeping(self, name: str) -> bool:
        """False for sockets, registry logins, and what the sandbox puts into the private folder for each command."""
        path = self.path(name)
        about = os.lstat(path)
        is_link = stat.S_ISLNK(about.st_mode)
        if not (is_link or (stat.S_ISREG(about.st_mode) and about.st_mode & stat.S_IRUSR)):
            return False
        if name.startswith(IN_CHECKOUT):
            return True
        if name in self._settings or name.startswith(_LOGS):
            return False
        if is_link:
            target = os.readlink(path)
            return not (os.path.isabs(target) and os.path.exists(target)) or self._checkout.path.name in target
        is_mount_point = not about.st_size and not about.st_mode & stat.S_IWUSR
        return not is_mount_point

    def make_way(self, name: str, real_folders: set[str]) -> bool:
        """Makes the folders above a name. Returns False if a file or a link is in the place of one."""
        parent = name.rpartition("/")[0]
        if parent in real_folders:
            return True
        if parent in self._areas:
            Path(self._areas[parent]).mkdir(mode=0o700, parents=True, exist_ok=True)
        elif not self.make_way(parent, real_folders) or not make_folder(self.path(parent)):
            return False
        real_folders.add(parent)
        return True


def _remove_quietly(folder: Path) -> None:
    with suppress(OSError):
        remove_folder(folder)


def add_stamps(stamps: Stamps, name: str, path: str, left_out: Container[str] = (), is_omcs: bool = True) -> None:
    """Adds the stamps of a file, or of a folder and all in it. A folder of omc's is made writable if it is not."""
    if name in left_out:
        return
    try:
        about = os.lstat(path)
    except FileNotFoundError:
        return
    if stat.S_ISDIR(about.st_mode):
        _add_folder(stamps, name, path, about, left_out, is_omcs)
    else:
        stamps[name] = stamp_of(about)


def _add_folder(
    stamps: Stamps, name: str, path: str, about: os.stat_result, left_out: Container[str], is_omcs: bool
) -> None:
    stamps[name] = FOLDER
    if is_omcs and about.st_mode & stat.S_IRWXU != stat.S_IRWXU:
        os.chmod(path, about.st_mode | stat.S_IRWXU)
    folders = []
    # Through the folder's descriptor, so that the system need not follow the whole path for each file.
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        for entry in os.listdir(descriptor):
            if (inner := f"{name}/{entry}") in left_out:
                continue
            try:
                found = os.lstat(entry, dir_fd=descriptor)
            except FileNotFoundError:
                continue
            if stat.S_ISDIR(found.st_mode):
                folders.append((inner, f"{path}/{entry}", found))
            else:
                stamps[inner] = stamp_of(found)
    finally:
        os.close(descriptor)
    for folder in folders:
        _add_folder(stamps, *folder, left_out, is_omcs)


def stamp_of(about: os.stat_result) -> int:
    return hash((about.st_ino, about.st_ctime_ns, about.st_mtime_ns, about.st_size)) or 1


def make_folder(path: str) -> bool:
    """Returns whether a real folder is there afterwards."""
    try:
        os.mkdir(path)
    except FileExistsError:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    return True


def copy_file(source: str, target: str, replacing: tuple[bytes, bytes] | None = None) -> os.stat_result:
    """Copies a file or a link with its mode and time, and describes the copy. Raises FileExistsError."""
    about = os.lstat(source)
    if stat.S_ISLNK(about.st_mode):
        points_to = os.readlink(os.fsencode(source))
        os.symlink(points_to.replace(*replacing) if replacing else points_to, target)
        return os.lstat(target)
    modified = about.st_mtime_ns
    with open(source, "rb", buffering=0) as old, open(target, "xb", buffering=0) as new:
        if replacing:
            new.write(old.read().replace(*replacing))
            if source.endswith(".py"):
                modified -= 2 * 10**9  # or Python would take the bytecode of the old text
        elif not _clone(old.fileno(), new.fileno(), about.st_size):
            shutil.copyfileobj(old, new)
        os.fchmod(new.fileno(), about.st_mode & 0o777)
        os.utime(new.fileno(), ns=(about.st_atime_ns, modified))
        return os.fstat(new.fileno())


def adopt_if_same(source: str, target: str) -> int | None:
    """If a file has the same content as `source`, makes it like a copy and returns its stamp."""
    with suppress(OSError):
        wanted, found = os.lstat(source), os.lstat(target)
        # Through another hard link, it could be changed while a check runs.
        are_plain = stat.S_ISREG(wanted.st_mode) and stat.S_ISREG(found.st_mode) and found.st_nlink == 1
        if are_plain and wanted.st_size == found.st_size and _have_same_bytes(source, target):
            os.chmod(target, wanted.st_mode & 0o777)
            os.utime(target, ns=(wanted.st_atime_ns, wanted.st_mtime_ns))
            return stamp_of(os.lstat(target))
    return None


def _have_same_bytes(one: str, other: str) -> bool:
    """Unlike `filecmp`, it remembers nothing by size and time, which a command can set."""
    with open(one, "rb") as first, open(other, "rb") as second:
        while (block := first.read(_BLOCK)) == second.read(_BLOCK):
            if len(block) < _BLOCK:
                return True
    return False


def _clone(source: int, target: int, size: int) -> bool:
    """Copies inside the kernel, which shares the blocks where the file system can. Returns False if it cannot."""
    if not hasattr(os, "copy_file_range"):
        return False
    try:
        while size > 0 and (copied := os.copy_file_range(source, target, size)):
            size -= copied
    except OSError as error:
        if error.errno not in _CANNOT_CLONE:
            raise
    return size <= 0


def mentions(path: str, word: bytes) -> bool:
    """Whether a file's content, or a link's target, holds the word."""
    if os.path.islink(path):
        return word in os.readlink(os.fsencode(path))
    with open(path, "rb", buffering=0) as file:
        if len(start := file.read(_BLOCK)) < _BLOCK:
            return word in start
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content.find(word) >= 0


def is_text(path: str) -> bool:
    return os.path.islink(path) or not mentions(path, b"\0")


def remove_if_empty(path: str) -> None:
    with suppress(OSError):
        os.rmdir(path)
