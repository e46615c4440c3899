"""One service's process: starts it in the sandbox, waits until it is ready, and stops it."""

import re
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil

from omc.core import process_tree
from omc.core.errors import OmcError
from omc.core.output import Log, Tail
from omc.core.process_tree import UNREADABLE, ProcessTree
from omc.core.redact import redact
from omc.core.text import clip
from omc.execution.project_command import ProjectCommand
from omc.execution.services import plain_http, ports
from omc.gate.services.journal_steps import ServiceFailure
from omc.toolchains.services.model import Service

POLL_SECONDS = 0.05
LOOK_SECONDS = 0.5
"""How often the ports are listed on which a server listens that may ignore $PORT."""
PROBE_SECONDS = 10
STILL_STARTING = (502, 503, 504)
ERROR_PATIENCE_SECONDS = 5
"""A server that answers 500 for this long has started, and has a fault."""
OUTPUT_LENGTH = 3000
NOT_FOUND = 127
NO_FRAMEWORK = re.compile(r"No module named '?(django|fastapi|flask|uvicorn)'?$", re.M)
"""What Python says in place of exit 127. A library may have the framework only among its extras."""


class ReadinessProbe:
    """Tells whether the service at a port is ready, and keeps what was last seen."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._first_error_at: float | None = None
        self.last_seen = "its port stayed closed"
        self.is_open = False

    def passes(self, port: int, seconds: float) -> bool:
        self.is_open = ports.is_open(port)
        if not (self.is_open and self._path):
            return self.is_open
        answer = plain_http.get(port, self._path, max(min(seconds, PROBE_SECONDS), 1))
        if not answer.status or answer.status in STILL_STARTING:
            self.last_seen = f"{self._path} gave {answer.status or answer.error}"
            return False
        if answer.status < 500:
            return True
        self.last_seen = f"{self._path} gave {answer.status}"
        self._first_error_at = self._first_error_at or time.monotonic()
        return time.monotonic() - self._first_error_at > ERROR_PATIENCE_SECONDS


class ServiceProcess:
    """A service with a command. `port` is where it listens, which may change while it gets ready."""

    def __init__(self, service: Service, port: int, command: ProjectCommand, log: Log) -> None:
        self.service, self.port = service, port
        self._log, self._tail = log, Tail(50_000)
        self._tree = ProcessTree.new()
        self._command = replace(command, variables={**command.variables, self._tree.tag: "1"})
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name=f"service {service.name}", daemon=True)
        self._exit_code = 0
        self._own_error: Exception | None = None
        """What went wrong in omc itself, such as a full disk. It is raised, so that the service is not blamed."""
        self._writing = threading.Lock()

    @property
    def output(self) -> str:
        """The end of what it has printed."""
        with self._writing:
            text = self._tail.text()
        return clip(text.replace(f"{self._command.checkout}/", "").strip(), OUTPUT_LENGTH)

    def start(self) -> ServiceFailure | None:
        """Returns when it is ready, or with the reason why it is not."""
        self._log.line(f"$ {self.service.command}  # PORT={self.port}")
        self._thread.start()
        return self._wait_until_ready() or self._run_setup()

    def stop(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()

    def death(self) -> ServiceFailure | None:
        """The failure, if it has ended although nobody stopped it."""
        self._thread.join(POLL_SECONDS)
        return None if self._thread.is_alive() else self._failure(f"ended with exit {self._exit_code} while in use")

    def files_being_written(self) -> Iterator[Path]:
        """Empty on macOS, which does not tell how a file was opened."""
        for process in process_tree.members([self._tree]):
            with suppress(*UNREADABLE):
                yield from (Path(file.path) for file in process.open_files() if getattr(file, "mode", "r") != "r")

    def _run(self) -> None:
        try:
            self._exit_code = replace(self._command, until=self._stop.is_set).run(self._take).code
        except sqlite3.Error as error:
            self._own_error = error
        except (OmcError, OSError) as error:
            self._exit_code = 1
            self._take(f"{error}\n".encode(errors="replace"))

    def _take(self, block: bytes) -> None:
        with self._writing:
            self._log.write(block)
            self._tail.add(block)

    def _wait_until_ready(self) -> ServiceFailure | None:
        service, probe = self.service, ReadinessProbe(self.service.ready)
        deadline = time.monotonic() + service.ready_timeout
        next_look = time.monotonic() + LOOK_SECONDS
        while not probe.passes(self.port, deadline - time.monotonic()):
            self._thread.join(POLL_SECONDS)
            if not self._thread.is_alive():
                hint = "" if self._exit_code else ". Its command has to stay in the foreground"
                cause = f"ended with exit {self._exit_code} before it was ready{hint}"
                lacks_program = self._exit_code == NOT_FOUND or bool(NO_FRAMEWORK.search(self.output))
                return self._failure(cause, lacks_program=lacks_program)
            if time.monotonic() > deadline or self._command.context.stopping():
                others = [] if probe.is_open else self._listening_ports()
                seen = f"it listens on port {others[0]}, and not on $PORT" if others else probe.last_seen
                return self._failure(f"was not ready after {service.ready_timeout:g} s: {seen}", timed_out=True)
            if service.may_ignore_port and time.monotonic() > next_look:
                next_look = time.monotonic() + LOOK_SECONDS
                self.port = self._port_in_use() or self.port
        return None

    def _port_in_use(self) -> int | None:
        """The port on which it serves HTTP, if that is another than it was given."""
        listening = self._listening_ports()
        others = [] if self.port in listening else listening
        # A debugger answers 400, and a socket for live reloading 426.
        return next((port for port in others if plain_http.get(port, "/", 1).status not in (None, 400, 426)), None)

    def _listening_ports(self) -> list[int]:
        found: set[int] = set()
        for process in process_tree.members([self._tree]):
            with suppress(*UNREADABLE):
                sockets = process.net_connections("tcp")
                found.update(each.laddr.port for each in sockets if each.laddr and each.status == psutil.CONN_LISTEN)
        return sorted(found)

    def _run_setup(self) -> ServiceFailure | None:
        if not self.service.setup:
            return None
        self._take(f"$ {self.service.setup}\n".encode(errors="replace"))
        ended = replace(self._command, command=self.service.setup).run(self._take)
        if ended.code or ended.timed_out:
            ending = "ran out of time" if ended.timed_out else f"ended with exit {ended.code}"
            return self._failure(f"got ready, but its setup {ending}")
        return None

    def _failure(self, cause: str, timed_out: bool = False, lacks_program: bool = False) -> ServiceFailure:
        if self._own_error:
            raise self._own_error
        return ServiceFailure(
            service=self.service.name,
            cause=redact(cause),
            command=redact(self.service.command),
            output=self.output,
            timed_out=timed_out,
            lacks_program=lacks_program,
        )
