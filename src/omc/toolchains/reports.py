"""Counts the tests of one check, from its output and its JUnit reports, so that each runner counts once."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from omc.toolchains.environ import with_changes
from omc.toolchains.model import TestCounts
from omc.toolchains.output import junit
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.output.results import RunnerResult, failures
from omc.toolchains.output.runners import SummaryReader
from omc.toolchains.output.tap import TAP
from omc.toolchains.output.text import line_pattern, searchable, split_runs
from omc.toolchains.table import all_toolchains

# What a project's own script may print.
_ON_ONE_LINE = r"\d+ passed, \d+ failed(?:, \d+ skipped)?"
_ON_TWO_LINES = r"Tests (?:failed|passed): \d+\nTests (?:failed|passed): \d+"
PLAIN = OutputFormat("plain", SummaryReader(rf"(?:[A-Za-z ]{{1,20}}: +)?({_ON_ONE_LINE}|{_ON_TWO_LINES})\.?"))
UNKNOWN_RUNNER = ""


class Reports:
    """The results of one check. Make it just before the check starts in `cwd`. `scratch` is an empty private folder."""

    def __init__(self, scratch: Path, cwd: Path) -> None:
        self._cwd = cwd
        self._scratch = scratch.absolute()
        self._collected: list[tuple[str, Path]] = []
        # Files are stamped by a coarser clock than time.time().
        stamp = scratch / "started"
        stamp.touch()
        self._started_ns = stamp.stat().st_mtime_ns

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        """`env` with the variables that make runners name all their tests, whatever wrapper calls them."""
        result = dict(env)
        for toolchain in all_toolchains():
            result = with_changes(result, toolchain.reporting_environment(result, self._scratch))
        return result

    def collect(self) -> None:
        """Renames each requested report, so that the runner's next call cannot overwrite it.

        A writer that has the file open is not disturbed.
        """
        for runner in output_formats().values():
            for report in sorted(self._scratch.glob(runner.requested_report)) if runner.requested_report else ():
                with suppress(OSError):
                    self._collected.append((runner.name, report.rename(self._scratch / f"{len(self._collected)}.xml")))

    def counts(self, output: str, *, cut: bool) -> TestCounts | None:
        """The sum over all runners, or None if none gave counts. `cut` says that the output lacks its middle."""
        results = read_text(output, cut)
        plain = results.pop(PLAIN.name, None)
        for runner, report in self._reports(output).items():
            printed = results.get(runner, RunnerResult())
            if runner == UNKNOWN_RUNNER and any(result.counts.total() for result in results.values()):
                continue  # any of the runners that are already counted may have written it
            if runner != UNKNOWN_RUNNER and output_formats()[runner].report_is_complete:
                results[runner] = report
            elif report.counts.total() >= printed.counts.total():  # with fewer, some reports are missing
                report.unloadable = report.unloadable or printed.unloadable
                results[runner] = report
        for runner in results.keys() - {UNKNOWN_RUNNER}:
            results[runner] = output_formats()[runner].revise(results[runner], output)
        total = RunnerResult.sum(results.values())
        if plain and plain.counts != total.counts:  # when equal, a wrapper repeated the runners' numbers
            total = RunnerResult.sum([total, plain])
        ran = total.counts["passed"] + total.counts["failed"]
        if not (results or plain) or (total.uncounted and not ran):
            return None
        return total.test_counts(self._cwd)

    def _reports(self, output: str) -> dict[str, RunnerResult]:
        """The sum of each runner's reports, with those of an unknown runner last."""
        self.collect()
        files = list(self._collected)
        files += [(UNKNOWN_RUNNER, path) for path in junit.reports_in_usual_places(self._cwd, self._started_ns)]
        for toolchain in all_toolchains():
            files += toolchain.find_reports(self._cwd, self._started_ns, output)
        found = defaultdict(list)
        for expected_runner, path in files:
            if report := read_report(path, expected_runner):
                runner, result = report
                found[runner].append(result)
        return {runner: RunnerResult.sum(found[runner]) for runner in sorted(found, reverse=True)}


@cache
def output_formats() -> dict[str, OutputFormat]:
    """All formats by name. Those that echo what their tests print come first, to hide that from the others."""
    formats = [each for toolchain in all_toolchains() for each in toolchain.output_formats]
    return {each.name: each for each in sorted([*formats, TAP, PLAIN], key=lambda each: not each.echoes)}


def read_text(output: str, cut: bool) -> dict[str, RunnerResult]:
    """For each runner that is recognised in the output, the sum of its runs."""
    text, too_long = searchable(output)
    cut = cut or too_long
    found = {}
    for name, runner in output_formats().items():
        results = runner.read_text(text, cut)
        if not results:
            continue
        found[name] = RunnerResult.sum(results)
        if cut:
            found[name].cases = failures(found[name].cases)
        if runner.echoes:
            text = _without_echoes(text, *runner.echoes)
    return found


def read_report(path: Path, runner: str = UNKNOWN_RUNNER) -> tuple[str, RunnerResult] | None:
    """The name of the runner that wrote a report, and its result. None if it is not a usable report."""
    formats = output_formats()
    if runner != UNKNOWN_RUNNER and (read_own_report := formats[runner].read_own_report):
        result = read_own_report(path)
        return (runner, result) if result else None
    root = junit.parse(path)
    if root is None:
        return None
    if runner == UNKNOWN_RUNNER:
        runner = next((name for name, each in formats.items() if each.wrote_report(root)), UNKNOWN_RUNNER)
    tests = [test for test in root.iter("testcase") if test.get("name")]
    if runner == UNKNOWN_RUNNER:
        return runner, junit.read_cases(tests)
    return runner, formats[runner].read_report(tests)


def _without_echoes(text: str, opening: str, closing: str) -> str:
    parts = list(split_runs(text, closing))
    if not parts:
        return text
    return "".join(line_pattern(opening).split(run.body, maxsplit=1)[0] for run in parts) + parts[-1].after
