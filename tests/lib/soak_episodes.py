"""The soak's episodes: one piece of omc's work each, the faults that strike it, and what must hold afterwards."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
from forge_rig import GitHub
from support import LIB, World

from omc.core.db import BUSY_SECONDS

MAX_FAULTS = 5
PARTS = "abc"
ALL_MENDED = "grep -c mended a.part && grep -c mended b.part && grep -c mended c.part"
PLAN = {"tasks": [{"id": part, "description": f"Mend {part}", "check": f"grep mended {part}.part"} for part in PARTS]}
OLD_TEST = "import unittest\n\nclass Old(unittest.TestCase):\n    def test_old(self): pass\n"
LISTEN = "import os, socket; s = socket.create_server(('127.0.0.1', int(os.environ['PORT'])))\nwhile 1: s.accept()"
CONNECT = "import os, socket; socket.create_connection(('127.0.0.1', int(os.environ['OMC_SERVICE_DB_PORT'])))"
PYTHON = f"{sys.executable} -B -S"


def processes_in(folder):
    return [each for each in psutil.process_iter(["cwd"]) if Path(each.info["cwd"] or "/").is_relative_to(folder)]


class Run:
    """One run, struck until it ends. In some, the author only claims to have done the work."""

    files = {}
    check_command = ALL_MENDED
    status_of_a_lie = "failed"
    lines_of_progress = 5
    """A fault comes after at most so many."""

    def __init__(self, folder, notes, dice):
        for each in (folder, notes):
            each.mkdir()
        self.world, self.notes, self.dice, self.struck = World(folder), notes, dice, []
        self.world.commit({f"{part}.part": "broken" for part in PARTS} | self.files)
        self.world.write({"uncommitted": "the user's"})
        (notes / "ledger").touch()
        command = [sys.executable, "-I", "-S", str(LIB / "soak_agent.py"), str(notes)]
        self.world.configure(worker="soak", workers={"soak": {"command": command}})
        self.prepare()
        self.lies = self.status_of_a_lie and dice.random() < 0.3
        if self.lies:
            (notes / "lies").touch()
        self.view = self.world.users_view()

    def __str__(self):
        return f"{type(self).__name__} after {self.struck}"

    def prepare(self):
        """Whatever comes before the first fault."""

    def first_command(self):
        return ["run", "Mend the parts"]

    def command(self):
        return (
            ["resume"]
            if self.stored()
            else [*self.first_command(), "--check", self.check_command, "--max-iterations", 2]
        )

    def stored(self):
        runs = self.world.omc("status", "--json").json
        return runs[0] if runs else None

    def is_finished(self, run):
        return bool(run) and run.get("status") == "verified"

    def strike(self):
        """Says whether the run can be struck again."""
        fault = self.dice.choice([self.kill, self.kill_all, self.fill_disk, self.fill_disk, self.lock, self.garble])
        lines, seconds = self.dice.randint(1, self.lines_of_progress), self.dice.uniform(0, 0.25)
        process = self.world.start(*self.command())
        for _ in range(lines):
            process.stderr.readline()
        time.sleep(seconds)
        was_running = process.poll() is None
        if was_running:
            with fault(process):
                ended = self.world.wait(process)
            assert "Traceback" not in ended.err, ended.err
            if fault != self.garble or not (self.notes / "garbage").exists():
                self.struck.append(fault.__name__)
        (self.notes / "garbage").unlink(missing_ok=True)
        has_ended_as_a_lie = self.lies and not was_running
        return len(self.struck) < MAX_FAULTS and not has_ended_as_a_lie and not self.is_finished(self.stored())

    @contextmanager
    def kill(self, process):
        process.kill()
        yield

    @contextmanager
    def kill_all(self, process):
        """As a power cut does, with git in the middle of its work."""
        with suppress(psutil.Error):
            (owner := psutil.Process(process.pid)).suspend()
            for child in owner.children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
        process.kill()
        yield

    @contextmanager
    def fill_disk(self, _):
        filler = self.world.folder.parent / "filler"
        with filler.open("wb", buffering=0) as file:
            with suppress(OSError):
                while True:
                    file.write(bytes(1 << 20))
            file.truncate(file.tell() - self.dice.choice([0, 0, 8, 40]) * 1024)
        yield
        filler.unlink()

    @contextmanager
    def lock(self, process):
        with closing(sqlite3.connect(self.world.folder.parent / "oh-my-crew/omc.db", timeout=60)) as database:
            database.execute("BEGIN IMMEDIATE")
            with suppress(subprocess.TimeoutExpired):
                process.wait(self.dice.choice([0.5] * 7 + [BUSY_SECONDS + 2]))
        yield

    @contextmanager
    def garble(self, _):
        (self.notes / "draft").write_text(str(self.dice.random()))
        (self.notes / "draft").rename(self.notes / "garbage")
        yield

    def check(self):
        """Lets the work end in peace, and then looks for a false status, lost work and orphans."""
        world = self.world
        # The first resume may only report a halt that a fault had caused.
        for _ in range(3):
            run = world.omc(*self.command(), "--json")
            if self.is_finished(run.json) or (self.lies and run.json.get("status") == self.status_of_a_lie):
                break
        assert run.json.get("status") == (self.status_of_a_lie if self.lies else "verified"), f"{self}: {run.out[:900]}"
        ledger = [json.loads(line) for line in (self.notes / "ledger").read_text().splitlines()]
        if not self.lies:
            delivered = sorted(name for name in world.files_in(run) if name.endswith(".txt"))
            assert all(world.file_in(run, f"{part}.part") == "mended\n" for part in PARTS), str(self)
            assert {"approved": delivered} in ledger, str(self)
            self.check_result(run, ledger)
        assert not processes_in(world.folder.parent), str(self)
        assert world.omc("clean", "--all").code == 0
        kept = world.git("log", "--all", "--name-only", "--format=").split()
        assert {entry["wrote"] for entry in ledger if "wrote" in entry} <= set(kept), str(self)
        assert world.users_view() == self.view, str(self)
        world.git("fsck", "--no-dangling")

    def check_result(self, run, ledger):
        """What else must hold of a verified run of this kind."""


class Team(Run):
    def first_command(self):
        (self.notes / "plan.json").write_text(json.dumps(PLAN))
        return ["team", "3:soak", "--plan", self.notes / "plan.json"]


class Proof(Run):
    """The checks pass from the start. A lying author writes a test that asserts nothing."""

    files = {"test_old.py": OLD_TEST, "double.py": "def double(n):\n    return None\n"}
    check_command = f"{PYTHON} -m unittest -v"
    status_of_a_lie = "unverified"
    lines_of_progress = 9

    def check_result(self, run, ledger):
        assert run["proof"]["kind"] == "new-test" and run["proof"]["mutants"]["killed"], str(self)


class Attempts(Proof):
    lines_of_progress = 16

    def first_command(self):
        return [*super().first_command(), "--attempts", 2]

    def check_result(self, run, ledger):
        super().check_result(run, ledger)
        assert [each["is_chosen"] for each in run["attempts"]].count(True) == 1, str(self)


class Service(Run):
    files = {"listen.py": LISTEN, "connect.py": CONNECT}
    check_command = f"{PYTHON} connect.py && {ALL_MENDED}"
    lines_of_progress = 7

    def prepare(self):
        self.world.configure(services={"db": {"command": f"{PYTHON} listen.py"}})


class AfterARun(Run):
    def prepare(self):
        assert self.world.omc(*super().command(), "--json")["status"] == "verified"


class Reply(AfterARun):
    text = "One more file, please"

    def command(self):
        return ["resume"] if self.stored()["replies"] else ["reply", self.text]

    def is_finished(self, run):
        return super().is_finished(run) and bool(run["replies"])

    def check_result(self, run, ledger):
        assert run["replies"] == [self.text], str(self)
        assert any(self.text in entry.get("brief", "") for entry in ledger), str(self)


class PullRequest(AfterARun):
    """The run began with an uncommitted change, so it is judged again before it is pushed."""

    files = {"tracked": "as committed"}
    status_of_a_lie = None

    def prepare(self):
        self.forge = GitHub(self.world)
        self.forge.add()
        self.world.write({"tracked": "edited since"})
        super().prepare()

    def command(self):
        return ["pr"] if self.stored()["status"] == "verified" else ["resume"]

    def is_finished(self, run):
        return super().is_finished(run) and bool(run["pull_request"])

    def check_result(self, run, ledger):
        forge = self.forge
        assert forge.head() == self.world.git("rev-parse", run["branch"]), str(self)
        assert forge.git("rev-list", "--count", f"main..{forge.head()}").stdout == "1\n", str(self)
        assert forge.git("show", f"{forge.head()}:tracked").stdout == "as committed", str(self)
        assert forge.git("cat-file", "-e", f"{forge.head()}:uncommitted").returncode, str(self)
        forge.close()


EPISODES = (Run, Team, Proof, Attempts, Service, Reply, PullRequest)
