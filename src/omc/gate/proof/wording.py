"""A proof, or the lack of one, in plain words."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal

from omc.core.text import code_span, count, one_line, some
from omc.engine.result import Mutants, Proof, Survivor
from omc.gate.proof.mutation import Score
from omc.gate.proof.trials import Tests
from omc.toolchains.model import Check

Kind = Literal["fixed", "new-test", "stronger-tests", "covered"]

MAX_LISTED_TESTS = 50
NO_TEST_CHANGED = "No test was added or changed, and no check went from failing to passing."
ONLY_COMMENTS = "Only comments or layout changed in the source."
NONE_COUNTED = "Each planted fault only crashed the tests or did not build, which shows nothing."
# For one test, and for several.
CLAIMS: dict[Kind, tuple[str, str]] = {
    "fixed": ("failed at the start and passes now", "failed at the start and pass now"),
    "new-test": ("fails without this change and passes with it", "fail without this change and pass with it"),
    "stronger-tests": ("is new or stronger, and passes", "are new or stronger, and pass"),
    "covered": ("passes before and after this refactoring", "pass before and after this refactoring"),
}


def proof(
    kind: Kind, check: Check, tests: Tests, score: Score | None = None, without_rules: Sequence[str] = ()
) -> Proof:
    score = score or Score()
    is_plural = len(_names(tests)) > 1
    sentences = [f"{_subject(check, tests)} {CLAIMS[kind][is_plural]}."]
    if score.counted:
        noticed = f"{len(score.killed)} of {count(score.counted, 'planted fault')}"
        sentences.append(f"{'They' if is_plural else 'It'} noticed {noticed}.")
    if lines := _unnoticed_lines(score):
        sentences.append(f"No test notices {lines}.")
    if without_rules:
        sentences.append(f"No faults were planted in {some(without_rules, 3)}: omc has no rules for the language.")
    elif kind == "new-test" and not score.counted:
        sentences.append(NONE_COUNTED if score.tried else "The change has no line in which a fault could be planted.")
    ids = [case.id for case in tests.cases] or [check.command]
    return Proof(
        kind=kind,
        tests=tuple(ids[:MAX_LISTED_TESTS]),
        mutants=Mutants(killed=len(score.killed), survived=survivors(score)),
        summary=" ".join(sentences),
    )


def survivors(score: Score) -> tuple[Survivor, ...]:
    found = [Survivor(path=each.path, line=each.line, change=each.change) for each in score.survived]
    return tuple(sorted(found, key=lambda each: (each.path, each.line)))


def not_run(paths: Sequence[str]) -> str:
    return f"No check ran a test in {some(paths, 4)}."


def no_new_test_ran(paths: Sequence[str]) -> str:
    return f"No check ran a new or changed test in {some(paths, 4)}."


def does_not_pass_again(check: Check, tests: Tests) -> str:
    return (
        f"{_subject(check, tests)} did not give the same result when run again in a fresh checkout. "
        "It may be flaky, or need a file that git ignores and .worktreeinclude does not list."
    )


def passes_on_start(check: Check, tests: Tests) -> str:
    unsure = "" if tests.cases else " It may not run the new tests at all."
    return f"{_subject(check, tests)} passed without the change too.{unsure}"


def notices_no_mutant(check: Check, tests: Tests, score: Score) -> str:
    subject = _subject(check, tests)
    if score.killed:
        return f"Of the faults planted in the changed lines, {subject} noticed only those that the old tests notice."
    return f"{subject} still passed with each of {count(score.counted, 'fault')} planted in the changed lines."


def only_fails_to_load(check: Check, tests: Tests, score: Score) -> str:
    why = f"Without the change, {_subject(check, tests)} only could not load or find a name, and no assertion failed."
    return f"{why} {NONE_COUNTED}" if score.tried else why


def no_stronger(check: Check, tests: Tests, score: Score) -> str:
    if not score.tried:
        return f"Only tests changed, and no fault could be planted in the code that {_subject(check, tests)} would run."
    return f"Only tests changed, and {_subject(check, tests)} noticed no planted fault that was not noticed before."


def _names(tests: Tests) -> list[str]:
    return list(dict.fromkeys(one_line(case.name, 80) for case in tests.cases))


def _subject(check: Check, tests: Tests) -> str:
    names = [name if name.isidentifier() else f'"{name}"' for name in _names(tests)]
    return " and ".join(names) if len(names) == 2 else some(names, 2) or code_span(check.label, 100)


def _unnoticed_lines(score: Score) -> str:
    """Such as "lines 3, 14 of a.py". A line is left out if another fault in it was noticed."""
    noticed = {(each.path, each.line) for each in score.killed}
    by_path = defaultdict(list)
    for path, line in sorted({(each.path, each.line) for each in score.survived} - noticed):
        by_path[path].append(str(line))
    places = (
        f"{'lines' if len(lines) > 1 else 'line'} {', '.join(lines)} of {path}" for path, lines in by_path.items()
    )
    return ", or ".join(places)
