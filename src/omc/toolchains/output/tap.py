"""Reads the Test Anything Protocol, which runners of many ecosystems print."""

import re
from collections.abc import Iterator

from omc.toolchains.model import CaseStatus
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.output.outline import Outline
from omc.toolchains.output.results import ParsedCase, RunnerResult, case_from_titles, is_script
from omc.toolchains.output.runners import parse_counts
from omc.toolchains.output.text import line_pattern

_SUBTEST_OR_POINT = (
    r"( *+)(?:# Subtest: (.*)|(not )?ok(?: \d+(?: -)?| -)(?: (.*))?(\n\1  ---(?:\n\1  (?!\.\.\.\n).*)*)?)"
    r"((?:\n\1  \.\.\.)?\n\1\{)?"
)


def read_tap(text: str, cut: bool) -> list[RunnerResult]:
    """Counts the test points. If the output was cut, only the closing summaries can give the counts."""
    if not line_pattern(r"1\.\.0(?: #.*)?|# tests \d+|(?:not )?ok (?:1|-)(?: .*)?").search(text):
        return []
    result = RunnerResult.of(list(_cases(text)))
    if cut:
        summaries = line_pattern(r"# (tests \d+(?:\n# \w+ +\d+)*)").findall(text)
        if not summaries:
            return [RunnerResult(uncounted=True)]
        result.counts = RunnerResult.sum(RunnerResult(parse_counts(summary)) for summary in summaries).counts
    return [result.without_files()]


def _cases(text: str) -> Iterator[ParsedCase]:
    """The test points, without suites, files that hold tests, and the single assertions inside a named test."""
    outline = Outline()
    parents: set[str] = set()
    explained: set[str] = set()
    for indent, subtest, failed, description, details, brace in line_pattern(_SUBTEST_OR_POINT).findall(text):
        title, *directive = re.split(r"(?i)(?:^| )# *(skip|todo|time=)", subtest or description, maxsplit=1)
        opens_block = bool(brace) or description.endswith(" {")  # node-tap's older form: subtests after their parent
        title = re.sub(r"\\([#\\])", r"\1", title.removesuffix(" {") if opens_block else title) or "unnamed"
        is_announced = opens_block or outline.is_open(indent, title)
        around = outline.around(indent)
        parents.update(around[:1])
        if failed and directive[:1] in ([], ["time="]):
            explained.update(around[:1])
        if subtest or opens_block:
            outline.open(indent, title)
        is_file = not around and is_script(title) and (opens_block or title in parents)
        is_assertion = around and not is_announced and not is_script(around[-1])
        if not (subtest or is_file or is_assertion or f"\n{indent}  type: 'suite'" in details):
            status: CaseStatus = "failed" if failed else "passed"
            if directive and directive[0] != "time=":
                status = "skipped"
            yield case_from_titles([*around, title], status)
        elif is_file and failed and not opens_block and title not in explained:
            yield case_from_titles([title], "failed")  # it failed outside its tests


TAP = OutputFormat("tap", read_tap)
