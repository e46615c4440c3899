"""Gives a checkout what its setup commands make: from stored layers, or by running the commands."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from filelock import FileLock, Timeout

from omc.core import debug
from omc.core.errors import OmcError
from omc.core.output import Tail
from omc.core.redact import redact
from omc.execution.checkout import Checkout
from omc.execution.context import RunContext
from omc.execution.environments.capture import Capture
from omc.execution.environments.lookup import Layers, setups_of
from omc.execution.environments.restore import Keep, LayerGone, Restorer
from omc.execution.environments.spare_packages import take_packages
from omc.execution.environments.store import Layer, discard
from omc.execution.project_command import ProjectCommand
from omc.toolchains.model import Package, Setup
from omc.toolchains.output.excerpt import excerpt

Failure = tuple[str, str]
"""The setup's label and its output."""
LOCK_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class _Job:
    packages: Sequence[Package]
    commit: str
    number: int
    is_for_proof: bool = False
    borrows_from: str = ""


class Installer:
    """Sets up one checkout. A command that has failed there is not run again with the same inputs."""

    def __init__(self, context: RunContext, checkout: Checkout, layers: Layers | None = None) -> None:
        self._context, self._checkout = context, checkout
        self._layers = layers or Layers(context)
        self._restorer = Restorer(checkout)
        self._own: dict[str, list[Layer]] = {}
        """By key, the layers that only this checkout may use, and only in this run."""
        self._for_proof: dict[Setup, Layer] = {}
        self._failures: dict[str, Failure] = {}
        self._attempted: set[str] = set()
        self._installed: list[Layer] = []
        self.has_borrowed = False
        """Whether the last install took a build of another commit."""
        self.seconds = 0.0
        """How long the commands of the last install ran."""

    def install(
        self,
        packages: Sequence[Package],
        commit: str,
        number: int,
        keep: Keep,
        is_for_proof: bool = False,
        borrows_from: str = "",
    ) -> Failure | None:
        """Makes the untracked files those that setup makes for the commit, and returns the first failure, if any.

        The checkout must hold the commit. Whatever else is in it goes, but for what `keep` names. What has to be built
        for the proof is of no use to others, and is kept only until the next such build. In place of a build of
        this commit, one of the commit `borrows_from` is taken.
        """
        job = _Job(packages, commit, number, is_for_proof, borrows_from)
        self.has_borrowed, self.seconds = False, 0.0
        setups = setups_of(packages)
        for _ in range(len(setups) + 1):
            try:
                return self._install(setups, job, keep)
            except LayerGone as gone:
                debug.log("setup", f"the stored {gone.layer.folder} is not whole, so it is built again")
                self._own.pop(gone.layer.key, None)
                discard(gone.layer)
        raise OmcError(f"What setup made keeps vanishing from {self._layers.store.folder}.")

    def save_baseline(self, keep: Keep, is_same_second: bool) -> None:
        """Saves the caches and builds in the checkout. Only the user's own code may have run there."""
        with suppress(LayerGone):
            self._restorer.save_baseline(self._installed, keep, is_same_second)

    def add_missing(self, packages: Sequence[Package], commit: str, number: int) -> None:
        """Sets up what has never been set up in a checkout that holds an agent's work. It looks after later changes."""
        self.copy_missing(packages, commit)
        git = self._checkout.git
        for setup in filter(self._is_due, setups_of(packages)):
            others = ("ls-files", "-z", "--others", "--directory")
            there_before = set(git.names(*others))
            changed_before = self._changed_files()
            failure = self._run(setup, _Job(packages, commit, number))
            self._undo_changes(changed_before)
            self._keep(path for path in git.names(*others) if path not in there_before)
            self._checkout.update(setups=self._checkout.state.setups | ({} if failure else {_name(setup): ""}))

    def copy_missing(self, packages: Sequence[Package], commit: str) -> None:
        """The part of `add_missing` that stored layers can do."""
        if not any(map(self._is_due, setups_of(packages))):
            return
        usable: dict[Setup, Layer] = {}
        for setup, layer in self._layers.stored_for(packages, commit, self._checkout).items():
            if not self._is_due(setup) or (layer and layer.info.repeats):
                continue
            if not layer or any((self._checkout.path / at).exists() for at in layer.info.roots):
                break
            usable[setup] = layer
        with suppress(LayerGone):
            # Recorded first, so that a copy that is cut short is never taken for the agent's work.
            self._keep(root for layer in usable.values() for root in layer.info.roots)
            layers = list(usable.values())
            self._restorer.add(layers, take_packages(self._context.repository, self._checkout, layers))
            self._mark_done(list(usable))

    def _is_due(self, setup: Setup) -> bool:
        is_done = _name(setup) in self._checkout.state.setups or _name(setup) in self._attempted
        return not is_done and (self._checkout.path / setup.cwd).is_dir()

    def _install(self, setups: Sequence[Setup], job: _Job, keep: Keep) -> Failure | None:
        chosen: dict[Setup, Layer] = {}
        for setup in setups:
            if not self._layers.has_folder(setup, job.commit, chosen):
                continue
            key = self._layers.key(setup, job.packages, job.commit, chosen)
            if layer := self._find(key, job) or self._borrow(key, job):
                if layer not in self._installed:
                    debug.log("setup", f"what {setup.label} makes is stored in {layer.folder}")
            else:
                with self._only_builder(key):
                    layer = self._find(key, job) or self._build(setup, key, list(chosen.values()), job, keep)
            layer = next((known for known in self._installed if known == layer), layer)  # its list is loaded already
            layer.mark_used()
            chosen[setup] = layer
        self._installed = list(chosen.values())
        self._keep([*keep.build_folders, *(root for layer in self._installed for root in layer.info.roots)])
        self._restorer.restore(self._installed, keep)
        self._mark_done([setup for setup, layer in chosen.items() if layer.id not in self._failures])
        return next((self._failures[layer.id] for layer in self._installed if layer.id in self._failures), None)

    def _find(self, key: str, job: _Job) -> Layer | None:
        own = (layer for layer in self._own.get(key, ()) if self._layers.fits(layer, job.commit))
        layer = next(own, None) or self._layers.find(key, job.commit, self._checkout)
        return layer if layer and not layer.info.repeats else None

    def _borrow(self, key: str, job: _Job) -> Layer | None:
        layer = self._find(key, replace(job, commit=job.borrows_from)) if job.borrows_from else None
        if not (layer and layer.info.is_build):
            return None
        self.has_borrowed = True
        return layer

    @contextmanager
    def _only_builder(self, key: str) -> Iterator[None]:
        """Waits while another run or task builds the same layer."""
        lock = FileLock(self._layers.store.folder / f"{key}.lock")
        while self._context.shares_environments and not (lock.is_locked or self._context.stopping()):
            with suppress(Timeout):
                lock.acquire(timeout=LOCK_POLL_SECONDS)
        try:
            yield
        finally:
            lock.release()

    def _build(self, setup: Setup, key: str, below: Sequence[Layer], job: _Job, keep: Keep) -> Layer:
        """Runs the command and stores what it made. One that others will use starts from nothing but earlier layers."""
        context, checkout, layers = self._context, self._checkout, self._layers
        is_known_to_repeat = bool(layers.find(key, job.commit, checkout))
        is_shared = context.shares_environments and not (is_known_to_repeat or job.is_for_proof)
        self._restorer.restore(below, replace(keep, caches=False) if is_known_to_repeat else Keep(baseline=False))
        base = layers.files_of(context.spec.base.commit)
        capture = Capture(checkout, setup, layers.files_of(job.commit), base, context.spec.id)
        failure = self._run(setup, job)
        began = time.monotonic()
        capture.finish()
        self._undo_changes(set())
        if is_shared and not failure and capture.must_repeat():
            capture.store_that_it_repeats(layers.store, key)
            is_shared = False
        if is_shared and not failure and not any(map(self._is_local, below)):
            layer = capture.store(layers.store, key)
        else:
            layer = replace(capture.store(layers.own_store(checkout), key), is_own=True)
            self._own.setdefault(key, []).append(layer)
            if job.is_for_proof:
                self._drop_last_for_proof(setup)
                self._for_proof[setup] = layer
        if failure:
            self._failures[layer.id] = failure
        self._restorer.note_built(layer, capture.stamps)
        debug.log("setup", f"stored {len(capture.stamps)} files in {layer.folder}", since=began)
        return layer

    def _drop_last_for_proof(self, setup: Setup) -> None:
        if (last := self._for_proof.pop(setup, None)) and last in self._own.get(last.key, ()):
            self._own[last.key].remove(last)
            discard(last)

    def _is_local(self, layer: Layer) -> bool:
        """Whether what is built on this layer could be wrong in another checkout."""
        return layer.id in self._failures or (layer.is_own and layer.info.has_files)

    def _run(self, setup: Setup, job: _Job) -> Failure | None:
        context, root = self._context, self._checkout.path
        self._attempted.add(_name(setup))
        if not (root / setup.cwd).is_dir():
            return None
        context.announce_sandbox()
        context.tell("step", f"Setup: {setup.label}" + (f" (in {setup.cwd})" if setup.cwd else ""))
        tail = Tail(200_000)
        began = time.monotonic()
        with context.log(job.number, "before it, setup") as log:
            log.line(f"$ {setup.label}")

            def take(block: bytes) -> None:
                log.write(block)
                tail.add(block)

            env = context.environment(job.packages, root, setup.cwd)
            ended = ProjectCommand(context, setup.command, root, setup.cwd, job.packages, env, installs=True).run(take)
        self.seconds += time.monotonic() - began
        return (redact(setup.label), excerpt(tail.text(), 3000).strip()) if ended.code or ended.timed_out else None

    def _changed_files(self) -> set[str]:
        return set(self._checkout.git.names("ls-files", "-z", "--modified"))

    def _undo_changes(self, changed_before: set[str]) -> None:
        """Undoes a command's changes to tracked files."""
        git = self._checkout.git
        git.attempt("update-index", "-q", "--refresh")
        git.feed("checkout-index", "--force", "-u", "-z", "--stdin", names=self._changed_files() - changed_before)

    def _keep(self, paths: Iterable[str]) -> None:
        kept = self._checkout.state.kept
        if new := [path for path in paths if path not in kept and "__pycache__" not in path]:
            self._checkout.update(kept=tuple(dict.fromkeys([*kept, *new])))

    def _mark_done(self, setups: Sequence[Setup]) -> None:
        """Also renews the state file's time, by which cleaning tells setup's files from an agent's."""
        if setups:
            self._checkout.update(setups=self._checkout.state.setups | dict.fromkeys(map(_name, setups), ""))


def _name(setup: Setup) -> str:
    return redact(f"{setup.cwd}: {setup.label}")
