"""Judges a round on a slow suite sooner, by running first what is most likely to fail.

Only a failure ends a round early. Whatever passes here, all checks still run whole.
"""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import replace

from omc.engine.state import RunState
from omc.engine.steps import Flow, do
from omc.gate.analysis import ChangeAnalysis
from omc.gate.assess import Assessment, breaks, failed_cases
from omc.gate.checklist import Checklist, Occasion
from omc.gate.journal_steps import FindNearTests, NearTests
from omc.toolchains.model import Check, TestSelection

# For the tests that failed in the last round, and for those nearest to the change: the seconds from which a check
# is slow enough, and the part of its time that they may take.
FAILED_FROM_SECONDS, FAILED_SHARE = 10, 1 / 2
NEAR_FROM_SECONDS, NEAR_SHARE = 60, 1 / 10
_FILE_NAME = re.compile(r"\S+\.\w{1,4}")


class FirstTests:
    """Remembers a run's last results, to choose from them what runs first."""

    def __init__(self, state: RunState, checklist: Checklist) -> None:
        self._state, self._checklist = state, checklist
        self._last: dict[Check, Assessment] = {}
        self._seconds: dict[Check, float] = {}
        self._ended_early = {state.spec.base.commit}
        self._always_whole: set[Check] = set()

    def failure(
        self, commit: str, analysis: ChangeAnalysis, required: Sequence[Check] | None
    ) -> Flow[Assessment | None]:
        """A failure that sends the work back, if one is found quickly.

        Half way through a plan, that is one of a `required` check or of something that passed at the start.
        Files that come a second time get the whole checks, since a test may fail only when it runs alone.
        """
        if commit in self._ended_early or self._state.spec.subject:
            return None
        for search in (self._failed_before(commit, required), self._near(commit, analysis, required)):
            if found := (yield from search):
                self._ended_early.add(commit)
                self._last[found.check] = found
                self._state.decisions.add("gate", f"the whole checks do not run, since {found.check.label} fails")
                note = " (the other tests were not run)" if found.result.narrowed else ""
                return replace(found, summary=found.summary + note)
        return None

    def remember(self, assessments: Sequence[Assessment]) -> None:
        """Takes in the results of the whole checks."""
        self._last = {each.check: each for each in assessments}
        self._seconds |= {each.check: each.result.seconds for each in assessments}

    def _failed_before(self, commit: str, required: Sequence[Check] | None) -> Flow[Assessment | None]:
        all_seconds = sum(map(self._seconds_of, self._checklist.checks))
        if all_seconds < FAILED_FROM_SECONDS:
            return None
        for last in list(self._last.values()):
            if last.passed or not self._sends_back(last, required):
                continue
            is_quick = self._seconds_of(last.check) <= all_seconds * NEAR_SHARE
            only = None if is_quick else self._failed_tests(last)
            if is_quick or only:
                now = yield from self._try(commit, last.check, only, all_seconds * FAILED_SHARE)
                if now and self._sends_back(now, required):
                    return now
        return None

    def _near(self, commit: str, analysis: ChangeAnalysis, required: Sequence[Check] | None) -> Flow[Assessment | None]:
        for check in self._checklist.checks:
            seconds, start = self._seconds_of(check), self._checklist.starts.get(check)
            if seconds < NEAR_FROM_SECONDS or not (start and start.counts) or check in self._always_whole:
                continue
            since, changed = self._state.spec.base.commit, tuple(analysis.changes)
            near = yield from do(FindNearTests(name="near tests", since=since, commit=commit, changed=changed))
            only = _nearest(near, check)
            now = (yield from self._try(commit, check, only, seconds * NEAR_SHARE)) if only.files else None
            if now and now.regressed and self._sends_back(now, required):
                now = yield from self._try(commit, check, only, seconds * NEAR_SHARE, is_repeat=True)
            if now and self._sends_back(now, required):
                return now
        return None

    def _try(
        self, commit: str, check: Check, only: TestSelection | None, seconds: float, is_repeat: bool = False
    ) -> Flow[Assessment | None]:
        """Runs a check, or some of its tests, if that can be done in the given time."""
        checks = self._checklist.checks
        time_limit = seconds - sum(map(self._seconds_of, self._checklist.preparing(check, checks)))
        if check in self._always_whole or time_limit < seconds / 2:
            return None
        name: Occasion = "recheck" if is_repeat else "check"
        now = yield from self._checklist.assess_alone(name, commit, check, checks, only, round(time_limit, 1))
        if now and only and (now.result.timed_out or not now.result.narrowed):
            self._always_whole.add(check)
        return now

    def _sends_back(self, now: Assessment, required: Sequence[Check] | None) -> bool:
        """Whether the whole check would fail the gate too. Of only some tests, nothing but a named failure shows it."""
        result, start = now.result, self._checklist.starts.get(now.check)
        if now.passed or result.timed_out or result.not_found or result.setup_failed:
            return False
        if result.narrowed and not self._checklist.unexcused_failures(result):
            return False
        if required is None or now.check.label in {check.label for check in required}:
            return True
        if not result.narrowed:
            return breaks(now, start)
        at_start = start.counts.cases if start and start.counts else ()
        passed_at_start = {case.id for case in at_start if case.status == "passed"}
        return any(case.id in passed_at_start for case in failed_cases(result.counts))

    def _failed_tests(self, last: Assessment) -> TestSelection | None:
        """The tests that failed and the files that did not load, unless that was most of the suite."""
        counts, excused = last.result.counts, self._checklist.excused
        if not counts:
            return None
        cases = tuple(case for case in failed_cases(counts) if case.id not in excused)
        unloadable = [name for name in counts.unloadable if name not in excused and _FILE_NAME.fullmatch(name)]
        files = tuple(posixpath.normpath(posixpath.join(last.check.cwd, name)) for name in unloadable)
        is_most = not last.result.narrowed and len(cases) > counts.ran * FAILED_SHARE
        return TestSelection(cases=cases, files=files) if (cases or files) and not is_most else None

    def _seconds_of(self, check: Check) -> float:
        """How long the whole check takes. A run that broke off early says nothing, so the longer time counts."""
        start = self._checklist.starts.get(check)
        return max(start.seconds if start else 0, self._seconds.get(check, 0))


def _nearest(near: NearTests, check: Check) -> TestSelection:
    """As many of the check's nearest test files as may fit into their share of its time."""
    own = [path for path in near.files if path.startswith(posixpath.join(check.cwd, ""))]
    room = round(near.total * NEAR_SHARE)
    return TestSelection(files=tuple(own[:room]))
