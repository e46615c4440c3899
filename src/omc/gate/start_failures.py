"""The checks that failed before the change. The reviewer says which of them the goal asks to mend."""

from collections.abc import Mapping, Sequence, Set

from omc.core.text import code_span, some
from omc.gate.assess import Assessment, describe, failures, has_no_tests, must_pass
from omc.toolchains.model import Check, CheckResult
from omc.turns.brief_parts import one_line_bullets


def listed(starts: Mapping[Check, CheckResult], excused: Set[str]) -> str:
    """A bullet for each check that failed at the start, with what is asked of it."""
    lines = []
    for check, start in starts.items():
        if not start.exit_code or has_no_tests(start):
            continue
        names = [name for name in failures(start.counts) if name not in excused]
        if not must_pass(check):
            demand = "It must get no worse, and has to pass if the goal is to mend it."
        elif names:
            demand = f"These have to pass: {some(names)}."
        else:
            demand = "Those failures are excused." if failures(start.counts) else "It has to pass."
        lines.append(f"{code_span(check.label)}: {describe(start)}. {demand}")
    return one_line_bullets(lines)


def any_must_pass(starts: Mapping[Check, CheckResult], excused: Set[str]) -> bool:
    """Whether the work has to mend a named test, which is then its witness."""
    return any(set(failures(start.counts)) - excused for check, start in starts.items() if must_pass(check))


def with_output(starts: Mapping[Check, CheckResult], assessments: Sequence[Assessment]) -> list[tuple[str, str]]:
    """A title and the output for each check that failed at the start: the present one if it still fails."""
    still_failing = {each.check: each.result for each in assessments if each.result.exit_code}
    return [
        (f"{code_span(check.label)} {'still fails' if check in still_failing else 'at the start'}", result.excerpt)
        for check, result in {**starts, **still_failing}.items()
        if result.exit_code and not has_no_tests(result)
    ]


def tolerated(assessments: Sequence[Assessment]) -> list[Assessment]:
    """The checks that still fail, and count as passed because they got no worse."""
    return [each for each in assessments if each.passed and each.result.exit_code and not must_pass(each.check)]


def named_by_reviewer(names: Sequence[str], assessments: Sequence[Assessment]) -> list[Assessment]:
    """The tolerated checks that a reviewer means. It may quote a command, shorten it, or give the check's kind."""
    wanted = [cleaned for name in names if (cleaned := name.strip().strip("`").strip())]

    def is_meant(check: Check) -> bool:
        return any(name == check.kind or name in check.label or check.label in name for name in wanted)

    return [each for each in tolerated(assessments) if is_meant(each.check)]
