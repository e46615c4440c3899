"""Runs a project's detected setup and test check with the real tools, as the gate does but without a run around it."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from project_samples import Files
from support import write

from omc.core.text import ESCAPES
from omc.toolchains import detect, environment
from omc.toolchains.model import TestSelection
from omc.toolchains.reports import Reports
from omc.toolchains.selection import narrow
from omc.toolchains.wanted_tests import wanted_tests


class Checkout:
    def __init__(self, folder, files):
        self.folder, self.root, self.files = folder, folder / "check out", {}
        self.change(files)

    def change(self, files):
        self.files |= files
        write(self.root, files)
        self.packages = detect(Files(self.files), "", ())

    def shell(self, command, cwd="", env=None):
        done = subprocess.run(
            command,
            shell=True,
            cwd=self.root / cwd,
            env=env or self.environment(cwd),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        self.exit_code, self.output = done.returncode, re.sub(ESCAPES, "", done.stdout)

    def environment(self, cwd):
        return environment(self.packages, cwd, self.root, self.folder / "workspace", {**os.environ, "CI": "true"})

    def set_up(self):
        for setup in dict.fromkeys(setup for package in self.packages for setup in package.setup):
            self.shell(setup.command, setup.cwd)
            assert not self.exit_code, self.output

    def test(self, **selection):
        """The counts of the one test check, or of only the selected `cases` or `files`."""
        (check,) = [check for package in self.packages for check in package.checks if check.kind == "test"]
        scratch = Path(tempfile.mkdtemp(" scratch", dir=self.folder))
        reports = Reports(scratch, self.root / check.cwd)
        command, env = check.command, reports.environment(self.environment(check.cwd))
        if selection:
            wanted = wanted_tests(TestSelection(**selection), self.root, check.cwd, set(self.files), scratch)
            command, env, _ = narrow(command, env, wanted)
        self.shell(command, check.cwd, env)
        return reports.counts(self.output, cut=False)
