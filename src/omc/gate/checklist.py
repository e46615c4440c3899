"""A run's checks: which there are, what they gave at the start, and what they give on a commit."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

from omc.core.text import code_span, some
from omc.engine.state import RunState
from omc.engine.steps import Confirm, Flow, Refused, do
from omc.gate.allowed_failures import allowed_failures
from omc.gate.analysis import ChangeAnalysis
from omc.gate.assess import (
    Assessment,
    assess,
    describe,
    failed_cases,
    fails_as_before,
    failures,
    has_no_tests,
    must_pass,
)
from omc.gate.baseline import describe_start, known_tests
from omc.gate.journal_steps import AnalyzeChange, RunCheck
from omc.gate.recipe_trial import RecipeTrial
from omc.gate.services.start import try_services
from omc.gate.unusable_checks import refuse_if_unusable
from omc.toolchains.model import Check, CheckResult, Package, TestSelection
from omc.toolchains.recipes.choice import with_setup
from omc.toolchains.services.model import Service

Occasion = Literal["baseline", "measure", "check", "recheck", "original", "original again"]
"""Why checks are run. It is the name of their journal steps."""

NO_CHECK = "No check was found. The run can be verified only if it adds tests, or changes a package that has some."


class Checklist:
    """`checks` are the run's checks so far, and `starts` their results on the start snapshot."""

    def __init__(self, state: RunState) -> None:
        self._state, self._spec = state, state.spec
        self._began_in_host = bool(self._spec.host) or self._spec.began_in_host
        self.checks = [*(self._spec.checks or ()), *self._spec.acceptance]
        self.packages: tuple[Package, ...] = ()
        self.starts: dict[Check, CheckResult] = {}
        self.excused = state.excused
        self.to_be_mended: set[Check] = set()
        """The checks that failed at the start, and that the reviewer says the goal asks to mend."""
        self.dev_servers: tuple[Service, ...] = ()
        self.began_empty = False
        self._dropped: set[Check] = set()
        self._unaffected: dict[str | None, Sequence[Check]] = {}
        """By commit, the checks that cannot see how it differs from the start."""
        self._needless_setups: set[str] = set()
        self._recipes = RecipeTrial(state, partial(self._run, "baseline", self._spec.base.commit))

    def begin(self) -> Flow[None]:
        """Runs the checks on the start snapshot, and tells the user which have to pass. Raises Refused."""
        analysis = yield from self.analyze(self._spec.base.commit)
        self.began_empty = analysis.is_empty
        if not self.checks and not self._spec.subject:
            self._state.say("warning", NO_CHECK)
        # A host's model is at work already, and in the user's own checkout the checks may well run.
        if not (self._spec.subject or self._began_in_host or self._spec.follow_up):
            yield from try_services(self._state, self.packages, analysis.is_empty)
            for check, start in self.starts.items():
                if not analysis.is_empty and check.origin != "plan":
                    refuse_if_unusable(self._spec, check, start, self.packages)
            yield from self._ask_about_failures()

    def analyze(self, commit: str, packages_only: bool = False) -> Flow[ChangeAnalysis]:
        """Compares the commit with the run's base, and adds the checks of the packages that it touches."""
        plan = self._state.plan or self._spec.plan
        step = AnalyzeChange(
            name="analysis",
            commit=commit,
            checks=tuple(self.checks),
            known_tests=known_tests(self.starts),
            packages_only=packages_only,
            planned=plan.folders if plan else (),
        )
        analysis = yield from self._recipes.settle((yield from do(step)))
        self.packages = with_setup(analysis.packages, self._spec.config.setup)
        self.dev_servers = self.dev_servers if packages_only else analysis.dev_servers
        same_change = (commit, analysis.with_original_tests, analysis.with_original_runners)
        self._unaffected |= dict.fromkeys(same_change, analysis.unaffected)
        existing = [check for check in self.checks if check.origin != "detected"]
        if self._spec.checks is None:
            at_start = _checks_of(analysis.packages_at_start)
            self.add_checks(
                check for check in [*at_start, *_checks_of(analysis.packages)] if check not in self._dropped
            )
            existing += at_start
        unmeasured = [check for check in self.checks if check in existing and check not in self.starts]
        yield from self._measure_start(unmeasured, with_setup(analysis.packages_at_start, self._spec.config.setup))
        # The new baselines may name test files that the analysis took for the product's.
        is_stale = analysis.changes and known_tests(self.starts) != step.known_tests
        return (yield from self.analyze(commit)) if is_stale else analysis

    def analyze_since(self, since: str, commit: str, checks: Sequence[Check]) -> Flow[ChangeAnalysis]:
        """Compares the commit with another one than the run's base."""
        step = AnalyzeChange(
            name="analysis", commit=commit, checks=tuple(checks), known_tests=known_tests(self.starts), since=since
        )
        return (yield from do(step))

    def measure(self, commit: str, evaluator: Check) -> Flow[CheckResult]:
        """Runs a command that prints a score. The result never comes from the cache, since the score may be a time."""
        (result,) = yield from self._run("measure", commit, self.packages, [evaluator])
        return result

    def add_checks(self, checks: Iterable[Check]) -> None:
        known = {check.label for check in self.checks}
        for check in checks:
            if check.label not in known:
                known.add(check.label)
                self.checks.append(check)
                self._state.say("info", f"Check: {check.label} ({check.source or check.origin})")

    def assess(
        self, commit: str, checks: Sequence[Check], name: Occasion = "check", silence_limit: float | None = None
    ) -> Flow[list[Assessment]]:
        """Runs the checks on a commit. If all that fails passed at the start, they run again, to tell flaky tests."""
        first = yield from self._assess_once(name, commit, checks, silence_limit)
        if self._spec.is_turn:
            first = list(map(self._without_old_failure, first))
        failing = [assessment for assessment in first if not assessment.passed]
        if not failing or not all(assessment.regressed for assessment in failing):
            return first
        self._state.decisions.add("gate", "what failed runs again, since it passed at the start")
        second_name: Occasion = "recheck" if name == "check" else "original again"
        second = yield from self._assess_again(second_name, commit, checks, failing)
        for position, before in enumerate(first):
            if not before.passed and (again := second.get(before.check)) and again.passed:
                flaky = self.unexcused_failures(before.result)
                first[position] = replace(again, flaky=tuple(flaky or [again.check.label]))
                self._state.note(f"Flaky: {some(first[position].flaky)} failed, then passed on the same code.")
        return first

    def assess_alone(
        self,
        name: Occasion,
        commit: str,
        check: Check,
        checks: Sequence[Check],
        only: TestSelection | None,
        time_limit: float | None = None,
    ) -> Flow[Assessment | None]:
        """Runs one of the checks, or `only` some of its tests, after those that prepare it. None if one of those fails.

        A result that is `narrowed` says nothing of the tests that were left out.
        """
        *built, result = yield from self._run(
            name, commit, self.packages, [*self.preparing(check, checks), check], only, time_limit
        )
        if any(each.exit_code for each in built):
            return None
        now = self._assessed(check, result)
        if result.narrowed and not now.passed and _ran_to_the_end(result) and not self.unexcused_failures(result):
            return replace(now, passed=True, regressed=False)  # its exit code may be that of a coverage threshold
        return now

    def preparing(self, check: Check, checks: Sequence[Check]) -> list[Check]:
        """The earlier checks that may make what this one needs: builds, and users' commands that count no tests."""

        def is_unknown(each: Check) -> bool:
            start = self.starts.get(each)
            return each.origin == "user" and each.kind == "test" and not (start and start.counts)

        return [each for each in checks[: checks.index(check)] if each.kind == "build" or is_unknown(each)]

    def unexcused_failures(self, result: CheckResult) -> list[str]:
        return [name for name in failures(result.counts) if name not in self.excused]

    def _assess_again(
        self, name: Occasion, commit: str, checks: Sequence[Check], failing: Sequence[Assessment]
    ) -> Flow[dict[Check, Assessment]]:
        """Second results of whole checks. The failed tests run alone first, and if one fails again that is all.

        A test may pass alone and always fail after others, so only the whole check can show that it is flaky.
        """
        second: dict[Check, Assessment] = {}
        for failed in failing:
            cases = tuple(case for case in failed_cases(failed.result.counts) if case.id not in self.excused)
            only = TestSelection(cases=cases)
            again = (yield from self.assess_alone(name, commit, failed.check, checks, only)) if cases else None
            if again and {case.id for case in cases}.intersection(failures(again.result.counts)):
                return second
            if again and again.passed and not again.result.narrowed:
                second[again.check] = again
        if undecided := [failed.check for failed in failing if failed.check not in second]:
            up_to_last_failure = checks[: checks.index(undecided[-1]) + 1]
            second |= {each.check: each for each in (yield from self._assess_once(name, commit, up_to_last_failure))}
        return second

    def _assess_once(
        self, name: Occasion, commit: str, checks: Sequence[Check], silence_limit: float | None = None
    ) -> Flow[list[Assessment]]:
        kept = {check: found for check in checks if (found := self._still_passes(check, commit))}
        due = [check for check in checks if check not in kept]
        in_order = yield from self._run(name, commit, self.packages, due, silence_limit=silence_limit)
        results = dict(zip(due, in_order, strict=True))
        return [kept.get(check) or self._assessed(check, results[check]) for check in checks]

    def _still_passes(self, check: Check, commit: str) -> Assessment | None:
        """The start's result of a member's tests, if they passed then and cannot see the change."""
        start = self.starts.get(check)
        before = self._assessed(check, start) if start and check in self._unaffected.get(commit, ()) else None
        if not (before and before.passed):
            return None
        return replace(before, summary=f"{before.summary} at the start, and the change does not reach it")

    def _without_old_failure(self, now: Assessment) -> Assessment:
        """A turn has no goal of mending what failed before it, even where the failures have no names to excuse."""
        if now.passed or now.check in self.to_be_mended or not fails_as_before(now.result, self.starts.get(now.check)):
            return now
        return replace(now, passed=True, proves=False, summary=f"fails as before this turn ({describe(now.result)})")

    def _assessed(self, check: Check, result: CheckResult) -> Assessment:
        return assess(check, self._tolerant(result), self.starts.get(check), self.excused, check in self.to_be_mended)

    def _run(
        self,
        name: Occasion,
        commit: str,
        packages: tuple[Package, ...],
        checks: Sequence[Check],
        only: TestSelection | None = None,
        time_limit: float | None = None,
        silence_limit: float | None = None,
    ) -> Flow[list[CheckResult]]:
        """Runs the checks as one batch. `only` and `time_limit` are for the last of them."""
        halts, base = self._state.halts, self._spec.base
        if name == "check" and commit == base.commit and not self._began_in_host:
            name = "baseline"  # which has been run already
        batch = f"{name} {halts} {commit}"
        if only or time_limit:
            batch += f" {zlib.crc32(repr((checks[-1], only)).encode())}"
        results = []
        for position, check in enumerate(checks):
            step = RunCheck(
                name=name,
                commit=commit,
                packages=packages,
                check=check,
                batch=batch,
                only=only if check == checks[-1] else None,
                time_limit=time_limit if check == checks[-1] else None,
                silence_limit=silence_limit,
                left_out=self._state.left_out() if self._began_in_host else (),
                earlier=tuple(checks[:position]),
                later=() if only or time_limit else tuple(checks[position + 1 :]),
                is_after_halt=bool(halts),
            )
            results.append((yield from do(step)))
            self._state.made_by_checks.update(results[-1].created)
        return results

    def _measure_start(self, checks: Sequence[Check], packages: tuple[Package, ...]) -> Flow[None]:
        built = [check for check in self.starts if check.kind == "build"]  # a package's tests may need them
        results = yield from self._recipes.baselines(packages, [*built, *checks])
        for check, result in zip(checks, results[len(built) :], strict=True):
            ran_anyway = not result.exit_code or (result.counts and result.counts.ran and not result.counts.unloadable)
            if result.setup_failed and ran_anyway and self._spec.config.setup is None:
                self._needless_setups.add(result.setup_failed)
                self._state.note(f"`{result.setup_failed}` fails at the start, but the checks run without it.")
            if result.not_found and not must_pass(check):
                self.checks.remove(check)
                self._dropped.add(check)
                self._state.note(f"{code_span(check.label)} is left out: {describe(result)}.")
                continue
            self.starts[check] = self._tolerant(result)
            self._excuse(allowed_failures(self._spec.allow_failing, check, result.counts))
            self._state.say("info", describe_start(check, self.starts[check], self.unexcused_failures(result)))

    def _ask_about_failures(self) -> Flow[None]:
        """Asks whether tests that fail at the start are to be fixed, and excuses them if not."""
        named, nameless = [], []
        for check, start in self.starts.items():
            if check.kind == "test" and check.origin == "detected" and start.exit_code and not has_no_tests(start):
                named += self.unexcused_failures(start)
                if not failures(start.counts):
                    nameless.append(check.label)
        if not (named or nameless):
            return
        question = f"These fail already: {some([*named, *nameless])}. Is fixing them part of the job?"
        answer = yield from do(Confirm(name="confirm", question=question))
        declined = answer.text == "no"
        if nameless and (declined or "*" in self._spec.allow_failing):
            raise Refused(
                f"`{nameless[0]}` fails without naming the tests, so they cannot be excused. "
                "Give a command that leaves them out with --check."
            )
        if declined:
            self._excuse(named)

    def _excuse(self, tests: Iterable[str]) -> None:
        if new := [name for name in tests if name not in self.excused]:
            self.excused.update(new)
            self._state.note(f"Excused, since they failed at the start: {some(new, 20)}.", "info")

    def _tolerant(self, result: CheckResult) -> CheckResult:
        """The result without the failure of a setup command that the checks have been seen not to need."""
        needless = result.setup_failed in self._needless_setups
        return result.model_copy(update={"setup_failed": "", "setup_output": ""}) if needless else result


def builds_first(checks: Iterable[Check]) -> list[Check]:
    """Sorts builds to the front, since tests may run what they make."""
    return sorted(checks, key=lambda check: check.kind != "build")


def _checks_of(packages: Iterable[Package]) -> list[Check]:
    return builds_first(check for package in packages for check in package.checks)


def _ran_to_the_end(result: CheckResult) -> bool:
    """Whether tests ran, and each that failed is named."""
    counts = result.counts
    is_cut_short = result.timed_out or result.setup_failed
    return bool(counts and counts.ran and counts.failed == len(failed_cases(counts)) and not is_cut_short)
