"""Makes a checkout's untracked files those of its layers, and undoes what commands have done to them."""

import json
import os
import posixpath
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from omc.core import debug
from omc.core.files import write_atomically
from omc.core.record import Record
from omc.execution.checkout import Checkout, remove_folder
from omc.execution.environments import caches, files
from omc.execution.environments.files import FOLDER, IN_CHECKOUT, IN_HOME, STAMPS_FILE, Stamps, UntrackedFiles
from omc.execution.environments.store import Layer
from omc.toolchains.build_folders import holds_dependencies

BASELINE = "baseline"
"""The owner of the files that checks left when they ran on the user's own code."""


class LayerGone(Exception):
    """A layer lacks a file, as when it was cleaned away meanwhile."""

    def __init__(self, layer: Layer) -> None:
        self.layer = layer


@dataclass(frozen=True)
class Keep:
    """What a restore leaves besides the layers."""

    build_folders: Sequence[str] = ()
    builds: bool = False
    """The build folders and the private home, as they are."""
    caches: bool = False
    """The tools' caches, as they are."""
    baseline: bool = True
    """Otherwise both go back to how the last baseline left them. False gives only the layers."""

    @property
    def build_prefixes(self) -> tuple[str, ...]:
        names = (f"{IN_CHECKOUT}{folder.removesuffix('/')}/" for folder in self.build_folders)
        return (IN_HOME, *(name for name in names if not holds_dependencies(name)))


class _Saved(Record):
    """What the last baseline left in caches, build folders and the private home. A copy lies beside this record."""

    layers: tuple[str, ...] = ()
    dependency_layers: tuple[str, ...] = ()
    caches: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()


@dataclass
class _Plan:
    """The owner, a layer's id or BASELINE, of each file and folder that should be there."""

    owners: dict[str, str] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)
    with_own_path: set[str] = field(default_factory=set)

    def add(self, owner: str, folders: Sequence[str], names: Sequence[str]) -> None:
        self.owners.update(dict.fromkeys((*folders, *names), owner))
        self.folders.difference_update(names)
        self.folders.update(folders)
        self.with_own_path.difference_update(names)


