"""Starts `runner.py` in the sandbox, and passes commands to it."""

import marshal
import math
import signal
import socket
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from omc import sandbox
from omc.core import local_socket
from omc.core.errors import OmcError
from omc.core.expected_errors import EXPECTED_ERRORS
from omc.core.output import Tail
from omc.core.process import Supervisor
from omc.sandbox.landlock import PLAIN_PYTHON
from omc.sandbox.request import Request

PROGRAM = Path(__file__).with_name("runner.py")
POLL_SECONDS = 0.05
PATIENCE_SECONDS = 60


class SandboxedRunner:
    """One sandbox. It starts with its first command, and again if a command has killed it."""

    def __init__(self, request: Request, address: Path, supervisor: Supervisor) -> None:
        """`address` is a free name for a socket, in a folder that the sandbox may read."""
        self._request, self._address, self._supervisor = replace(request, isolates_processes=True), address, supervisor
        self._control: socket.socket | None = None
        self._thread: threading.Thread | None = None
        self._output = Tail(2000)
        self._is_closing = False
        self.env: Mapping[str, str] = {}
        """The environment in the sandbox, once it has started."""

    def start(self) -> None:
        """Makes sure that it runs. Raises OmcError if it cannot."""
        if self._thread and self._thread.is_alive():
            return
        self.close()
        with local_socket.listening(self._address) as listener:
            listener.settimeout(POLL_SECONDS)
            self._thread = threading.Thread(target=self._supervise, name="omc-shell-sandbox")
            self._thread.start()
            while not self._control and self._thread.is_alive():
                with suppress(TimeoutError):
                    self._control = listener.accept()[0]
        if not self._control:
            raise OmcError(f"the sandbox could not start: {self._output.text().strip()}")
        self._control.settimeout(PATIENCE_SECONDS)

    def run(self, argv: Sequence[str], cwd: str, changes: Mapping[str, str | None], files: Sequence[int]) -> None:
        """Starts a command. `files` are its three streams, and the connection that waits for its exit code."""
        assert self._control
        message = marshal.dumps((list(argv), cwd, dict(changes)))
        socket.send_fds(self._control, [len(message).to_bytes(4, "big")], files)
        self._control.sendall(message)
        self._control.recv(1)  # macOS may lose a socket that is closed while it is on its way

    def close(self) -> None:
        """Ends it, and all that its commands have started."""
        control, self._control = self._control, None
        self._is_closing = True
        if control:
            control.close()
        if self._thread:
            self._thread.join()
        self._is_closing = False

    def _supervise(self) -> None:
        try:
            with sandbox.confined([*PLAIN_PYTHON, str(PROGRAM), str(self._address)], self._request) as (argv, env):
                self.env = env
                self._supervisor.run(
                    argv,
                    cwd=self._request.checkout,
                    env=env,
                    timeout=math.inf,
                    stdout=self._output.add,
                    should_stop=lambda: self._is_closing,
                    stop_signal=signal.SIGKILL,
                )
        except EXPECTED_ERRORS as error:
            self._output.add(str(error).encode(errors="replace"))
