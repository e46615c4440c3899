"""An author's shell for one turn."""

import os
import shlex
import shutil
import socket
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Self

from omc.config.sandbox import Sandbox
from omc.core import local_socket
from omc.core.errors import OmcError
from omc.core.process import Supervisor
from omc.sandbox import backends, private_folders, registries, variables
from omc.sandbox.landlock import PLAIN_PYTHON
from omc.sandbox.policy import TEMPORARY_FOLDERS
from omc.sandbox.shell import client, installs
from omc.sandbox.shell.request import ShellRequest
from omc.sandbox.shell.sandboxed_runner import PATIENCE_SECONDS, SandboxedRunner

# The user's profile could replace the PATH that setup has made.
LOGIN_FLAGS = {"-l": (), "--login": (), "-lc": ("-c",)}


def is_offered(settings: Sandbox) -> bool:
    """Whether authors get this shell. It cannot hold them to a list of hosts, so not where the user gave one."""
    return settings.enabled and not settings.allowed_domains and backends.available() is not None


def is_offered_in_place(workspace: Path) -> bool:
    """Whether it can be given in the user's own checkout, which holds the repository and may hold the home folder."""
    return can_protect_files() and not Path.home().resolve().is_relative_to(workspace)


def can_protect_files() -> bool:
    """Whether the shell can be kept from single files in a folder that it may write."""
    backend = backends.available()
    return bool(backend and backend.protects_inside_writable)


@dataclass(frozen=True)
class _Command:
    """What the client sends."""

    cwd: str
    kind: str
    arguments: list[str]
    env: dict[str, str]

    @classmethod
    def parse(cls, message: bytes) -> Self:
        cwd, kind, count, *rest = os.fsdecode(message).split("\0")
        assignments = (each.partition("=") for each in rest[int(count) :])
        return cls(cwd, kind, rest[: int(count)], {name: value for name, _, value in assignments})


class Shell:
    """Use it in a `with` block, at whose end everything that its commands started has ended."""

    def __init__(self, request: ShellRequest, agent_env: Mapping[str, str], supervisor: Supervisor) -> None:
        """`agent_env` is what the agent's program starts with. What it adds is passed on, unless that is secret."""
        self._request, self._agent_env = request, agent_env
        self._folder = request.folder / "shell"
        self.program = self._folder / "bin/bash"
        """What the agent calls in place of bash."""
        self.has_run = False
        """Whether any command has come."""
        self.withheld = list(variables.withheld(request.sandbox))
        """The names of the variables that commands do not get."""
        ordinary = replace(request.sandbox, shown=[*request.sandbox.shown, self._folder])
        # A home of its own, since copies of the logins are put there.
        with_logins = replace(ordinary, installs=True, private=request.folder / "installs")
        self._runner = SandboxedRunner(ordinary, self._folder / "runner", supervisor)
        self._installer = SandboxedRunner(with_logins, self._folder / "installer", supervisor)
        self._managers = request.package_managers if registries.has_logins(with_logins) else ()
        self._closing = ExitStack()

    def __enter__(self) -> Self:
        self.program.parent.mkdir(parents=True)
        with ExitStack() as stack:
            stack.callback(private_folders.remove, self._folder)
            self.program.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.join(self._client("shell"))} "$@"\n'))
            self.program.chmod(0o700)
            functions = self._request.functions + installs.functions(self._managers, self._client("install"))
            (self._folder / "functions").write_bytes(os.fsencode(f"unset BASH_ENV\n{functions}"))
            stack.callback(self._runner.close)
            stack.callback(self._installer.close)
            stack.enter_context(local_socket.serving(self._folder / "socket", self._handle))
            self._closing = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    @property
    def needed_paths(self) -> list[Path]:
        """What `program` has to read, where it is started inside another sandbox."""
        return [self._folder, Path(client.__file__).parent, Path(PLAIN_PYTHON[0]), Path(sys.base_prefix).resolve()]

    def _client(self, kind: str) -> list[str]:
        return [*PLAIN_PYTHON, client.__file__, str(self._folder), kind]

    def _handle(self, connection: socket.socket) -> None:
        connection.settimeout(PATIENCE_SECONDS)
        size, streams, _, _ = socket.recv_fds(connection, 4, 3)
        try:
            with connection.makefile("rb") as incoming:
                message = incoming.read(int.from_bytes(size, "big"))
            connection.settimeout(None)
            with suppress(ValueError):  # not from the client
                self._start(_Command.parse(message), streams, connection)
        finally:
            for stream in streams:
                os.close(stream)

    def _start(self, command: _Command, streams: Sequence[int], connection: socket.socket) -> None:
        stdin, stdout, stderr = streams
        self.has_run = True
        runner = self._installer if self._gets_logins(command) else self._runner
        try:
            runner.start()
        except OmcError as error:
            os.write(stderr, f"omc: {error}\n".encode(errors="replace"))
            connection.sendall(bytes([client.CANNOT_RUN]))
            return
        changes: dict[str, str | None]
        if command.kind == "install":  # it comes from inside the sandbox
            argv, changes = command.arguments, {**_changed(command.env, self._runner.env)}
        else:
            argv = _bash(command.arguments)
            changes = {
                **self._changed_by_agent(command.env),
                "BASH_ENV": str(self._folder / "functions"),
                "SHELL": argv[0],
            }
        runner.run(argv, command.cwd, changes, [stdin, stdout, stderr, connection.fileno()])

    def _gets_logins(self, command: _Command) -> bool:
        """The sandbox for installs has a home and a /tmp of its own, so an install that uses the shell's stays here."""
        if command.kind != "install" or not installs.is_install(command.arguments, self._managers):
            return False
        sandbox, env = self._request.sandbox, command.env
        private = [Path(folder) for folder in (*TEMPORARY_FOLDERS, env.get("TMPDIR"), env.get("HOME")) if folder]
        places = [command.cwd, *command.arguments]
        if (venv := env.get("VIRTUAL_ENV", "")) != sandbox.env.get("VIRTUAL_ENV"):
            places.append(venv)
        is_private = installs.names_a_path_in(places, private, [sandbox.checkout.resolve(), sandbox.workspace])
        return not (is_private or "--user" in command.arguments)

    def _changed_by_agent(self, env: Mapping[str, str]) -> dict[str, str | None]:
        """The variables that the agent's program or its settings have set, and with None those that they removed.

        They cannot add a secret, or change what omc has set.
        """
        sandbox = self._request.sandbox
        fixed = {"PATH", "HOME", *_changed(self._runner.env, sandbox.env), *sandbox.needs.moved_by, *self.withheld}
        fixed.update(variables.withheld(replace(sandbox, env=env)))
        users_own = (name for name, value in self._agent_env.items() if os.environ.get(name) == value)
        removed = [name for name in users_own if name not in env and not variables.is_passed(name, sandbox.settings)]
        changes = {**dict.fromkeys(removed), **_changed(env, self._agent_env)}
        return {name: value for name, value in changes.items() if name not in fixed}


def _changed(env: Mapping[str, str], before: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in env.items() if before.get(name) != value}


def _bash(arguments: Sequence[str]) -> list[str]:
    flags = list(takewhile(lambda word: word.startswith("-"), arguments))
    kept = [word for flag in flags for word in LOGIN_FLAGS.get(flag, (flag,))]
    return [shutil.which("bash") or "/bin/bash", "--norc", *kept, *arguments[len(flags) :]]
