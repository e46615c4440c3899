"""A Temporal server, a git remote, and machines that each have a home and a clone of their own."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from support import ANY_CHANGE, need, scratch_environment, wait_for, write
from team_rig import task

from omc.testing import ScriptedAgent

APPROVE = ["echo", '{"verdict": "approve"}']
OWN_FILE = "echo $OMC_TASK_ID $MACHINE >> $OMC_TASK_ID.txt"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def answers(host, port):
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0


@contextmanager
def serving(argv, log, **options):
    with log.open("w") as out:
        process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=out, stderr=out, process_group=0, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def temporal_server(folder, *flags, host="127.0.0.1", port=None, inside=()):
    need("temporal")
    port, log = port or free_port(), folder / "temporal.log"
    argv = [*inside, "temporal", "server", "start-dev", "--headless", "--ip", host, "--port", str(port), *flags]
    with serving(argv, log, env=scratch_environment(folder)) as process:
        wait_for(lambda: "Server:" in log.read_text() or process.poll() is not None)
        assert process.poll() is None, log.read_text()
        yield f"{host}:{port}"


@dataclass
class Machine:
    process: subprocess.Popen
    home: Path

    @property
    def said(self):
        return (self.home / "said").read_text()

    @property
    def state(self):
        return self.home / ".local/state/oh-my-crew"

    def await_saying(self, words):
        wait_for(lambda: words in self.said or self.process.poll() is not None)
        assert words in self.said, self.said


class Fleet:
    """The world is the coordinator. It has a reviewer, and no worker named `w`."""

    def __init__(self, world, address, files=None):
        self.world, self.address, self.machines = world, address, []
        self.remote = self.url = world.folder / "remote.git"
        world.commit(files or {"README": "A project.\n"})
        world.git("clone", "-q", "--bare", ".", self.remote)
        world.git("remote", "add", "origin", self.remote)
        world.configure(reviewer="r", workers={"r": {"command": APPROVE}})

    def home(self, name):
        home = self.world.folder / name
        if not (home / "clone").exists():
            self.world.git("clone", "-q", self.remote, home / "clone")
            self.world.git("remote", "set-url", "origin", self.url, cwd=home / "clone")
        return home

    def script(self, **tasks):
        self.agent = ScriptedAgent(self.world.folder / "agent", {"executor": [{"run": OWN_FILE}], **tasks})
        return self.agent.command

    def machine(self, name, does=OWN_FILE, *flags, inside=(), env=None, cwd="clone", worker="w", ready=True, **config):
        """`does` is a shell line, or a command."""
        home, command = self.home(name), ["sh", "-c", does] if isinstance(does, str) else does
        write(home, {".config/oh-my-crew/config.jsonc": json.dumps({"workers": {"w": {"command": command}}, **config})})
        argv = [sys.executable, "-m", "omc", "fleet", "worker", "--temporal", self.address, "--worker", worker]
        with (home / "said").open("w") as said:
            process = subprocess.Popen(
                [*inside, *argv, "--name", name, *map(str, flags)],
                cwd=home / cwd,
                env={**os.environ, "HOME": str(home), "MACHINE": name, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=said,
                stderr=said,
            )
        self.machines.append(Machine(process, home))
        if ready:
            self.machines[-1].await_saying("is ready")
        return self.machines[-1]

    def team(self, lineup, tasks, *flags, check=ANY_CHANGE):
        """The arguments of omc."""
        plan = self.world.folder / "plan.json"
        plan.write_text(json.dumps({"tasks": [task(each) if isinstance(each, str) else each for each in tasks]}))
        return ["team", lineup, "--fleet", self.address, "--plan", plan, "--check", check, "--json", *flags]

    def run(self, *args, **options):
        return self.world.omc(*self.team(*args, **options))

    def start(self, *args, **options):
        return self.world.start(*self.team(*args, **options))

    def status(self):
        """Of this fleet's repository, since tests share a server."""
        found = self.world.omc("fleet", "status", "--temporal", self.address, "--json").json
        runs = {run["id"] for run in self.world.omc("status", "--json").json}
        ours = [each for each in found["machines"] if each["repository"] == str(self.remote).removesuffix(".git")]
        return ours, {each["task"]: each for each in found["tasks"] if each["run"] in runs}

    def private_refs(self):
        return self.world.git("for-each-ref", "--format=%(refname)", "refs/omc", cwd=self.remote).split()

    def landed(self, run):
        subjects = self.world.git("log", "--reverse", "--format=%s", f"main..{run['branch']}").splitlines()
        return [subject.partition(":")[0] for subject in subjects]

    def stop(self):
        for machine in self.machines:
            machine.process.terminate()
        for machine in self.machines:
            try:
                machine.process.wait(30)
            finally:
                machine.process.kill()
