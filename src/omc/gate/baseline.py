"""What the checks' results on the start snapshot say."""

import posixpath
from collections.abc import Mapping, Sequence

from omc.core.text import one_line, some
from omc.gate.assess import describe, failures, has_no_tests, must_pass
from omc.toolchains.mixed_files import may_hold_product_and_tests
from omc.toolchains.model import Case, Check, CheckResult
from omc.toolchains.test_files import is_test_like

NO_WORSE = " It must get no worse, and it has to pass if the task is to mend it."


def describe_start(check: Check, start: CheckResult, unexcused: Sequence[str]) -> str:
    """Tells the user what the check gave, and what of that has to pass."""
    text = f"At the start, {one_line(check.label)}: {describe(start)}."
    if start.exit_code and not has_no_tests(start):
        if unexcused:
            text += f" These have to pass: {some(unexcused)}."
        elif not failures(start.counts):
            text += " It has to pass." if must_pass(check) else NO_WORSE
        if check.kind == "test" and not failures(start.counts):
            text += f" Its output is in {start.log}"
    return text


def known_tests(starts: Mapping[Check, CheckResult]) -> tuple[str, ...]:
    """Files in which a runner found tests, though their names do not say so."""
    files = set()
    for check, start in starts.items():
        for case in filter(_is_in_a_test_file, start.counts.cases if start.counts else ()):
            files.add(posixpath.normpath(posixpath.join(check.cwd, case.file)))
    return tuple(sorted(file for file in files if not is_test_like(file)))


def _is_in_a_test_file(case: Case) -> bool:
    """A doctest is not: it has a dotted name, or that of its file."""
    is_doctest = "." in case.name or case.name in case.file
    return bool(case.file) and not may_hold_product_and_tests(case.file) and not is_doctest
