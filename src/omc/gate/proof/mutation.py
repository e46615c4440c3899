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
    tried: int = 0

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
    """Those that may not have changed. A mutant that one of them noticed already shows nothing."""

    def run(self, mutants: Sequence[PlannedMutant]) -> Flow[Score]:
        """Goes on until one is noticed, and after that for as long as the time of the project's tests allows."""
        score = Score()
        for mutant in mutants:
            if score.killers and (score.counted >= MAX_MUTANTS or not self.trials.has_time_for_more):
                break
            if score.counted > 1 and self.trials.spent > MAX_SECONDS_WITHOUT_A_KILL:
                break
            trial = yield from self._try(mutant, score)
            if not trial.failed:
                score.survived.append(mutant)
            elif mutant.fallback and not score.killers and self._only_crashed(trial):
                # A mock object satisfies many a right test, so one that survives says nothing.
                yield from self._try(mutant.fallback, score)
        return score

    def _try(self, mutant: PlannedMutant, score: Score) -> Flow[Trial]:
        """Runs the tests on the mutant, and adds it to the score if they notice it."""
        spent_before = self.trials.spent
        needs_no_build = any(each.path == mutant.path for each in score.killed)
        trial = yield from self._run_on(self.trials.submission.snapshot.commit, mutant, self.tests, needs_no_build)
        score.tried += 1
        if score.killers:
            self.trials.spent_on_extras += self.trials.spent - spent_before
        if noticed := [test for test, failure in trial.failed.items() if self._is_noticing(test, failure)]:
            score.killed.append(mutant)
            as_before = set() if score.killers else (yield from self._noticing_before(mutant, noticed))
            score.killers |= dict.fromkeys(test for test in noticed if test not in as_before)
        return trial

    def _only_crashed(self, trial: Trial) -> bool:
        return not any(self._is_noticing(test, failure) for test, failure in trial.failed.items())

    def _is_noticing(self, test: str, failure: Failure) -> bool:
        """A crash counts only if it is the one that the change mends. Any call at all would meet another."""
        return failure.kind == "assertion" or (failure.kind == "crash" and failure == self.on_start.get(test))

    def _noticing_before(self, mutant: PlannedMutant, noticed: Sequence[str]) -> Flow[set[str]]:
        """Those of these tests that notice the mutant also as they were written at the start."""
        with_old_tests = self.trials.submission.analysis.with_original_tests
        if not (self.old_tests and with_old_tests) or mutant.is_old_code or set(noticed) - set(self.old_tests.ids):
            return set()
        trial = yield from self._run_on(with_old_tests, mutant, self.old_tests.only(noticed))
        failing = {test for test, failure in trial.failed.items() if failure.kind == "assertion"}
        if not failing:
            return set()
        # An old test that fails on the result itself, since the change is meant to alter it, says nothing of a mutant.
        on_result = yield from self.trials.once(with_old_tests, self.old_tests.only(noticed))
        return failing - on_result.failed.keys()

    def _run_on(self, commit: str, mutant: PlannedMutant, tests: Tests, needs_no_build: bool = False) -> Flow[Trial]:
        mutated = yield from do(CommitMutant(name="proof commit", onto=commit, mutant=mutant))
        return (yield from self.trials.run("mutant", mutated.text, tests, needs_no_build))
