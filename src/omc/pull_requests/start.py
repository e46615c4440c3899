"""`omc pr` from start to end, for the command line and the Python API."""

import os

from omc.core.errors import OmcError, UsageError
from omc.engine.result import RunResult
from omc.project.place import locate
from omc.pull_requests import state as stored
from omc.pull_requests.publish import Publisher
from omc.pull_requests.request import PublishRequest
from omc.pull_requests.session import NotApproved, Session
from omc.pull_requests.watch import Watcher
from omc.runs import actions, store
from omc.runs.caller import Caller
from omc.runs.new_start import put_on_a_branch
from omc.runs.settings import settings_for

STOPPED_MIDWAY = ("interrupted", "cancelled", "paused")


def publish_run(request: PublishRequest, caller: Caller) -> RunResult:
    """Pushes the run's change, opens or updates its pull request, and follows that if asked to.

    Raises OmcError if nothing could be pushed. If a reply of the watch does not pass the gate, that result is returned.
    """
    run_id = store.find(locate(request.cwd), request.run_id)
    if os.environ.get("OMC_RUN_ID") == run_id:
        raise UsageError("Only the user can publish this run, not its own agents or checks.")
    with stored.locked(run_id):
        _prepare_run(run_id, request)
        session = Session(run_id, request, caller)
        if is_resumed := _has_unfinished_follow_up(session):
            session.go_on()
        if not (session.run.is_approved or request.force):
            raise NotApproved(session.run)
        _refuse_another_target(session)
        session.remember()
        publisher = Publisher(session, is_attended=not is_resumed)
        pull = publisher.publish()
        if not (pull and session.forge):
            session.tell("info", f"{session.state.target.remote} is on no forge that omc knows, so it only pushed.")
        elif request.watch and not session.run.is_approved:
            session.tell("warning", "It is not watched, since the run has not passed the gate.")
        elif request.watch:
            try:
                Watcher(session, publisher, session.forge, pull.number).watch()
            except NotApproved:
                session.tell("warning", "The watch has ended, since the run did not pass. That work is not pushed.")
        return session.run


def where_published(run: RunResult) -> str:
    """The pull request's address, or else the remote's branch. The local one is renamed if it was checked out."""
    state = stored.load(run.id)
    return run.pull_request or (state.target.branch if state else "")


def _prepare_run(run_id: str, request: PublishRequest) -> None:
    """Makes sure that the run has a branch to publish, and stores its new limits."""
    store.require_not_running(run_id)
    with actions.take_over(run_id) as (context, run):
        spec = context.spec
        store.require_workspace(spec.id, spec.place)
        if not spec.place.has_git:
            raise UsageError(f"{spec.place.workspace} is not a git repository, so there is nowhere to push.")
        if spec.subject:
            raise UsageError(f"The run {run_id} only judged your own files. Commit and push those yourself.")
        if not (run.commit and (run.changed_files or spec.published)):
            raise OmcError(f"The run {run_id} changed no file, so there is nothing to push.")
        if not run.branch:
            put_on_a_branch(context, run)
        config = settings_for(request.limits, spec.place)[1].config
        raised = {name: getattr(config, name) for name, value in request.limits.items() if value is not None}
        store.reopen(spec, store.limits_of(run_id).model_copy(update=raised))


def _has_unfinished_follow_up(session: Session) -> bool:
    """Whether an earlier `omc pr` began a follow-up that can go on without the user's answer."""
    earlier, run, follow_up = stored.load(session.run_id), session.run, session.context.spec.follow_up
    if not (earlier and follow_up and store.can_be_resumed(run)) or session.request.force:
        return False
    if earlier.round and follow_up.request.startswith(earlier.round.heading):
        return run.status != "blocked"
    return run.status in STOPPED_MIDWAY and not follow_up.request


def _refuse_another_target(session: Session) -> None:
    request, target = session.request, session.state.target
    is_other_remote = request.remote not in (None, target.remote)
    if is_other_remote or request.base not in (None, target.base, target.base_branch):
        raise UsageError(f"The run has been pushed to {target.remote} already, for {target.base}.")
