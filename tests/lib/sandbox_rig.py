"""Chooses the sandbox's backend for a test, and runs shell scripts in it as checks."""

import os
import shlex
import subprocess
import sys

import pytest
from support import CALC, FIX, missing, write

from omc.sandbox import launcher

BACKENDS = ("bubblewrap", "Landlock")


def use_backend(name, folder):
    """For Landlock, puts a bwrap first on PATH that does not start, as in many containers."""
    if sys.platform != "linux":
        pytest.skip("this backend is Linux's")
    if name == "bubblewrap":
        trial = "bwrap --unshare-user --ro-bind / / --dev /dev true"
        if subprocess.run(trial, shell=True, capture_output=True).returncode:
            pytest.skip("bubblewrap is not installed, or cannot start")
        return
    if launcher.landlock_version() < 3:
        missing("a kernel with Landlock 3")
    add_program(folder / "no-bubblewrap/bwrap", "exit 1")
    put_on_path(folder / "no-bubblewrap")


def add_program(path, script):
    write(path.parent, {path.name: f"#!/bin/sh\n{script}\n"})
    path.chmod(0o755)


def put_on_path(folder):
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"


def probe_script(probes):
    """Prints the name of each probe that succeeds."""
    lines = (
        f"if (\n{code}\n) >/dev/null 2>&1; then echo {shlex.quote(f'works: {name}')}; fi"
        for name, code in probes.items()
    )
    return "\n".join(lines) + "\n"


def working(log):
    return {line.removeprefix("works: ") for line in log.splitlines() if line.startswith("works: ")}


def logs(world, pattern):
    return "".join(file.read_text() for file in sorted(world.state.glob(f"runs/*/logs/{pattern}")))


def probe(world, probes, *args, files=None, sandbox=None, **options):
    """The probes that succeed when an agent adds them to the code that the check runs."""
    world.commit({**CALC, "extra.txt": "", "check.sh": f"bash extra.txt\n{CALC['check.sh']}", **(files or {})})
    world.configure(sandbox=sandbox or {})
    world.script({"write": {**FIX["write"], "extra.txt": probe_script(probes)}})
    run = world.run("--check", "sh check.sh", *args, **options)
    assert run["status"] == "verified", run.err + logs(world, "*")
    return working(logs(world, "*-check-*"))
