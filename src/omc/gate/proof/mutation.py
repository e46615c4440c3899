"""Runs tests on mutants, to see whether they notice a wrong answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from omc.engine.steps import Flow, do
from omc.gate.proof.journal_steps import CommitMutant, PlannedMutant
from omc.gate.proof.trials import Tests, Trial, Trials
from omc.toolchains.model import Failure

MAX_MUTANTS = 7
MAX_SECONDS_WITHOUT_A_KILL = 600


@dataclass
class Score:
    """How some tests did against the mutants. One that did not build, or only crashed them, is in neither list."""

    killed: list[PlannedMutant] = field(default_factory=list)
    survived: list[PlannedMutant] = field(default_factory=list)
    killers: dict[str, None] = field(default_factory=dict)
    """The tests that noticed one, in order."""

    @property
    def counted(self) -> int:
        return len(self.killed) + len(self.survived)


@dataclass(frozen=True)
class MutationTest:
    trials: Trials
    tests: Tests
    on_start: Mapping[str, Failure] = field(default_factory=dict)
    """How each test failed on the start code."""
    old_tests: Tests | None = None
    """Set where old tests cannot be told from the new. A mutant that they notice by themselves then shows nothing."""

    def run(self, mutants: Sequence[PlannedMutant]) -> Flow[Score]:
        """Goes on until one is noticed, and after that for as long as the time of the project's tests allows."""
        score = Score()
        for mutant in mutants:
            if score.killers and (score.counted >= MAX_MUTANTS or not self.trials.has_time_for_more):
                break
            if score.counted > 1 and self.trials.spent > MAX_SECONDS_WITHOUT_A_KILL:
                break
            trial = yield from self._run_on(self.trials.submission.snapshot.commit, mutant, self.tests)
            noticed = [test for test, failure in trial.failed.items() if self._is_noticing(test, failure)]
            if noticed:
                score.killed.append(mutant)
                if score.killers or not (yield from self._old_tests_fail_on(mutant)):
                    score.killers |= dict.fromkeys(noticed)
            elif not trial.failed:
                score.survived.append(mutant)
        return score

    def _is_noticing(self, test: str, failure: Failure) -> bool:
        """A crash counts only if it is the one that the change mends. Any call at all would meet another."""
        return failure.kind == "assertion" or (failure.kind == "crash" and failure == self.on_start.get(test))

    def _old_tests_fail_on(self, mutant: PlannedMutant) -> Flow[bool]:
        with_old_tests = self.trials.submission.analysis.with_original_tests
        if not (self.old_tests and with_old_tests) or mutant.is_old_code:
            return False
        trial = yield from self._run_on(with_old_tests, mutant, self.old_tests)
        if not any(failure.kind == "assertion" for failure in trial.failed.values()):
            return False
        # Old tests that fail on the result itself, since the change is meant to alter them, say nothing of a mutant.
        return bool((yield from self.trials.once(with_old_tests, self.old_tests)).passed)

    def _run_on(self, commit: str, mutant: PlannedMutant, tests: Tests) -> Flow[Trial]:
        mutated = yield from do(CommitMutant(name="proof commit", onto=commit, mutant=mutant))
        return (yield from self.trials.run("mutant", mutated.text, tests))
