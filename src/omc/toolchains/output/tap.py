"""Reads the Test Anything Protocol, which runners of many ecosystems print."""

import re

from omc.toolchains.model import CaseStatus
from omc.toolchains.output.formats import OutputFormat
from omc.toolchains.output.outline import Outline
from omc.toolchains.output.results import (
    RunnerResult,
    case_from_titles,
)
from omc.toolchains.output.runners import parse_counts
from omc.toolchains.output.text import line_pattern


def read_tap(text: str, cut: bool) -> list[RunnerResult]:
    """Counts the test points. If the output was cut, only the closing summaries can give the counts."""
    if not line_pattern(r"1\.\.0(?: #.*)?|# tests \d+|(?:not )?ok (?:1|-)(?: .*)?").search(text):
        return []
    cases, outline = [], Outline()
    point = r"(not )?ok(?: \d+(?: -)?| -)(?: (.*))?(\n\1  ---(?:\n\1  (?!\.\.\.\n).*)*)?"
    for indent, subtest, failed, description, details in line_pattern(rf"( *+)(?:# Subtest: (.*)|{point})").findall(
        text
    ):
        title, *directive = re.split(r"(?i)(?:^| )# *(skip|todo|time=)", subtest or description, maxsplit=1)
        title = re.sub(r"\\([#\\])", r"\1", title) or "unnamed"
        if subtest:
            outline.open(indent, title)
        elif f"\n{indent}  type: 'suite'" not in details:
            status: CaseStatus = "failed" if failed else "passed"
            if directive and directive[0] != "time=":
                status = "skipped"
            cases.append(case_from_titles([*outline.around(indent), title], status))
    result = RunnerResult.of(cases)
    if cut:
        summaries = line_pattern(r"# (tests \d+(?:\n# \w+ +\d+)*)").findall(text)
        if not summaries:
            return [RunnerResult(uncounted=True)]
        result.counts = RunnerResult.sum(RunnerResult(parse_counts(summary)) for summary in summaries).counts
    return [result.without_files()]


TAP = OutputFormat("tap", read_tap)
