"""Runs inside the sandbox for a whole turn, and starts each command that omc passes to it.

Usage: python -I -S runner.py SOCKET
"""

import fcntl
import marshal
import os
import select
import signal
import socket
import subprocess
import sys
import termios
import time
from contextlib import suppress

CANNOT_RUN = 126
GRACE_SECONDS = 1.0
BLOCK_BYTES = 1 << 16


def main(address: str) -> None:
    # Where it is the first process of its namespace, it also inherits every orphan.
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    # A handler, since commands would inherit SIG_IGN. The agent's `pkill python` must not end its own shell.
    signal.signal(signal.SIGTERM, lambda *_: None)
    control = socket.socket(socket.AF_UNIX)
    os.chdir(os.path.dirname(address))
    control.connect(os.path.basename(address))
    while True:
        size, files, _, _ = socket.recv_fds(control, 4, 4)
        if not size:
            return
        argv, cwd, changes = marshal.loads(control.recv(int.from_bytes(size, "big"), socket.MSG_WAITALL))
        control.sendall(b".")
        if not os.fork():
            try:
                control.close()
                env = {name: value for name, value in {**os.environ, **changes}.items() if value is not None}
                _serve(argv, cwd, env, *files)
            finally:
                os._exit(0)
        for file in files:
            os.close(file)


def _serve(argv: list[str], cwd: str, env: dict[str, str], stdin: int, stdout: int, stderr: int, client: int) -> None:
    """Runs one command, copies its output to the client's streams, and tells the client its exit code.

    The command gets pipes of its own. An agent would wait for the end of its streams, which a server that is left in
    the background keeps open.
    """
    child_ended, waking = os.pipe()
    os.set_blocking(waking, False)
    signal.set_wakeup_fd(waking)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    is_one_stream = os.path.sameopenfile(stdout, stderr) and os.fstat(stdout).st_ino
    errors = subprocess.STDOUT if is_one_stream else subprocess.PIPE
    try:
        child = subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=stdin, stdout=subprocess.PIPE, stderr=errors, start_new_session=True
        )
    except OSError as error:
        _write(stderr, f"omc: {error}\n".encode(errors="replace"))
        _write(client, bytes([CANNOT_RUN]))
        return
    targets = {pipe.fileno(): target for pipe, target in ((child.stdout, stdout), (child.stderr, stderr)) if pipe}
    while child.poll() is None:
        for ready in select.select([client, child_ended, *targets], [], [])[0]:
            if ready == client:  # it sends nothing more, so the agent has stopped it
                _stop(child)
                return
            data = os.read(ready, BLOCK_BYTES)
            if ready in targets and data:
                _write(targets[ready], data)
            elif ready in targets:
                del targets[ready]
    for pipe, target in targets.items():
        if waiting := int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder):
            _write(target, os.read(pipe, waiting))
    for stream in (stdin, stdout, stderr):
        os.close(stream)
    _write(client, bytes([child.returncode if child.returncode >= 0 else 128 - child.returncode]))
    _discard_output(set(targets))


def _write(file: int, data: bytes) -> None:
    """Writes all of the data, also to a file that does not block. Nothing is written once its reader has gone."""
    with suppress(BrokenPipeError, ConnectionError):
        while data:
            select.select([], [file], [])
            with suppress(BlockingIOError):
                data = data[os.write(file, data) :]


def _stop(child: "subprocess.Popen[bytes]") -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        os.killpg(child.pid, signal.SIGKILL)


def _discard_output(pipes: set[int]) -> None:
    """Reads on for as long as a process in the background writes, which would otherwise die of a broken pipe."""
    while pipes:
        pipes -= {pipe for pipe in select.select(list(pipes), [], [])[0] if not os.read(pipe, BLOCK_BYTES)}


if __name__ == "__main__":
    main(sys.argv[1])
