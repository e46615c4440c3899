"""What the steps of one run share: its repository, checkouts, processes and logs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from omc import sandbox, toolchains
from omc.core.output import Log
from omc.core.paths import logs_dir
from omc.core.process import Supervisor
from omc.core.secret_files import is_secret_file
from omc.core.text import slug
from omc.engine.result import EventKind
from omc.engine.spec import Spec
from omc.execution.checkout import Checkout, first_port
from omc.execution.warm_checkouts import Lease, lease_checkout
from omc.gate.services.journal_steps import ServiceFailure
from omc.git import repository
from omc.git.refs import run_ref
from omc.git.repository import Git
from omc.git.snapshot import LIST_IGNORED
from omc.toolchains.model import Package
from omc.toolchains.sandbox_needs import dependency_files

MAX_HIDDEN_FILES = 500


@dataclass
class RunContext:
    """The resources of one run. `listener` gets its progress events, and `stopping` says whether it should stop."""

    spec: Spec
    listener: Callable[[EventKind, str, str], None] = lambda _kind, _text, _task: None
    stopping: Callable[[], bool] = lambda: False
    shares_environments: ClassVar[bool] = True
    """Whether it uses what setup made in other runs of the project, and stores its own for them."""
    seconds_to_get_ready: dict[str, float] = field(default_factory=dict, init=False)
    """By service, how long its last start took."""
    hung_services: dict[tuple[str, str], ServiceFailure] = field(default_factory=dict, init=False)
    """By commit and service, each start that ran out of time. It is not waited for again."""
    _leases: list[Lease] = field(default_factory=list, init=False)
    _dependency_lines: dict[tuple[str, ...], list[str]] = field(default_factory=dict, init=False)
    _has_named_sandbox: bool = field(default=False, init=False)

    @cached_property
    def repository(self) -> Git:
        return self.spec.place.git()

    @cached_property
    def author_checkout(self) -> Checkout:
        """The checkout in which the author works."""
        return Checkout(self.repository, self.spec.id)

    @property
    def gate_checkout(self) -> Checkout:
        """The warm checkout in which checks run. It is this run's alone until `release_checkouts`."""
        return self._leases[0].checkout if self._leases else self.lease_checkout()

    def lease_checkout(self) -> Checkout:
        self._leases.append(lease_checkout(self.repository))
        return self._leases[-1].checkout

    def release_checkouts(self) -> None:
        while self._leases:
            self._leases.pop().release()

    @cached_property
    def users_secret_files(self) -> list[Path]:
        """The untracked files and folders of the user's checkout that look secret, ignored or not."""
        ignored = self.repository.names(*LIST_IGNORED)
        names = [name for name in (*self.spec.private, *ignored) if is_secret_file(name)]
        return [self.repository.root / name for name in names[:MAX_HIDDEN_FILES]]

    def search_dependencies(self, words: tuple[str, ...]) -> list[str]:
        """The lines with one of these words in the files that list dependencies, before any agent could edit them."""
        if words not in self._dependency_lines:
            search = [argument for word in words for argument in ("-e", word)]
            files = [f":(top,glob)**/{glob}" for glob in dependency_files()]
            grep = ["--no-literal-pathspecs", "grep", "-hiIF", *search, self.spec.base.commit, "--", *files]
            found = self.repository.maybe(*grep) or ""
            self._dependency_lines[words] = [*found.splitlines(), *(self.spec.config.setup or ())]
        return self._dependency_lines[words]

    def checkout(self, part: str) -> Checkout:
        """A further checkout of this run, named after what it is for."""
        return Checkout(self.repository, f"{self.spec.id}-{part}")

    def tell(self, kind: EventKind, text: str, task: str = "") -> None:
        """Sends a progress event to the listener."""
        self.listener(kind, text, task)

    def announce_sandbox(self) -> None:
        """Reports which sandbox checks and setup get. Only the first call does anything."""
        if not self._has_named_sandbox:
            self._has_named_sandbox = True
            text, is_lacking = sandbox.describe(self.spec.config.sandbox)
            self.tell("warning" if is_lacking else "info", text)

    @property
    def supervisor(self) -> Supervisor:
        return Supervisor(self.spec.id, self.stopping)

    def ref(self, name: str) -> str:
        """The full name of one of this run's git refs."""
        return run_ref(self.spec.id, name)

    def set_ref(self, name: str, commit: str) -> None:
        """Points one of this run's refs at the commit, so that git keeps it."""
        self.repository("update-ref", self.ref(name), commit)

    def latest_work(self) -> str:
        """The commit of the run's latest snapshot, or its base if it has none."""
        return self.repository.commit_id(self.ref("latest")) or self.spec.base.commit

    def log(self, number: int, title: str) -> Log:
        return Log(logs_dir(self.spec.id) / f"{number:04}-{slug(title)}.log")

    def environment(self, packages: Sequence[Package], checkout: Path, cwd: str = "") -> dict[str, str]:
        """The environment for commands in a checkout. Each of omc's own gets its own ports and Compose project."""
        workspace = self.spec.place.workspace
        env = self.plain_environment()
        if checkout != workspace:
            env |= {"OMC_PORT": str(first_port(checkout)), "COMPOSE_PROJECT_NAME": f"omc-{checkout.name}"}
        return toolchains.environment(packages, cwd, checkout, workspace, env)

    def plain_environment(self) -> dict[str, str]:
        """The user's environment and the run's id, without any toolchain's changes."""
        return {**repository.environment(), "OMC_RUN_ID": self.spec.id}
