"""Gathers what the runners in one check reported, counting each runner once."""

import shlex
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from omc.toolchains.model import TestCounts
from omc.toolchains.output.junit import read_report, written_since
from omc.toolchains.output.results import Result
from omc.toolchains.output.runners import read_text


class Reports:
    """Made just before a check starts in `cwd`. `scratch` is an empty private folder."""

    def __init__(self, scratch: Path, cwd: Path) -> None:
        self._cwd = cwd
        # pytest expands the variable only when a test started it, so such runs write somewhere else.
        self._pytest_report = scratch.absolute() / "pytest-${PYTEST_CURRENT_TEST}.xml"
        self._collected: list[Path] = []
        # Files are stamped by a coarser clock than time.time().
        stamp = scratch / "started"
        stamp.touch()
        self._started_ns = stamp.stat().st_mtime_ns

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """`env`, with what makes runners name all their tests, whatever wrapper calls them."""
        options = [f"--junitxml={self._pytest_report}", "-o", "junit_family=xunit1"]
        options += ["--continue-on-collection-errors", "--maxfail=0"]
        result = {"NEXTEST_STATUS_LEVEL": "skip", **env}
        result["PYTEST_ADDOPTS"] = f"{env.get('PYTEST_ADDOPTS', '')} {shlex.join(options)}".lstrip()
        result.pop("PYTEST_CURRENT_TEST", None)
        return result

    def collect(self) -> None:
        """Moves pytest's report out of the way of the next one. A writer that has it open is not disturbed."""
        with suppress(OSError):
            aside = self._pytest_report.with_name(f"{len(self._collected)}.xml")
            self._collected.append(self._pytest_report.rename(aside))

    def counts(self, output: str, *, cut: bool) -> TestCounts | None:
        """The sum over all runners, or None if none gave counts. `cut` says that the output lacks its middle."""
        results = read_text(output, cut)
        plain = results.pop("plain", None)
        for runner, report in self._reports(output).items():
            printed = results.get(runner, Result())
            if not runner and any(result.counts.total() for result in results.values()):
                continue  # it may be any of theirs
            # Fewer tests than were printed means that reports are missing; but pytest's line counts subtests too.
            if runner == "pytest" or report.counts.total() >= printed.counts.total():
                report.unloadable = report.unloadable or (printed.unloadable if runner != "pytest" else [])
                results[runner] = report
        total = Result.sum(results.values())
        if plain and plain.counts != total.counts:  # when equal, a wrapper repeated the runners' numbers
            total = Result.sum([total, plain])
        if not (results or plain) or (total.uncounted and not total.counts["passed"] + total.counts["failed"]):
            return None
        return total.test_counts(self._cwd)

    def _reports(self, output: str) -> dict[str, Result]:
        self.collect()
        ours = [("pytest", path) for path in self._collected]
        found = defaultdict(list)
        for runner, path in [*ours, *written_since(self._cwd, self._started_ns, output)]:
            if report := read_report(path, runner):
                found[report[0]].append(report[1])
        return {runner: Result.sum(found[runner]) for runner in sorted(found, reverse=True)}  # the unknown one last
