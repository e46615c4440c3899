"""Turns what one setup command did to a checkout into a layer."""

import filecmp
import os
import posixpath
import re
import stat
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from omc.execution.checkout import Checkout, first_port, remove_folder
from omc.execution.environments import caches, files
from omc.execution.environments.files import FOLDER, IN_CHECKOUT, IN_HOME, Stamps, UntrackedFiles
from omc.execution.environments.sources import CommitFiles, ReadWatch, Sources
from omc.execution.environments.store import Layer, LayerFiles, LayerInfo, LayerStore
from omc.toolchains.build_folders import holds_dependencies
from omc.toolchains.commands import paths_named
from omc.toolchains.model import Setup

DAY = 24 * 3600
LOCKED_SECONDS = 7 * DAY
UNLOCKED_SECONDS = DAY
LOCK_FILE = re.compile(r"(\.lockb?|[-.]lock\.(json|yaml)|shrinkwrap\.json|go\.sum)$")

FOR_ONE_CHECKOUT = re.compile(
    r"\b(OMC_PORT|OMC_RUN_ID|COMPOSE_PROJECT_NAME|docker|podman|createdb|psql|mysql|migrate)\b|\bdb:\w"
)
# Such a command that writes no file has found everything installed. Any other may have acted outside the checkout.
ONLY_INSTALLS = re.compile(r"((python3? -m |uv )?pip3? install|uv sync|(poetry|pdm|bundle) install)\b[^;&|\n]*")
# What an install writes beside its dependency folder, and which is no build of the project's code.
MADE_BY_INSTALLS = re.compile(
    r"\.egg-info/|/\.(husky|eggs|tox|nox|pdm-build|pnp\.\w+(\.\w+)?|pdm-python)(/|$)|version[^/]*\.py$|/__pycache__/"
)
# An install reads these for a description or a version.
READ_FOR_METADATA = re.compile(r"\.(pyi?|md|rst)$|(^|/)(README|LICEN[CS]E|COPYING|CHANGE|AUTHORS|NOTICE)[^/]*$")
COMPILED = (".c", ".cc", ".cpp", ".rs", ".pyx")


