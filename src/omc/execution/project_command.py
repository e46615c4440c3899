"""Runs a check, an evaluator or a setup command. They run code that an agent wrote, so they run in the sandbox."""

import math
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from omc import sandbox
from omc.core.paths import run_dir, state_dir
from omc.core.process import Exit, Sink
from omc.execution.checkout import private_folder_of, worktrees_dir
from omc.execution.context import RunContext
from omc.execution.git_settings import git_settings_restored
from omc.git.repository import CommitTree
from omc.sandbox import backends, private_folders
from omc.sandbox.home import entries_of, text_of
from omc.toolchains.commands import hides_its_status, scripts_run
from omc.toolchains.model import Package
from omc.toolchains.sandbox_needs import logins_in_checks, sandbox_needs


@dataclass(frozen=True)
class ProjectCommand:
    """A shell command of the project, and where it runs. `installs` marks setup, which gets registry logins."""

    context: RunContext
    command: str
    checkout: Path
    cwd: str
    packages: Sequence[Package]
    env: Mapping[str, str]
    installs: bool = False
    writable: Sequence[Path] = ()
    time_limit: float | None = None
    """Seconds, if fewer than the `checkTimeout` setting."""
    should_stop: Callable[[], bool] = lambda: False
    """Ends it before its time limit."""
    as_given: str = ""
    """The command before it was narrowed to some tests."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """Those of services. The command gets them even if they look secret."""
    until: Callable[[], bool] | None = None
    """For a service: it has no time limit, and is stopped when this says so."""

    def run(self, output: Sink, errors: Sink | None = None) -> Exit:
        bash = shutil.which("bash") or "/bin/bash"
        argv = [bash, *(["-o", "pipefail"] if hides_its_status(self.command) else []), "-c", self.command]
        time_limit = min(self.time_limit or math.inf, self.context.spec.config.check_timeout)
        with self._private_folder() as private, sandbox.confined(argv, self.request(private)) as (confined, env):
            return self.context.supervisor.run(
                confined,
                cwd=self.checkout / self.cwd,
                env={**env, "CI": "true", **self.variables},  # CI keeps runners out of their watch modes
                timeout=math.inf if self.until else time_limit,
                should_stop=self.until or self.should_stop,
                stdout=output,
                stderr=errors,
            )

    def request(self, private: Path) -> sandbox.Request:
        """What the sandbox is told about this command. `private` is the folder for its own home and /tmp."""
        spec = self.context.spec
        return sandbox.Request(
            settings=spec.config.sandbox,
            env=self.env,
            checkout=self.checkout,
            workspace=spec.place.workspace,
            git_dir=self.context.repository.common_dir,
            private=private,
            needs=sandbox_needs(),
            logins_in_checks=logins_in_checks(self.packages, self.env),
            toolchains={package.toolchain for package in self.packages},
            installs=self.installs,
            project_registry_settings=self._registry_settings(),
            search_dependencies=self.context.search_dependencies,
            readable=self._users_scripts(),
            writable=self.writable,
            secret_files=self.context.users_secret_files,
        )

    @contextmanager
    def _private_folder(self) -> Iterator[Path]:
        """The lasting folder in omc's checkout, and a temporary one in the user's."""
        context = self.context
        if self.checkout != context.spec.place.workspace:
            yield private_folder_of(self.checkout)
            return
        backend = backends.available() if context.spec.config.sandbox.enabled else None
        with tempfile.TemporaryDirectory(dir=run_dir(context.spec.id), ignore_cleanup_errors=True) as folder:
            if backend and not backend.protects_inside_writable:
                with git_settings_restored(context):
                    yield Path(folder)
            else:
                yield Path(folder)

    def _registry_settings(self) -> str:
        """The text of the project's files such as .npmrc, as the user wrote them.

        It is never read from the checkout, where an agent could name any variable to have it passed on.
        """
        spec = self.context.spec
        folders = [Path(self.cwd), *Path(self.cwd).parents]
        paths = [str(folder / name) for folder in folders for name in sandbox_needs().project_settings_files]
        present = [path for path in paths if os.path.lexists(self.checkout / path)]
        if not present:
            return ""
        if spec.in_place or spec.subject:
            return "\n".join(map(CommitTree(self.context.repository, spec.base.commit).read, present))
        return "\n".join(text_of(spec.place.workspace / path) for path in present)

    def _users_scripts(self) -> list[Path]:
        """Programs outside the project that the user's own command runs, such as ~/venvs/app/bin/pytest."""
        spec = self.context.spec
        given = [check.command for check in spec.checks or ()] + list(spec.config.setup or ())
        given += [line for each in spec.config.services.values() for line in (each.command, each.setup) if line]
        if (self.as_given or self.command) not in (*given, spec.research and spec.research.evaluator):
            return []
        named = (os.path.expanduser(name.replace("$HOME", "~")) for name in scripts_run(self.command, ""))
        return [Path(name) for name in named if os.path.isabs(name) and os.path.isfile(name)]


def remove_unused_private_folders() -> None:
    """Removes the sandbox's private folders whose checkout is gone."""
    for entry in entries_of(state_dir() / "sandbox"):
        if not (worktrees_dir() / entry.name).exists():
            with suppress(OSError):  # another run is removing it too
                private_folders.remove(Path(entry.path))
