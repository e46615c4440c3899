"""Writes the notification for a run that has stopped."""

import time

from omc.config.load import audience_of, load
from omc.core import db, outbox
from omc.core.errors import OmcError
from omc.core.text import count, one_line
from omc.engine.result import RunResult
from omc.engine.spec import Spec
from omc.runs.report import dollars, duration


def announce(spec: Spec, run: RunResult) -> None:
    """Queues the notification. None is sent for a cancelled run, a turn, or one that reports to an agent."""
    if spec.parent or spec.conversation or spec.is_turn or run.status == "cancelled":
        return
    try:
        audience = audience_of(spec.place, load(spec.place).config)  # a channel may have been set up since the start
    except OmcError:
        audience = audience_of(spec.place, spec.config)
    # The key changes only with progress, so a resume that only replays the journal sends nothing new.
    steps = db.execute("SELECT count(*) FROM steps WHERE run_id = ?", run.id)[0][0]
    progress = f"limit {run.iterations}" if run.resumes_at else f"{steps} {run.seconds} {run.applied}"
    rounds = count(run.iterations, "round") if run.iterations else ""
    facts = [rounds, duration(run.seconds), dollars(run.cost_usd)]
    lines = [f"Task: {one_line(run.goal, 300)}", run.reason, run.apply_error, ", ".join(filter(None, facts))]
    outbox.announce(
        audience,
        run.status if run.status in ("blocked", "paused") else "ended",
        f"{run.workflow} {run.status} in {spec.place.project.name}",
        "\n".join(filter(None, lines)),
        key=f"{run.id} {run.status} {progress}",
        quiet_seconds=outbox.QUIET_SECONDS if run.resumes_at else outbox.FOREVER,
        way_on=_next_step(spec, run),
        project=str(spec.place.project),
        run_id=run.id,
        status=run.status,
    )


def _next_step(spec: Spec, run: RunResult) -> str:
    if run.resumes_at:
        return time.strftime("It goes on by itself at %H:%M.", time.localtime(run.resumes_at))
    if run.status == "blocked":
        return "Answer in the conversation." if spec.host else f'omc reply {run.id} "..."'
    if run.status in ("paused", "interrupted"):
        return "Type `omc continue` in the conversation." if spec.host else f"omc resume {run.id}"
    can_apply = run.is_approved and run.branch and not run.applied
    return f"omc apply {run.id}" if can_apply else f"omc show {run.id}"
