"""Hands the installed packages of an author's checkout that is being removed to the next, which saves a copy.

They are not trusted. Whoever takes them compares each file with its stamp from when omc copied it.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress

from omc.execution.checkout import Checkout, remove_folder
from omc.execution.environments.files import STAMPS_FILE, Stamps
from omc.execution.environments.store import Layer
from omc.execution.warm_checkouts import lease_checkout
from omc.git.repository import Git
from omc.toolchains.build_folders import holds_dependencies


def leave_packages(repository: Git, checkout: Checkout) -> None:
    """Moves them out of a checkout that is about to be removed."""
    stamps = checkout.own_files / STAMPS_FILE
    if not (checkout.was_ready and stamps.is_file() and repository.root.is_dir()):
        return
    lease = lease_checkout(repository, "packages")
    spare = lease.checkout
    try:
        with suppress(OSError):
            remove_folder(spare.own_files)
            remove_folder(spare.path)
            _move(set(checkout.state.kept) - set(checkout.state.included), checkout, spare)
            spare.own_files.mkdir(parents=True)
            stamps.rename(spare.own_files / STAMPS_FILE)
    finally:
        lease.release()


def take_packages(repository: Git, checkout: Checkout, layers: Sequence[Layer]) -> dict[str, Stamps]:
    """Moves those that are of these layers into the checkout. Gives their files' stamps, by the layer's id."""
    if not any(holds_dependencies(root) for layer in layers for root in layer.info.roots):
        return {}
    lease = lease_checkout(repository, "packages")
    spare = lease.checkout
    known: dict[str, Stamps] = {}
    try:
        with suppress(OSError, ValueError):
            stamps = spare.own_files / STAMPS_FILE
            known = json.loads(stamps.read_bytes())
            stamps.unlink()
            _move((root for layer in layers if layer.id in known for root in layer.info.roots), spare, checkout)
    finally:
        lease.release()
    return known


def _move(roots: Iterable[str], source: Checkout, target: Checkout) -> None:
    for root in filter(holds_dependencies, roots):
        folder = source.path / root
        if source.is_inside(root) and target.is_inside(root) and folder.is_dir() and not folder.is_symlink():
            (target.path / root).parent.mkdir(parents=True, exist_ok=True)
            folder.rename(target.path / root)
