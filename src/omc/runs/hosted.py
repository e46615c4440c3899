"""A run whose author is the model of a host's conversation. The host's hooks carry briefs and replies.

This module is also the detached process that does the run's slow steps: a host kills a hook that takes too long.
"""

import sys
from contextlib import suppress

from omc.agents.workers.contract import Reply
from omc.core import activity, db, debug, loops
from omc.core.errors import UsageError
from omc.core.redact import learn_dotenv
from omc.core.text import clip, one_line, plain
from omc.engine.result import Event, RunResult
from omc.engine.spec import Limits, Spec
from omc.engine.steps import AskAgent, Outcome, Pending, Refused
from omc.execution.turns import masked_for_an_author
from omc.git.refs import run_ref
from omc.runs import auto_clean, prepare_resume, store
from omc.runs.build_result import initial_result
from omc.runs.caller import Caller
from omc.runs.dead_owner import clean_up_after_last_owner
from omc.runs.driver import RUNNING, Driver
from omc.runs.prepare import Prepared
from omc.runs.report import markdown
from omc.runs.restart import replay_or_restart
from omc.runs.settings import settings_for

STATE_AFTER: "dict[str, loops.State]" = {"blocked": "asked", "paused": "suspended", "interrupted": "suspended"}


def arm(prepared: Prepared, conversation: str, host_pid: int, is_briefed: bool) -> None:
    """Stores a new run and ties it to a conversation, without doing any step.

    `is_briefed` says that the host's model is already working on the run's first brief.
    """
    spec = prepared.spec
    with store.owned(spec.id), db.transaction():
        store.insert(spec, prepared.limits, initial_result(spec))
        loops.create(conversation, spec.id, host_pid, is_briefed)
        # So that git cannot collect the snapshot, should no driver ever start.
        spec.place.git()("update-ref", run_ref(spec.id, "base"), spec.base.commit)


class HostedDriver(Driver):
    """A driver that leaves the author's turns to the host's model, and returns whenever it needs one."""

    def __init__(self, spec: Spec, limits: Limits) -> None:
        super().__init__(spec, limits, Caller(on_event=_report_activity))
        self.author_spoke_last = False

    def drive(self) -> RunResult:
        try:
            return super().drive()
        finally:
            _report_activity(Event(kind="step", text="", run_id=self._spec.id))

    def _interruption(self) -> Outcome | None:
        loop = loops.of_run(self._spec.id)
        is_wanted = loop and loop.is_active and loops.host_lives(loop)
        return super()._interruption() or (None if is_wanted else RUNNING)

    def _begin(self, steps: Pending, money_left: float | None) -> Outcome | None:
        key, step = next(iter(steps.items()))
        self.author_spoke_last = isinstance(step, AskAgent) and step.part == "author" and self._spec.in_place
        if not (isinstance(step, AskAgent) and self.author_spoke_last):
            return super()._begin(steps, money_left)
        with db.transaction():
            loop = loops.of_run(self._spec.id)
            if not (loop and loop.reply):
                loops.update(self._spec.id, brief=masked_for_an_author(self._spec, step.follow_up or step.brief))
                return RUNNING
            self._journal.begin(key, step)
            self._journal.record(key, Reply.from_json(loop.reply), 0)
            loops.update(self._spec.id, reply=None, brief=None)
        return None


def _report_activity(event: Event) -> None:
    if event.kind == "step":
        with suppress(OSError):
            activity.report(event.run_id, event.text)


def drive(run_id: str) -> None:
    """Does the run's steps until it needs the host's model, pauses or ends, and stores that in its session."""
    with store.owned(run_id, patience=-1):
        loop = loops.of_run(run_id)
        if not loop or not loop.is_active:
            return
        spec, limits = store.spec_of(run_id), store.limits_of(run_id)
        clean_up_after_last_owner(run_id, spec.place.git())
        learn_dotenv(spec.place.workspace, everywhere=True)
        try:
            _, loaded = settings_for({}, spec.place)
            replayed = replay_or_restart(prepare_resume.with_present_settings(spec, loaded, {}))
            spec = replayed.state.spec
            if replayed.warning and spec.start:
                loops.update(run_id, reply=None)  # the work that it speaks of is in the snapshot
            if loop.answer is not None:
                with db.transaction():
                    limits = prepare_resume.reopen(replayed, loaded, loop.answer, {})[0]
                    loops.update(run_id, answer=None)
            driver = HostedDriver(spec, limits)
            if not replayed.journal.finished:
                auto_clean.clean_up_earlier_runs(driver.context)
            driver.skip_old_events()
            result = driver.drive()
        except (Refused, UsageError) as error:
            result = store.save_refusal(run_id, str(error))
            loops.update(run_id, state="ended", note=verdict_line(result, "ended"), untold=True, brief=None)
            return
        if result.status != "running":
            report = None
            if spec.members:
                report = f"The team has ended. Tell the user in a few lines:\n\n{markdown(result)}"
            state = "ended" if spec.is_turn else STATE_AFTER.get(result.status, "ended")
            debug.log("host", f"run {run_id} is {result.status}, so its loop is {state}")
            loops.update(
                run_id,
                state=state,
                note=verdict_line(result, state),
                untold=True,
                briefed=driver.author_spoke_last,
                brief=report,
            )


def verdict_line(result: RunResult, state: "loops.State") -> str:
    """One line for the user: the run's status, the reason for it, and what to do next. A dispute is shown whole."""
    if state == "asked" and any(finding.state == "disputed" for finding in result.findings):
        return plain(f"{result.workflow} blocked: {clip(result.reason, 6000)}\nType your answer or that command here.")
    if state == "asked":
        next_step = "Answer to go on"
    elif state == "suspended":
        next_step = "Type `omc continue` to go on"
    elif result.branch and result.is_approved:
        next_step = f"omc apply {result.id}"
    else:
        next_step = f"omc show {result.id}"
    return plain(f"{result.workflow} {result.status}: {one_line(result.reason, 600)} ({next_step})")


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        drive(sys.argv[1])
