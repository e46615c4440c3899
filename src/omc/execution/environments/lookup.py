"""Finds the stored layers that setup commands would make for a commit."""

import time
from collections.abc import Mapping, Sequence

from omc.execution.checkout import Checkout
from omc.execution.context import RunContext
from omc.execution.environments.machine import Machine, digest_of, version_files
from omc.execution.environments.manifests import what_installs_read
from omc.execution.environments.sources import CommitFiles
from omc.execution.environments.store import Layer, LayerStore, shared_store
from omc.toolchains.model import Package, Setup

REMEMBERED_COMMITS = 4


class Layers:
    """The stored layers, as one run sees them. None of them expires while it goes on."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._began = time.time()
        self._base = CommitFiles(context.repository, context.spec.base.commit)
        self._commits: dict[str, CommitFiles] = {}
        self._manifests: dict[tuple[str, str], str] = {}
        self.machine = Machine(context)
        self.store = shared_store(context.spec.place.workspace)

    def own_store(self, checkout: Checkout) -> LayerStore:
        return LayerStore(checkout.own_files / "layers")

    def files_of(self, commit: str) -> CommitFiles:
        if commit == self._base.commit:
            return self._base
        files = self._commits.get(commit) or CommitFiles(self._context.repository, commit, self._base)
        self._commits = dict([*self._commits.items(), (commit, files)][-REMEMBERED_COMMITS:])
        return files

    def key(self, setup: Setup, packages: Sequence[Package], commit: str, earlier: Mapping[Setup, Layer]) -> str:
        """A digest of the command, its inputs, the machine, and the earlier layers on which it may build."""
        files = self.files_of(commit)
        paths = sorted({*setup.inputs, *version_files(setup.cwd)}.intersection(files.blobs))
        inputs = [(path, self._content(setup, files, path)) for path in paths]
        below = [
            layer.id if layer.info.has_files else layer.key
            for other, layer in earlier.items()
            if layer.info.is_build or _is_within(setup.cwd, other.cwd) or _is_within(other.cwd, setup.cwd)
        ]
        machine = self.machine.digest(setup.command, packages, setup.cwd)
        return digest_of(setup.command, setup.cwd, inputs, below, machine)

    def has_folder(self, setup: Setup, commit: str, earlier: Mapping[Setup, Layer]) -> bool:
        """Whether the command's folder is in the commit, or is made by an earlier command."""
        if not setup.cwd:
            return True
        inside = f"{setup.cwd}/"
        is_tracked = any(f"{path}/".startswith(inside) for path in self.files_of(commit).blobs)
        return is_tracked or any(inside.startswith(layer.info.roots) for layer in earlier.values())

    def find(self, key: str, commit: str, checkout: Checkout | None) -> Layer | None:
        """The newest shared layer that fits the commit, and the checkout if one is given."""
        for layer in self.store.with_key(key) if self._context.shares_environments else ():
            works_there = layer.info.is_movable or not checkout or layer.info.built_in == checkout.path.name
            if layer.info.expires > self._began and works_there and self.fits(layer, commit):
                return layer
        return None

    def fits(self, layer: Layer, commit: str) -> bool:
        files, info = self.files_of(commit), layer.info
        return info.sources.are_in(files) and (info.run == self._context.spec.id or info.agents_sources.are_in(files))

    def stored_for(
        self, packages: Sequence[Package], commit: str, checkout: Checkout | None = None
    ) -> dict[Setup, Layer | None]:
        """Each setup command with its shared layer. After one that has none, the later ones have none either."""
        found: dict[Setup, Layer] = {}
        unknown: list[Setup] = []
        for setup in setups_of(packages):
            if unknown:
                unknown.append(setup)
            elif not self.has_folder(setup, commit, found):
                continue
            elif layer := self.find(self.key(setup, packages, commit, found), commit, checkout):
                found[setup] = layer
            else:
                unknown.append(setup)
        return {**found, **dict.fromkeys(unknown)}

    def _content(self, setup: Setup, files: CommitFiles, path: str) -> str:
        cache_key = setup.command, files.blobs[path]
        if cache_key not in self._manifests:
            part = what_installs_read(setup.command, path, lambda: files.text(path))
            self._manifests[cache_key] = files.blobs[path] if part is None else digest_of(part)
        return self._manifests[cache_key]


def setups_of(packages: Sequence[Package]) -> list[Setup]:
    return list(dict.fromkeys(setup for package in packages for setup in package.setup))


def _is_within(folder: str, other: str) -> bool:
    return not other or f"{folder}/".startswith(f"{other}/")
