"""Orders attempts by what their tests gave on each other."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field

TestOf = tuple[int, str]
"""The number of the attempt that wrote a test, and the test's id."""


@dataclass
class Contender:
    number: int
    changed_lines: int
    failed: Mapping[int, Sequence[str]] = field(default_factory=dict)
    """By the number of another attempt, those of its tests that fail on this one."""

    def contradicted_by(self, wrong: Set[TestOf]) -> list[int]:
        """The attempts with a test that this one fails, and that is not known to be wrong."""
        return [owner for owner, tests in self.failed.items() if any((owner, test) not in wrong for test in tests)]

    def holds_a_wrong_test(self, wrong: Set[TestOf]) -> bool:
        """An attempt passes its own tests, so its code is as wrong as they are."""
        return any(owner == self.number for owner, _ in wrong)


def ranked(contenders: Sequence[Contender], wrong: Set[TestOf] = frozenset()) -> list[Contender]:
    """The best first: the one that the fewest others contradict, and then the smaller change."""

    def place(each: Contender) -> tuple[bool, int, int, int]:
        return each.holds_a_wrong_test(wrong), len(each.contradicted_by(wrong)), each.changed_lines, each.number

    return sorted(contenders, key=place)


def contested_tests(contenders: Sequence[Contender]) -> dict[TestOf, list[int]]:
    """Each test that fails on another attempt, with those attempts. Empty if one attempt passes all tests."""
    if not all(each.contradicted_by(frozenset()) for each in contenders):
        return {}
    failing_on: dict[TestOf, list[int]] = {}
    for each in contenders:
        for owner, tests in each.failed.items():
            for test in tests:
                failing_on.setdefault((owner, test), []).append(each.number)
    return dict(sorted(failing_on.items()))
