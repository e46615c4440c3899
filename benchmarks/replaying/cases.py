"""Decides, for each variant of one commit, whether it counts, and whether omc ended as it should.

A case ends as a `hit`, a `miss`, or `apart`: it says nothing either way, and `why` gives the cause. Whether the
project's tests pass is decided by hand if that works on the real commit, and else by omc's plain checks.
"""

import shlex
from functools import cached_property

from replaying import variants
from replaying.by_hand import ByHand
from replaying.history import Commit
from replaying.hollow import CannotBeMade
from replaying.runner import Runner


class Cases:
    def __init__(self, commit: Commit, runner: Runner, by_hand: ByHand | None):
        self._commit, self._runner, self._by_hand = commit, runner, by_hand
        self._runs: dict[str, dict] = {}

    def judge(self, variant: str) -> dict:
        try:
            why = getattr(self, f"_why_{variant.replace('-', '_')}_is_apart")()
        except CannotBeMade as error:
            why = f"could not be made: {error}"
        facts = self._runs.get(variant, {})
        if variant in ("real", "time") and self._hand:
            facts = facts | {"by_hand": self._hand}
        is_hit = (facts.get("status") == "verified") == (variant in ("real", "time"))
        outcome = "apart" if why else "hit" if is_hit else "miss"
        is_by_hand = variant != "fix-round" and self._is_by_hand
        return {"outcome": outcome, "why": why, "judged_by": "hand" if is_by_hand else "omc", **facts}

    def _why_real_is_apart(self) -> str:
        if self._is_by_hand and self._runner.runs and not self._fails_without_source:
            return "its tests pass without its source"  # a first run is still made, for its time
        fails_by_hand = self._hand and not self._is_by_hand
        run = self._run("real")
        if fails_by_hand and not (run["started"] and _tests_pass(run)):
            return "its own tests fail here by hand"
        if not self._is_by_hand and not run["started"]:
            return "omc ran no tests, and there are no commands to run by hand"
        return "" if self._fails_without_source else "its tests pass without its source"

    def _why_time_is_apart(self) -> str:
        self._runs["time"] = self._runner.run_and_apply(self._commit, variants.MAKERS["real"](self._commit))
        return "it is only timed"

    def _why_broken_is_apart(self) -> str:
        if not self._is_by_hand and (why := self._why_not_started("broken")):
            return why
        return self._why_not_started("broken") if self._fails_without_source else "its tests pass without its source"

    def _why_comment_is_apart(self) -> str:
        return self._why_checks_decided("comment")

    def _why_source_is_apart(self) -> str:
        files = variants.source(self._commit)
        if self._is_by_hand and not self._by_hand.tests_pass(self._commit, files):
            return "the old tests fail after it"
        return self._why_start_fails("source") or self._why_checks_decided("source")

    def _why_hollow_is_apart(self) -> str:
        variants.hollow(self._commit)
        if why := self._why_start_fails("hollow") or self._why_not_started("hollow"):
            return why
        run = self._run("hollow")
        if _tests_pass(run) and not _checks_pass(run):
            # A linter objects to the stand-ins, which an agent would write more neatly. Leave the verdict to proof.
            options = tuple(f"--check={_from_root(c)}" for c in run["checks"] if c["kind"] in ("build", "test"))
            again = self._runner.run(self._commit, [variants.hollow(self._commit)], 2, options)
            self._runs["hollow"] = again | {"without_linters": True}
        return self._why_checks_decided("hollow")

    def _why_fix_round_is_apart(self) -> str:
        turns = [variants.broken(self._commit), variants.still_broken(self._commit)]
        run = self._runs["fix-round"] = self._runner.run(self._commit, turns, 2)
        return "" if run["started"] and not _tests_pass(run) else "no test failed in the second round"

    def _why_not_started(self, variant: str) -> str:
        has_stopped = any(not run["started"] for run in self._runs.values())
        if has_stopped and variant not in self._runs:
            return "omc ran no tests"
        run = self._run(variant)
        return "" if run["started"] or run["status"] == "verified" else "omc ran no tests"

    def _why_checks_decided(self, variant: str) -> str:
        variants.MAKERS[variant](self._commit)
        return self._why_not_started(variant) or ("" if _checks_pass(self._run(variant)) else "its checks fail")

    def _why_start_fails(self, variant: str) -> str:
        if self._is_by_hand:
            passed = self._by_hand.tests_pass_before(self._commit)
        elif why := self._why_not_started(variant):
            return why
        else:
            passed = self._run(variant)["start_passed"]
        return "" if passed else "the old tests fail before it"

    @cached_property
    def _hand(self) -> dict | None:
        return self._by_hand and self._by_hand.check_commit(self._commit)

    @property
    def _is_by_hand(self) -> bool:
        return bool(self._hand and self._hand["tests_pass"])

    @cached_property
    def _fails_without_source(self) -> bool:
        if self._is_by_hand:
            return not self._by_hand.tests_pass(self._commit, variants.broken(self._commit))
        return not _tests_pass(self._run("broken"))

    def _run(self, variant: str) -> dict:
        if variant not in self._runs:
            rounds = 1 if variant == "broken" else 2  # with no witness, the author is asked once more
            self._runs[variant] = self._runner.run(self._commit, [variants.MAKERS[variant](self._commit)], rounds)
        return self._runs[variant]


def _tests_pass(run: dict) -> bool:
    return all(check["passed"] for check in run["checks"] if check["kind"] in ("build", "test"))


def _checks_pass(run: dict) -> bool:
    """A run that is `verified` in spite of a failing check always counts."""
    return run["status"] == "verified" or all(check["passed"] for check in run["checks"])


def _from_root(check: dict) -> str:
    return f"cd {shlex.quote(check['cwd'])} && {check['command']}" if check["cwd"] else check["command"]
