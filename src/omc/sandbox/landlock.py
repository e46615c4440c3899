"""The backend that needs nothing installed: Landlock, which Linux has had since 5.13.

Landlock can only allow, and what it allows on a folder holds for all below. So a readable folder with something hidden
in it is allowed entry by entry, and nothing inside a writable folder can be protected.
"""

import glob
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from omc.sandbox import launcher
from omc.sandbox.home import entries_of, is_within
from omc.sandbox.policy import Access, Policy

READ = launcher.EXECUTE | launcher.READ_FILE | launcher.CONNECT_TO_SOCKET
WRITE = launcher.known_rights(max(launcher.RIGHTS_SINCE)) & ~launcher.MAKE_DEVICE
DEVICES = ("null", "zero", "full", "random", "urandom", "tty", "ptmx", "pts", "shm", "mqueue")
ACCELERATORS = ("dri", "kfd", "kvm", "dxg", "nvidia*")
# By its real path, since a check in the user's checkout may be able to write the venv that omc runs from.
PLAIN_PYTHON = (os.path.realpath(sys.executable), "-I", "-S")
LAUNCH = (*PLAIN_PYTHON, launcher.__file__)


def command(policy: Policy, argv: Sequence[str], version: int | None = None) -> list[str]:
    """The command line that runs `argv` through the launcher. `version` overrides the kernel's Landlock version."""
    version = version or launcher.landlock_version()
    scopes = launcher.SIGNALS if policy.isolates_processes and version >= launcher.SCOPES_SINCE else 0
    rules = [f"{rights}:{path}" for rights, path in _rules(policy)]
    return [*LAUNCH, str(launcher.known_rights(version)), str(scopes), *rules, "--", *argv]


def devices(names: Sequence[str]) -> list[str]:
    return [path for name in names for path in glob.glob(f"/dev/{name}")]


def _rules(policy: Policy) -> Iterator[tuple[int, Path]]:
    """The rights to allow, each with its path."""
    # Many tools list the folders above the one that they work in.
    yield launcher.LIST_FOLDER, Path("/")
    yield from ((WRITE, Path(os.path.realpath(path))) for path in devices((*DEVICES, *ACCELERATORS)))
    if os.getuid():  # for a browser's own sandbox. Root could change the kernel's settings there.
        yield launcher.WRITE_FILE | launcher.TRUNCATE, Path("/proc")
    unreadable = [path for path, access in policy.rules.items() if access in (Access.HIDDEN, Access.TEMPORARY)]
    unreadable.append(Path("/dev"))
    for path, access in policy.rules.items():
        if access is Access.WRITE:
            yield WRITE, path
        elif access is Access.READ:
            yield from ((READ, part) for part in _all_but(path, unreadable))
        elif access is Access.TEMPORARY and can_share(policy, path):
            yield WRITE & ~launcher.CONNECT_TO_SOCKET, path


def can_share(policy: Policy, temporary: Path) -> bool:
    """Whether the machine's own /tmp can be opened: not if the project, a home folder or a program lies in it."""
    inner = (path for path, access in policy.rules.items() if access is not Access.WRITE and path != temporary)
    return not any(is_within(path, temporary) and not path.is_socket() for path in inner)


def _all_but(folder: Path, excluded: Sequence[Path]) -> Iterator[Path]:
    """The fewest paths that cover the folder without covering any of the excluded paths."""
    inside = {path for path in excluded if path != folder and is_within(path, folder)}
    if not inside:
        yield folder
        return
    for entry in entries_of(folder):
        if not entry.is_symlink() and (path := Path(entry.path)) not in inside:
            yield from _all_but(path, list(inside))
