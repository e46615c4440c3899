"""Runs checks and agents with a time limit, and ends every process that they started."""

import os
import selectors
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import psutil

from omc.core import db, debug, lifeline, process_tree, programs
from omc.core.output import Lines
from omc.core.process_tree import CLOCK_SLACK_SECONDS, ProcessTree

TICK_SECONDS = 0.05
GRACE_SECONDS = 3.0
LOOK_SECONDS = 1.0
"""How often a running program's descendants are listed."""

Sink = Callable[[bytes], None]


@dataclass(frozen=True)
class Exit:
    """How a supervised program ended."""

    code: int
    timed_out: bool
    """Whether it was ended because its time ran out, or because the run was stopped."""


@dataclass(frozen=True)
class Supervisor:
    """Runs programs for one run, and records them in the database so that they can be found after a crash."""

    run_id: str
    stopping: Callable[[], bool] = lambda: False
    """Tells whether the run is being cancelled or paused. The running program is then stopped."""

    def run(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        env: Mapping[str, str],
        timeout: float,
        stdout: Sink,
        stderr: Sink | None = None,
        stdin: str | IO[bytes] = "",
        should_stop: Callable[[], bool | None] = lambda: False,
        stop_signal: signal.Signals = signal.SIGTERM,
        spools_stdout: bool = False,
    ) -> Exit:
        """Runs a program until it ends, its time is up or `should_stop` says so, then kills what it left running.

        `stdout` and `stderr` are called with blocks of whole lines. Without `stderr`, both streams go to `stdout` in
        the order they were written. With `spools_stdout`, the program writes to a file that is read as it grows. That
        is for a program that exits without waiting for a full pipe, and so would lose its last lines. `stdin` is the
        whole input, or the end of a pipe.
        """
        tree = ProcessTree.new()
        db.execute("INSERT INTO processes VALUES (?, ?, ?, ?, NULL)", tree.tag, self.run_id, str(cwd), tree.started)
        # The debug log is omc's own. A check or an agent must behave the same with it and without it.
        variables = {name: value for name, value in env.items() if name != debug.VARIABLE}
        child = None
        spool = tempfile.TemporaryFile() if spools_stdout else None  # noqa: SIM115
        started = programs.log_start(argv)
        try:
            lifeline.watch(tree)
            with _file_with(stdin) if isinstance(stdin, str) else stdin as given:
                child = subprocess.Popen(
                    argv,
                    cwd=cwd,
                    env={**variables, tree.tag: "1", "PWD": str(cwd)},
                    stdin=given,
                    stdout=spool or subprocess.PIPE,
                    stderr=subprocess.PIPE if stderr else subprocess.STDOUT,
                    start_new_session=True,
                )
            tree = tree._replace(session=child.pid)
            lifeline.watch(tree)
            db.execute("UPDATE processes SET pid = ? WHERE tag = ?", child.pid, tree.tag)
            with _Pipes(
                {child.stdout: stdout, child.stderr: stderr}, _Spool(spool, stdout) if spool else None
            ) as pipes:
                deadline = time.monotonic() + timeout
                next_look = time.monotonic() + LOOK_SECONDS
                while not (self.stopping() or should_stop()) and time.monotonic() < deadline:
                    if pipes.wait_for(child, TICK_SECONDS):
                        break
                    if time.monotonic() > next_look:
                        tree, next_look = process_tree.with_leavers(tree), time.monotonic() + LOOK_SECONDS
                        lifeline.watch(tree)
                unfinished = child.poll() is None
                timed_out = unfinished and (time.monotonic() >= deadline or self.stopping())
                members = process_tree.members([tree])
                if unfinished:
                    process_tree.signal_group(child.pid, stop_signal)
                    pipes.wait_for(child, GRACE_SECONDS)
                if members or unfinished:
                    process_tree.kill([tree], members)
                code = child.wait()
                pipes.drain()
        except BaseException as error:
            programs.log_end(argv, type(error).__name__, started)
            if child:
                process_tree.kill([tree])
                child.wait()
            raise
        finally:
            if spool:
                spool.close()
            lifeline.release(tree)
            db.execute("DELETE FROM processes WHERE tag = ?", tree.tag)
        programs.log_end(argv, f"stopped, exit {code}" if unfinished else f"exit {code}", started)
        return Exit(code, timed_out)