class Capture:
    """Make one before the command runs. Afterwards call `finish`, before anything else reads the checkout's files."""

    def __init__(self, checkout: Checkout, setup: Setup, commit: CommitFiles, base: CommitFiles, run: str) -> None:
        self._checkout, self._setup, self._commit, self._base, self._run = checkout, setup, commit, base, run
        self._untracked = UntrackedFiles(checkout)
        self._before = self._untracked.scan()
        self._included_before = self._included()
        self._watch = ReadWatch(checkout.path, commit.blobs)

    def finish(self) -> None:
        self._read = self._watch.read()
        self._after = self._untracked.scan()
        before, after = self._before.stamps, self._after.stamps
        self._folders = [name for name, stamp in after.items() if stamp == FOLDER and before.get(name) != FOLDER]
        changed = (name for name, stamp in after.items() if stamp not in (FOLDER, before.get(name)))
        self._files = list(filter(self._belongs_in_layer, changed))

    @property
    def stamps(self) -> Stamps:
        """Those of the layer's files and folders, as they are in the checkout."""
        return {name: self._after.stamps[name] for name in (*self._folders, *self._files)}

    def must_repeat(self) -> bool:
        """Whether a copy of the files would not do what the command did, so that each checkout has to run it."""
        if self._included() != self._included_before:
            return True
        if not self._files:
            return not ONLY_INSTALLS.fullmatch(self._setup.label)
        named = set(paths_named(self._setup.command, self._setup.cwd)).intersection(self._read)
        if any(map(FOR_ONE_CHECKOUT.search, [self._setup.command, *map(self._commit.text, named)])):
            return True
        port = str(first_port(self._checkout.path)).encode()
        paths = (self._untracked.path(name) for name in self._outputs() if ".env" in posixpath.basename(name))
        return any(files.mentions(path, port) for path in paths)

    def store(self, store: LayerStore, key: str) -> Layer:
        draft = store.new_draft()
        try:
            size, with_own_path, is_movable = self._copy_to(draft)
            removed = tuple(name for name in self._before.stamps if name not in self._after.stamps)
            content = LayerFiles(
                folders=tuple(self._folders), files=tuple(self._files), with_own_path=with_own_path, removed=removed
            )
            roots = tuple(root for root in self._after.roots if root not in self._before.roots)
            facts = {"size": size, "has_files": bool(self._files), "is_movable": is_movable, "roots": roots}
            return store.publish(draft, key, self._info().model_copy(update=facts), content)
        finally:
            remove_folder(draft)

    def store_that_it_repeats(self, store: LayerStore, key: str) -> None:
        store.publish(store.new_draft(), key, self._info().model_copy(update={"repeats": True}), LayerFiles())

    def _info(self) -> LayerInfo:
        commit = self._commit
        read = [path for path in self._read if path not in self._setup.inputs]
        is_build = bool(read) and (any(self._outputs()) or self._has_copied(read))
        if is_build:
            sources = read
        elif self._watch.is_nearly_all(self._read):
            sources = []
        else:
            sources = [path for path in read if not READ_FOR_METADATA.search(path)]
        by_agents = [path for path in read if commit.blobs[path] != self._base.blobs.get(path)]
        is_locked = any(map(LOCK_FILE.search, self._setup.inputs))
        return LayerInfo(
            built_in=self._checkout.path.name,
            run=self._run,
            expires=time.time() + (LOCKED_SECONDS if is_locked else UNLOCKED_SECONDS),
            is_build=is_build,
            sources=Sources.of(commit, sources, with_neighbours=is_build),
            agents_sources=Sources.of(commit, by_agents),
        )

    def _outputs(self) -> Iterator[str]:
        """The files that it wrote in the checkout, other than dependencies."""
        venvs = tuple(name.removesuffix("pyvenv.cfg") for name in self._after.stamps if name.endswith("/pyvenv.cfg"))
        for name in self._files:
            is_dependency = holds_dependencies(name) or name.startswith(venvs)
            is_by_product = MADE_BY_INSTALLS.search(name) or LOCK_FILE.search(name)
            if name.startswith(IN_CHECKOUT) and not (is_dependency or is_by_product):
                yield name

    def _has_copied(self, read: list[str]) -> bool:
        """Whether it installed a copy of the project's own code, or compiled some into the dependencies."""
        if any(path.endswith(COMPILED) for path in read) and not self._watch.is_nearly_all(self._read):
            return True
        originals: dict[tuple[str, int], list[str]] = {}
        for path in read:
            if (size := self._watch.sizes[path]) and re.search(r"\.(py|[cm]?[jt]s|rb|php)$", path):
                originals.setdefault((posixpath.basename(path), size), []).append(path)
        basenames = {basename for basename, _ in originals}
        return any(self._is_copy(name, originals) for name in self._files if posixpath.basename(name) in basenames)

    def _is_copy(self, name: str, originals: Mapping[tuple[str, int], list[str]]) -> bool:
        path = self._untracked.path(name)
        about = os.lstat(path)
        alike = originals.get((posixpath.basename(name), about.st_size), []) if stat.S_ISREG(about.st_mode) else []
        on_disk = [self._checkout.path / each for each in alike]
        return any(each.is_file() and filecmp.cmp(path, each, shallow=False) for each in on_disk)

    def _copy_to(self, draft: Path) -> tuple[int, tuple[str, ...], bool]:
        """Returns the bytes on disk, the text files with the checkout's name, and whether no other file has it."""
        own_name = os.fsencode(self._checkout.path.name)
        size, with_own_path, is_movable = 0, [], True
        for folder in dict.fromkeys(map(posixpath.dirname, self._files)):
            os.makedirs(f"{draft}/{folder}", exist_ok=True)
        for name in self._files:
            path = self._untracked.path(name)
            size += files.copy_file(path, f"{draft}/{name}").st_blocks * 512
            if not caches.is_cache(name) and files.mentions(path, own_name):
                if files.is_text(path):
                    with_own_path.append(name)
                else:
                    is_movable = False
        return size, tuple(with_own_path), is_movable

    def _belongs_in_layer(self, name: str) -> bool:
        if caches.is_cache(name):
            # Bytecode of the project's own source could be taken for that of a later version.
            source = caches.source_of_bytecode(name)
            if not (source in self._after.stamps or name.startswith(IN_HOME)):
                return False
        return self._untracked.is_worth_keeping(name)

    def _included(self) -> Stamps:
        stamps: Stamps = {}
        for name in self._checkout.state.included:
            files.add_stamps(stamps, name, str(self._checkout.path / name))
        return stamps
