"""Reads what ava and uvu print."""

# ruff: noqa: RUF001  (runners print these look-alike characters)

import re
from collections import Counter
from collections.abc import Iterator

from omc.toolchains.model import CaseStatus
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.output.results import ParsedCase, RunnerResult, case_from_titles, failures, statuses
from omc.toolchains.output.text import RunText, line_pattern, split_runs

_AVA_COUNT = (
    r"  \d+ (?:tests? (?:passed|failed|skipped|todo|remained pending .*)|known failures?|hooks? failed"
    r"|uncaught exceptions?|unhandled rejections?)"
)
_AVA_CLOSING = rf"({_AVA_COUNT}(?:\n{_AVA_COUNT})*)|  [✘✖] Couldn’t find any (?:files to test|matching tests)"
_AVA_WORDS: dict[str, CaseStatus] = {
    **dict.fromkeys(("failed", "remained"), "failed"),
    **dict.fromkeys(("skipped", "todo", "known"), "skipped"),
    "passed": "passed",
}
_AVA_NOT_A_TEST = r"(\S+) exited (?:with a non-zero|due to).*|No tests found in (\S+?)(?:,.*)?|Timed out while .*"


def _read_ava(text: str, cut: bool) -> list[RunnerResult]:
    return [_ava_run(run) for run in split_runs(text, _AVA_CLOSING) if "\n  ─\n" in run.body or not run.closing[1]]


def _ava_run(run: RunText) -> RunnerResult:
    counts: Counter[CaseStatus] = Counter()
    for number, word in re.findall(r"(\d+) (?:tests? )?(\w+)", run.closing[1] or ""):
        if word in _AVA_WORDS:
            counts[_AVA_WORDS[word]] += int(number)
    listing, _, details = run.body.partition("\n  ─\n")
    broken = line_pattern(rf"  [✘✖] (?:{_AVA_NOT_A_TEST})").findall(f"{listing}\n")
    cases = sorted(_ava_cases(f"{listing}\n", set(line_pattern(r"  (\S.*)").findall(f"\n{details}"))))
    if "passed" not in counts:  # some versions leave that line out when a test fails
        counts += Counter({"passed": statuses(cases)["passed"]})
    if statuses(cases) != counts:
        cases = failures(cases)[: counts["failed"]]
    return RunnerResult(counts, cases, [exited or empty for exited, empty in broken if exited or empty])


def _ava_cases(listing: str, headings: set[str]) -> Iterator[ParsedCase]:
    line = r"  ([✔✘✖-]) (?:\[(skip|todo|fail|expected fail|unexpected pass)\]:? )?(.+?)(?: \(\d[\d. ms]*s\))?"
    for mark, label, title in line_pattern(line).findall(listing):
        if re.fullmatch(_AVA_NOT_A_TEST, title):
            continue
        status: CaseStatus = "failed"
        if mark == "-" or label == "expected fail":
            status = "skipped"
        elif mark == "✔":
            status = "passed"
        else:
            # The error's message follows the title. Only the heading of the details has the title alone.
            words = title.split(" ")
            beginnings = (" ".join(words[:count]) for count in range(len(words), 0, -1))
            title = next((beginning for beginning in beginnings if beginning in headings), title)
        yield case_from_titles(title.split(" › "), status)


def _read_uvu(text: str, cut: bool) -> list[RunnerResult]:
    """uvu names only the tests that fail."""
    results = []
    for run in split_runs(text, r"  Total: +(\d{1,9})\n  Passed: +(\d{1,9})\n  Skipped: +(\d{1,9})"):
        total, passed, skipped = map(int, run.closing.groups())
        cases, file = [], ""
        for heading, suite, title in line_pattern(r'(\S+\.[cm]?[jt]sx?)| +FAIL  (?: (.*?)  )?"(.*)"').findall(run.body):
            file = heading or file
            if not heading:
                cases.append(case_from_titles([suite, title], "failed", file))
        counts: Counter[CaseStatus] = Counter({"passed": passed, "failed": total - passed, "skipped": skipped})
        results.append(RunnerResult(+counts, cases))
    return results


AVA = OutputFormat("ava", _read_ava)
UVU = OutputFormat("uvu", _read_uvu)
