"""The run that gates one turn of a conversation. There are many of these, so only the last few are kept."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from omc.core import db
from omc.core.errors import OmcError
from omc.core.text import plain
from omc.engine.spec import Spec
from omc.execution.context import RunContext
from omc.project.place import Place, locate
from omc.runs import hosted, queries, store
from omc.runs.build_spec import build_spec
from omc.runs.job import Job
from omc.runs.prepare import Prepared
from omc.runs.remove_checkouts import forget, remove_checkouts
from omc.runs.request import RunRequest
from omc.runs.settings import settings_for
from omc.workflows.built_in import REVIEWED_TURN, TURN

MAX_ROUNDS = 3
KEPT_RUNS = 5


def build(request: RunRequest, baseline: str, ignored: Sequence[str], is_reviewed: bool) -> Spec:
    """The spec of a run from the tree `baseline`. What fails there is not the turn's fault, so it may go on failing."""
    place, loaded = settings_for({}, locate(request.cwd))
    rounds = min(loaded.config.max_iterations, MAX_ROUNDS)
    loaded = replace(loaded, config=loaded.config.model_copy(update={"max_iterations": rounds}))
    job = Job(goal=plain(request.task), workflow="turn", stages=(REVIEWED_TURN if is_reviewed else TURN).stages)
    spec, _ = build_spec(replace(request, allow_failing=("*",)), job, place, loaded, start_tree=baseline)
    return spec.model_copy(update={"ignored": tuple(ignored)})


def arm(spec: Spec, conversation: str, host_pid: int) -> None:
    """Stores the run. Its result is told in the conversation, so it is left out of the runs that need the user."""
    hosted.arm(Prepared(spec, []), conversation, host_pid, is_briefed=True)
    queries.dismiss(spec.id)
    _forget_old_ones(spec.place)


def _forget_old_ones(place: Place) -> None:
    query = f"SELECT id FROM runs WHERE project = ? AND dismissed AND {store.IS_A_TURN} ORDER BY created DESC"
    for (run_id,) in db.execute(query, str(place.project))[KEPT_RUNS:]:
        if not store.hosts_loop(run_id):
            with suppress(OmcError, OSError), store.owned(run_id, patience=0):
                context = RunContext(store.spec_of(run_id))
                remove_checkouts(context, store.stored_result(run_id))
                forget(context)
