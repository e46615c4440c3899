"""The home and temporary folders that a sandboxed command gets in place of the user's.

An earlier command could write them, so nothing here follows a link that it finds in them.
"""

import hashlib
import os
import shutil
import stat
from pathlib import Path

from omc.core import lifeline
from omc.core.files import write_atomically
from omc.sandbox.home import entries_of, is_within
from omc.sandbox.needs import SandboxNeeds
from omc.sandbox.policy import Access, Policy

TMPDIR_NAME = "omc"
"""$TMPDIR is a folder in /tmp, since /tmp itself also shows, read-only, any of the user's folders that lie there."""


def make_temporary_folder(private: Path) -> Path:
    """Creates the private folder and the temporary folder in it, and returns the latter."""
    private.mkdir(mode=0o700, parents=True, exist_ok=True)
    _make_folders(private, Path("tmp", TMPDIR_NAME))
    return private / "tmp" / TMPDIR_NAME


def prepare(policy: Policy, needs: SandboxNeeds, mounts_folders: bool) -> None:
    """Creates the private folders, and puts the policy's links and copies into the private home."""
    make_temporary_folder(policy.private)
    for folder in ("home/.cache", "home/.config"):
        _make_folders(policy.private, Path(folder))
    _remove_credentials(policy, needs)
    links = policy.links
    if "." in links:  # the settings open the whole home folder
        links = {entry.name: Path(entry.path) for entry in entries_of(policy.home)}
    linked: tuple[str, ...] = ()
    for name, target in sorted((Path(name), target) for name, target in links.items()):
        is_mounted = mounts_folders and target == policy.home / name
        if not is_mounted and not f"{name}/".startswith(linked):
            _cleared(policy.private_home, name).symlink_to(target)
            linked += (f"{name}/",)
    for file, text in policy.copies.items():
        if not f"{file}/".startswith(linked):
            copy = _cleared(policy.private_home, Path(file))
            copy.touch(mode=0o600)  # some programs refuse logins that others could read
            copy.write_text(text, encoding="utf-8")
    if mounts_folders:
        _clear_mount_points(policy)
        for text in policy.cleaned.values():
            if not (copy := cleaned_copy(text)).exists():
                write_atomically(copy, text)


def cleaned_copy(text: str) -> Path:
    """Where a text of `Policy.cleaned` is kept. It is named after the text, since commands start side by side."""
    return lifeline.scratch() / f"cleaned-{hashlib.sha256(text.encode()).hexdigest()[:16]}"


def replaced_folders(policy: Policy) -> dict[Path, Path]:
    """For a backend that mounts: each of the user's folders, and the private folder that takes its place."""
    folders = {path: policy.private_temporary for path, access in policy.rules.items() if access is Access.TEMPORARY}
    return folders | ({policy.home: policy.private_home} if policy.rules.get(policy.home) is Access.HIDDEN else {})


def remove(path: Path) -> None:
    """Deletes a file, link or folder, even where a tool has taken away the right to write, as Go does."""
    if os.path.islink(path) or not os.path.isdir(path):
        path.unlink(missing_ok=True)
        return
    path.chmod(stat.S_IRWXU)
    for parent, folders, _ in os.walk(path):
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink():
                folder.chmod(stat.S_IRWXU)
    shutil.rmtree(path)


def _remove_credentials(policy: Policy, needs: SandboxNeeds) -> None:
    """Removes the registry files that an earlier setup command was given."""
    home = policy.private_home
    tools_homes = tuple(f"{needs.moved_by[variable]}/" for variable in needs.home_variables)
    for name in needs.registry_files:
        if not os.path.lexists(f"{home}/{name}"):
            continue
        path = home / name
        if os.path.realpath(path.parent) != str(path.parent):
            continue
        is_left_by_a_mount = path.is_file() and not path.stat().st_size
        may_be_a_copy = name in needs.credential_files or name.startswith(tools_homes)
        if path.is_symlink() or is_left_by_a_mount or may_be_a_copy:
            remove(path)


def _clear_mount_points(policy: Policy) -> None:
    """Replaces any link at a mount point, since a mount on a link would land wherever the link points."""
    for replaced, private in replaced_folders(policy).items():
        for path in policy.rules:
            if path != replaced and is_within(path, replaced) and _is_mounted_in(policy, path, replaced):
                name = path.relative_to(replaced)
                if path.is_dir():
                    _make_folders(private, name)
                else:
                    _cleared(private, name)


def _is_mounted_in(policy: Policy, path: Path, replaced: Path) -> bool:
    """Whether the path's mount point lies in the private folder itself, and not in a folder mounted there."""
    if policy.is_visible(path.parent):
        return False
    return policy.rules[path] is not Access.HIDDEN or policy.rules[replaced] is Access.TEMPORARY


def _cleared(root: Path, name: Path) -> Path:
    """Makes real folders above `root / name`, removes whatever is at it, and returns it."""
    _make_folders(root, name.parent)
    remove(root / name)
    return root / name


def _make_folders(root: Path, name: Path) -> None:
    """Like `mkdir -p`, but replaces each link or file on the way with a real folder."""
    folder = str(root)
    for part in name.parts:
        folder += f"/{part}"
        if os.path.islink(folder) or not os.path.isdir(folder):
            Path(folder).unlink(missing_ok=True)
            os.mkdir(folder)
