"""Runs the setup commands that make a checkout usable, and records which files they made."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from omc.core import debug
from omc.core.output import Tail
from omc.core.redact import redact
from omc.execution.checkout import Checkout
from omc.execution.context import RunContext
from omc.execution.project_command import ProjectCommand
from omc.git.repository import CommitTree
from omc.toolchains.model import Package, Setup
from omc.toolchains.output.excerpt import excerpt

Failure = tuple[str, str]
"""The setup's label and its output."""


@dataclass
class Installer:
    """Runs the setup commands of one checkout. A command that has succeeded or failed there is not run again."""

    context: RunContext
    checkout: Checkout
    follows_inputs: bool
    """Whether to run a command again when its inputs change. An author looks after its own installs."""
    _failures: dict[str, Failure] = field(default_factory=dict)

    def set_up(self, packages: Sequence[Package], commit: str, number: int) -> Failure | None:
        """Runs the commands that are due, and returns the first failure, if any."""
        setups = list(dict.fromkeys(setup for package in packages for setup in package.setup))
        inputs = {path for setup in setups for path in setup.inputs} if self.follows_inputs else set()
        entries = CommitTree(self.context.repository, commit).entries(inputs)
        failure = None
        for setup in setups:
            name = redact(f"{setup.cwd}: {setup.label}")
            given = (name, setup.command, [entries.get(path) for path in setup.inputs]) if self.follows_inputs else name
            digest = hashlib.sha256(repr(given).encode()).hexdigest()
            if self.checkout.state.setups.get(name) == digest:
                debug.log("setup", f"{setup.label} is up to date in {self.checkout.path / setup.cwd}")
            elif (self.checkout.path / setup.cwd).is_dir():
                if digest not in self._failures:
                    self._run(setup, packages, name, digest, number)
                failure = failure or self._failures.get(digest)
        return failure

    def _run(self, setup: Setup, packages: Sequence[Package], name: str, digest: str, number: int) -> None:
        """Runs one command, undoes its changes to tracked files, and marks its new files as the checkout's to keep."""
        checkout = self.checkout
        git = checkout.git
        self.context.announce_sandbox()
        self.context.tell("step", f"Setup: {setup.label}" + (f" (in {setup.cwd})" if setup.cwd else ""))
        others = ("ls-files", "-z", "--others", "--directory")
        changed = ("ls-files", "-z", "--modified")
        there_before = set(git.names(*others))
        changed_before = set(git.names(*changed))
        checkout.update(setups={key: value for key, value in checkout.state.setups.items() if key != name})
        tail = Tail(200_000)
        with self.context.log(number, "before it, setup") as log:
            log.line(f"$ {setup.label}")

            def take(block: bytes) -> None:
                log.write(block)
                tail.add(block)

            env = self.context.environment(packages, checkout.path, setup.cwd)
            command = ProjectCommand(
                self.context, setup.command, checkout.path, setup.cwd, packages, env, installs=True
            )
            ended = command.run(take)
        git.feed("checkout-index", "--force", "-z", "--stdin", names=set(git.names(*changed)) - changed_before)
        made = [path for path in git.names(*others) if path not in there_before and "__pycache__" not in path]
        checkout.update(kept=tuple(dict.fromkeys([*checkout.state.kept, *made])))
        if ended.code or ended.timed_out:
            self._failures[digest] = redact(setup.label), excerpt(tail.text(), 3000).strip()
        else:
            checkout.update(setups=checkout.state.setups | {name: digest})