@contextmanager
def _file_with(text: str) -> Iterator[IO[bytes]]:
    with tempfile.TemporaryFile() as file:
        file.write(text.encode(errors="replace"))
        file.seek(0)
        yield file


def stop_orphans(run_id: str) -> None:
    """Ends what a dead owner of the run left running. The caller must own the run."""
    for tag, started, pid in db.execute("SELECT tag, started, pid FROM processes WHERE run_id = ?", run_id):
        session = pid if pid and is_same_process(pid, started) else None
        process_tree.terminate([ProcessTree(tag, started, session)], GRACE_SECONDS)
        db.execute("DELETE FROM processes WHERE tag = ?", tag)


def is_same_process(pid: int, started: float) -> bool:
    """Whether `pid` is alive and is the process that started at that time, not a later one that got the same number."""
    try:
        process = psutil.Process(pid)
        return abs(process.create_time() - started) < CLOCK_SLACK_SECONDS and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


class _Spool:
    """Reads a file that a child is writing, and passes whole lines to the sink."""

    def __init__(self, file: IO[bytes], sink: Sink) -> None:
        self._file, self._sink, self._lines, self._position = file, sink, Lines(), 0

    def pump(self, is_complete: bool = False) -> None:
        """Passes on what has been written so far. Once the file is complete, also a last line that has no end."""
        size = os.fstat(self._file.fileno()).st_size
        while data := os.pread(self._file.fileno(), max(min(size - self._position, 1 << 16), 0), self._position):
            self._position += len(data)
            self._feed(data)
        if is_complete:
            self._feed(b"")

    def _feed(self, data: bytes) -> None:
        for block in self._lines.feed(data):
            self._sink(block)


class _Pipes:
    """Reads a child's stdout and stderr without blocking, and passes whole lines to their sinks."""

    def __init__(self, sinks: Mapping[IO[bytes] | None, Sink | None], spool: _Spool | None) -> None:
        self._spool = spool
        self._selector = selectors.DefaultSelector()
        self._files = [pipe for pipe in sinks if pipe]
        for pipe in self._files:
            self._selector.register(pipe, selectors.EVENT_READ, (Lines(), sinks[pipe]))

    def __enter__(self) -> "_Pipes":
        return self

    def __exit__(self, *_: object) -> None:
        self._selector.close()
        for pipe in self._files:
            pipe.close()

    def wait_for(self, child: "subprocess.Popen[bytes]", seconds: float) -> bool:
        """Passes output on until the child ends or the time is up. Returns whether the child has ended."""
        until = time.monotonic() + seconds
        while child.poll() is None:
            left = until - time.monotonic()
            if left <= 0:
                return False
            self._pump(min(left, TICK_SECONDS) if self._selector.get_map() else 0.002)
        return True

    def drain(self) -> None:
        """Passes on the output that is still in the pipes."""
        until = time.monotonic() + GRACE_SECONDS
        while self._pump(0) and time.monotonic() < until:
            pass
        if self._spool:
            self._spool.pump(is_complete=True)

    def _pump(self, seconds: float) -> bool:
        """Reads once from each pipe that has data within `seconds`. Returns whether any had."""
        ready = self._selector.select(seconds)
        for key, _ in ready:
            lines, sink = key.data
            data = os.read(key.fd, 1 << 16)
            if not data:
                self._selector.unregister(key.fileobj)
            for block in lines.feed(data):
                sink(block)
        if self._spool:
            self._spool.pump()
        return bool(ready)
