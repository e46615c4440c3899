"""The user's reply to a run whose author is a conversation's model. The run goes on in that conversation."""

from omc.core import as_typed, loops
from omc.core.errors import UsageError
from omc.execution import inbox
from omc.runs import follow_up, store
from omc.runs.prepare_resume import with_present_settings
from omc.runs.request import ResumeRequest
from omc.runs.restart import replay_or_restart
from omc.runs.settings import settings_for

LOCK_TIMEOUT_SECONDS = 5
"""A driver that was told to stop takes a moment to end its check."""


def reply(run_id: str, request: ResumeRequest, conversation: str, host_pid: int) -> None:
    """Stores the reply and gives the run an active loop, or raises UsageError. The caller then starts the driver."""
    text = inbox.validated(request.answer)
    with store.owned(run_id, LOCK_TIMEOUT_SECONDS):
        earlier, spec, loop = store.stored_result(run_id), store.spec_of(run_id), loops.of_run(run_id)
        replayed = replay_or_restart(with_present_settings(spec, settings_for({}, spec.place)[1], {}))
        answer = ""
        if follow_up.is_needed(request, earlier, replayed):
            follow_up.begin(follow_up.prepare(request, earlier, replayed.state), earlier, renews_limits=True)
        elif loop and loop.is_active:
            raise UsageError("The loop is at work, and takes a plain prompt as your words.")
        else:
            answer = as_typed.hide_for_run(run_id, text)
        loops.create(conversation, run_id, host_pid, briefed=False)
        loops.update(run_id, answer=answer)