class Restorer:
    """Knows each file's stamp from when omc put it into the checkout, and so which files have been changed since."""

    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._untracked = UntrackedFiles(checkout)
        self._stamps_file = checkout.own_files / STAMPS_FILE
        self._saved_file = checkout.own_files / "baseline.json"
        self._saved_folder = checkout.own_files / BASELINE
        self._known: dict[str, Stamps] = {}
        with suppress(OSError, ValueError):
            self._known = json.loads(self._stamps_file.read_bytes())

    def note_built(self, layer: Layer, stamps: Stamps) -> None:
        self._remember(self._known | {layer.id: stamps})

    def restore(self, layers: Sequence[Layer], keep: Keep) -> None:
        """Raises LayerGone."""
        plan = _plan_of(layers)
        if not keep.baseline:
            self._untracked.throw_away_all_but(plan.owners)
        stamps = self._untracked.scan().stamps
        if keep.baseline:
            self._add_baseline(plan, layers, stamps)
        has_lost_a_layer = bool(self._known.keys() - {BASELINE, *(layer.id for layer in layers)})
        keeps_caches = keep.caches and not has_lost_a_layer
        builds = keep.build_prefixes if keep.builds and not has_lost_a_layer else ()
        known: dict[str, Stamps] = {layer.id: {} for layer in layers} | {BASELINE: {}}
        folders = {layer.id: layer.folder for layer in layers}
        present, unwanted = set(), []
        for name, stamp in stamps.items():
            owner = plan.owners.get(name, "")
            if owner and stamp == (FOLDER if name in plan.folders else self._known.get(owner, {}).get(name)):
                known[owner][name] = stamp
                present.add(name)
            elif self._is_left_as_it_is(name, owner, builds) or (keeps_caches and self._is_fresh_cache(name, stamp)):
                present.add(name)
            elif owner in folders and (adopted := self._adopt(name, stamp, folders[owner], plan)):
                known[owner][name] = adopted
                present.add(name)
            else:
                unwanted.append((name, stamp))
        self._remove(unwanted, plan)
        missing = [
            name
            for name, owner in plan.owners.items()
            if name not in present and not self._is_left_as_it_is(name, owner, builds)
        ]
        self._copy(missing, plan, layers, known)
        debug.log("setup", f"{self._checkout.path.name}: removed {len(unwanted)} files, and copied {len(missing)}")
        self._remember(known)

    def add(self, layers: Sequence[Layer], of_spare: Mapping[str, Stamps]) -> None:
        """Copies layers into a checkout, and touches nothing outside their folders. Raises LayerGone.

        It has none of those folders, or spare ones from another checkout, whose files had the stamps `of_spare`.
        """
        plan = _plan_of(layers)
        known: dict[str, Stamps] = {layer.id: {} for layer in layers}
        stamps: Stamps = {}
        for root in (root for layer in layers if layer.id in of_spare for root in layer.info.roots):
            name = IN_CHECKOUT + root.removesuffix("/")
            if self._checkout.is_inside(root):
                files.add_stamps(stamps, name, self._untracked.path(name))
        unwanted = []
        for name, stamp in stamps.items():
            owner = plan.owners.get(name, "")
            expected = FOLDER if name in plan.folders else of_spare.get(owner, {}).get(name)
            if owner and stamp == expected and name not in plan.with_own_path:
                known[owner][name] = stamp
            else:
                unwanted.append((name, stamp))
        self._remove(unwanted, plan)
        missing = [name for name, owner in plan.owners.items() if name not in known[owner]]
        self._copy(missing, plan, layers, known)
        debug.log("setup", f"{self._checkout.path.name}: removed {len(unwanted)} files, and copied {len(missing)}")
        self._remember(self._known | known)

    def save_baseline(self, layers: Sequence[Layer], keep: Keep, is_same_second: bool) -> None:
        """Copies the caches, build folders and private home as they are now, for later restores to go back to."""
        owners = _plan_of(layers).owners
        builds = keep.build_prefixes
        stamps = {
            name: stamp
            for name, stamp in self._untracked.scan().stamps.items()
            if stamp != self._known.get(owners.get(name, ""), {}).get(name)
            and (name.startswith(builds) or self._is_fresh_cache(name, stamp))
            and not (is_same_second and caches.needs_a_later_second(name))
            and (stamp == FOLDER or self._untracked.is_worth_keeping(name))
        }
        old = self._saved()
        before = self._known.get(BASELINE, {}) if old else {}
        unchanged = {name for name, stamp in stamps.items() if before.get(name) == stamp}
        self._saved_file.unlink(missing_ok=True)
        if not old or not unchanged:
            remove_folder(self._saved_folder)
        else:
            for name in {*old.caches, *old.files} - unchanged:
                (self._saved_folder / name).unlink(missing_ok=True)
        names = [name for name, stamp in stamps.items() if stamp != FOLDER]
        for name in set(names) - unchanged:
            copy = self._saved_folder / name
            if copy.is_dir():
                remove_folder(copy)
            copy.parent.mkdir(parents=True, exist_ok=True)
            files.copy_file(self._untracked.path(name), str(copy))
        saved = _Saved(
            layers=_ids(layers),
            dependency_layers=_ids(layer for layer in layers if not layer.info.is_build),
            caches=tuple(filter(caches.is_cache, names)),
            files=tuple(name for name in names if not caches.is_cache(name)),
            folders=tuple(name for name, stamp in stamps.items() if stamp == FOLDER),
        )
        self._remember(self._known | {BASELINE: stamps})
        write_atomically(self._saved_file, saved.to_json())

    def _saved(self) -> _Saved | None:
        try:
            return _Saved.from_json(self._saved_file.read_bytes())
        except (OSError, ValueError):
            return None

    def _add_baseline(self, plan: _Plan, layers: Sequence[Layer], untracked: Stamps) -> None:
        """Adds what the last baseline left, as far as it holds with these layers."""
        if not (saved := self._saved()):
            return
        ids = set(_ids(layers))
        has_same_dependencies = ids.issuperset(saved.dependency_layers)

        def is_usable(name: str) -> bool:
            if not (source := caches.source_of_bytecode(name)):
                return has_same_dependencies or caches.notices_other_dependencies(name)
            if source in plan.owners or source in untracked:
                return source in plan.owners
            return caches.is_newer(f"{self._saved_folder}/{name}", self._untracked.path(source))

        plan.add(BASELINE, (), list(filter(is_usable, saved.caches)))
        if ids.issuperset(saved.layers):
            plan.add(BASELINE, saved.folders, saved.files)

    def _is_fresh_cache(self, name: str, stamp: int) -> bool:
        if stamp == FOLDER or not caches.is_cache(name):
            return False
        source = caches.source_of_bytecode(name)
        return not source or caches.is_newer(self._untracked.path(name), self._untracked.path(source))

    def _is_left_as_it_is(self, name: str, owner: str, builds: tuple[str, ...]) -> bool:
        """A build folder is put back as a whole or not at all, since its tool's records must agree with its output."""
        return name.startswith(builds) and (not owner or owner in self._known)

    def _adopt(self, name: str, stamp: int, layers_folder: Path, plan: _Plan) -> int | None:
        """Keeps a file that is the same as the layer's, as most are when one dependency changes. Gives its stamp."""
        if stamp == FOLDER or name in plan.folders or name in plan.with_own_path:
            return None
        return files.adopt_if_same(f"{layers_folder}/{name}", self._untracked.path(name))

    def _remove(self, unwanted: list[tuple[str, int]], plan: _Plan) -> None:
        for name, stamp in reversed(unwanted):
            path = self._untracked.path(name)
            if stamp != FOLDER:
                os.unlink(path)
            elif name in plan.owners:  # a file belongs there
                remove_folder(Path(path))
            else:
                files.remove_if_empty(path)

    def _copy(self, names: Iterable[str], plan: _Plan, layers: Sequence[Layer], known: dict[str, Stamps]) -> None:
        by_id = {layer.id: layer for layer in layers}
        own_name = self._checkout.path.name
        real_folders: set[str] = set()
        for name in names:
            owner, path = plan.owners[name], self._untracked.path(name)
            if not self._untracked.make_way(name, real_folders):
                continue
            if name in plan.folders:
                if files.make_folder(path):
                    real_folders.add(name)
                    known[owner][name] = FOLDER
                continue
            layer = by_id.get(owner)
            replacing = None
            if layer and layer.info.built_in != own_name and name in plan.with_own_path:
                replacing = os.fsencode(layer.info.built_in), os.fsencode(own_name)
            source = posixpath.join(layer.folder if layer else self._saved_folder, name)
            try:
                known[owner][name] = files.stamp_of(files.copy_file(source, path, replacing))
            except FileExistsError:
                pass  # the commit has a file of this name
            except FileNotFoundError:
                if layer:
                    raise LayerGone(layer) from None

    def _remember(self, known: dict[str, Stamps]) -> None:
        if known != self._known:
            self._known = known
            write_atomically(self._stamps_file, json.dumps(known))


def _plan_of(layers: Sequence[Layer]) -> _Plan:
    plan = _Plan()
    for layer in layers:
        try:
            content = layer.content
        except (OSError, ValueError):
            raise LayerGone(layer) from None
        for name in content.removed:
            plan.owners.pop(name, None)
        plan.add(layer.id, content.folders, content.files)
        plan.with_own_path.update(content.with_own_path)
    return plan


def _ids(layers: Iterable[Layer]) -> tuple[str, ...]:
    """A layer that lasts for one run stands for all with its key."""
    return tuple(layer.key if layer.is_own else layer.id for layer in layers)
