"""Runs a project's real test command, whole or narrowed, as the gate does but without a run around it."""

import os
import subprocess
import tempfile
from pathlib import Path

from support import PATH, scratch_environment, write

from omc.toolchains import model
from omc.toolchains.reports import Reports
from omc.toolchains.selection import left_tests_out, narrow
from omc.toolchains.wanted_tests import wanted_tests


class Suite:
    def __init__(self, folder, files, command, **env):
        self.root, self.files, self.command = folder / "check out", set(files), command
        write(self.root, files)
        self.env = scratch_environment(folder) | {"CI": "true", "NO_COLOR": "1"}
        self.env["PATH"] = os.pathsep.join([str(self.root / "node_modules/.bin"), PATH])
        del self.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
        self.env |= env

    def run(self, cases=(), files=(), defined_in=()):
        selection = model.TestSelection(cases=tuple(cases), files=tuple(files), defined_in=tuple(defined_in))
        with tempfile.TemporaryDirectory(prefix="scratch folder", dir=self.root.parent) as scratch:
            reports = Reports(Path(scratch), self.root)
            env = reports.environment(self.env)
            wanted = wanted_tests(selection, self.root, "", self.files, Path(scratch))
            narrowed = narrow(self.command, env, wanted)
            command, env, _ = narrowed
            ended = subprocess.run(
                ["bash", "-c", command], cwd=self.root, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            )
            self.output = ended.stdout.decode()
            counts = reports.counts(self.output, cut=False)
            result = model.CheckResult(exit_code=ended.returncode, counts=counts, narrowed=narrowed.took_effect)
        assert not (result.narrowed and left_tests_out(selection, result)), self.output
        return result

    def all_cases(self):
        """Runs the whole command, which has to name every test."""
        counts = self.run().counts
        assert counts and counts.cases and counts.names_all, self.output
        return counts.cases

    def ran(self, **selection):
        """The tests that a narrowed run does not skip. The run has to exit with 0, unless one of them fails."""
        result = self.run(**selection)
        assert result.narrowed and bool(result.exit_code) == bool(result.counts.failed), self.output
        return {case for case in result.counts.cases if case.status != "skipped"}


def named(cases, *names):
    found = {case for case in cases if case.name in names}
    assert {case.name for case in found} == set(names), cases
    return found
