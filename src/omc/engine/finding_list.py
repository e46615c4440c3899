"""The findings of all of a run's reviews, each under one number from its first mention on."""

from collections.abc import Iterable, Iterator, Sequence

from omc.engine.result import Finding, FindingState, NumberedFinding

BLOCKING = ("block", "critical")
MINOR = ("minor", "nit", "info", "low", "suggestion")


def has_blocker(findings: Iterable[Finding]) -> bool:
    """Whether a finding is so grave that it overrides a verdict of `approve`."""
    return any(finding.severity.startswith(BLOCKING) for finding in findings)


class FindingList:
    def __init__(self, earlier: Iterable[NumberedFinding] = ()) -> None:
        self._by_number = {finding.number: finding for finding in earlier}
        self.disputes_made = 0

    def __iter__(self) -> Iterator[NumberedFinding]:
        return iter(self._by_number.values())

    def in_state(self, *states: FindingState) -> list[NumberedFinding]:
        return [finding for finding in self if finding.state in states]

    def take_review(
        self, raised: Sequence[tuple[Finding, int | None]], says_approve: bool
    ) -> tuple[bool, tuple[NumberedFinding, ...]]:
        """Takes in a review's findings, each with the number of the earlier one that the reviewer says it repeats.

        Returns whether the review approves once the waived findings are left out, and its findings with their numbers.
        """
        numbers: list[int] = []
        for finding, repeats in raised:
            earlier = self._same_as(finding, repeats, taken=numbers)
            number = earlier.number if earlier else len(self._by_number) + 1
            numbers.append(number)
            if not earlier or earlier.state != "waived":
                as_raised = {name: getattr(finding, name) for name in Finding.model_fields}
                self._by_number[number] = (earlier or NumberedFinding(number=number)).model_copy(update=as_raised)
        standing = [self._by_number[number] for number in numbers if self._by_number[number].state != "waived"]
        serious = [finding for finding in standing if not finding.severity.startswith(MINOR)]
        is_overruled = len(standing) < len(numbers) and not serious
        approves = is_overruled or (says_approve and not has_blocker(standing))
        for finding in list(self):
            if finding in standing:
                holds_up = not approves and (finding in serious or not serious)
                self._set(finding.number, state=_state_of_standing(finding, holds_up))
            elif not finding.is_closed:
                self._set(finding.number, state="withdrawn" if finding.state == "disputed" else "resolved")
        return approves, tuple(self._by_number[number] for number in numbers)

    def dispute(self, number: int, reason: str) -> bool:
        """Records the author's objection to a finding. Returns False if no such finding holds the work up."""
        if not (number in self._by_number and self._by_number[number].holds_up):
            return False
        self._set(number, state="disputed", dispute=reason)
        self.disputes_made += 1
        return True

    def end_disputes(self) -> None:
        """The user has seen the disputes and waived nothing, so those findings stand."""
        for finding in self.in_state("disputed"):
            self._set(finding.number, state="open")

    def waive(self, number: int, reason: str) -> None:
        self._set(number, state="waived", waiver=reason)

    def _same_as(self, finding: Finding, repeats: int | None, taken: Sequence[int]) -> NumberedFinding | None:
        """The earlier finding that this one repeats. A waived one is never matched by its place alone."""
        in_file = [each for each in self if each.path == finding.path and each.number not in taken]
        same_words = [each for each in in_file if each.summary.casefold().split() == finding.summary.casefold().split()]
        named = [each for each in in_file if each.number == repeats]
        same_line = [each for each in in_file if each.holds_up and finding.line and each.line == finding.line]
        return next(iter([*same_words, *named, *same_line]), None)

    def _set(self, number: int, **changes: str) -> None:
        self._by_number[number] = self._by_number[number].model_copy(update=changes)


def _state_of_standing(finding: NumberedFinding, holds_up: bool) -> FindingState:
    if not holds_up:
        return "noted"
    return "disputed" if finding.state == "disputed" else "open"
