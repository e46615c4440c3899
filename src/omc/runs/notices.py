"""What someone who is away is told of a run that has stopped."""

import time

from omc.config.load import audience_of, load
from omc.core import db, outbox
from omc.core.errors import OmcError
from omc.core.text import count, one_line
from omc.engine.result import RunResult
from omc.engine.spec import Spec
from omc.runs.report import dollars, duration


def announce(spec: Spec, run: RunResult) -> None:
    """Nobody is told of what they cancelled, and a run that an agent asked for reports to that agent."""
    if spec.parent or spec.conversation or run.status == "cancelled":
        return
    try:
        audience = audience_of(spec.place, load(spec.place).config)  # a channel may have been set up since the start
    except OmcError:
        audience = audience_of(spec.place, spec.config)
    # A resume that only replays the journal comes to the same key.
    steps = db.execute("SELECT count(*) FROM steps WHERE run_id = ?", run.id)[0][0]
    progress = f"limit {run.iterations}" if run.resumes_at else f"{steps} {run.seconds} {run.applied}"
    facts = [count(run.iterations, "round") * bool(run.iterations), duration(run.seconds), dollars(run.cost_usd)]
    lines = [f"Task: {one_line(run.goal, 300)}", run.reason, run.apply_error, ", ".join(filter(None, facts))]
    outbox.announce(
        audience,
        run.status if run.status in ("blocked", "paused") else "ended",
        f"{run.workflow} {run.status} in {spec.place.project.name}",
        "\n".join(filter(None, lines)),
        key=f"{run.id} {run.status} {progress}",
        quiet_seconds=outbox.QUIET_SECONDS if run.resumes_at else outbox.FOREVER,
        way_on=_way_on(spec, run),
        project=str(spec.place.project),
        run_id=run.id,
        status=run.status,
    )


def _way_on(spec: Spec, run: RunResult) -> str:
    if run.resumes_at:
        return time.strftime("It goes on by itself at %H:%M.", time.localtime(run.resumes_at))
    if run.status == "blocked":
        return "Answer in the conversation." if spec.host else f'omc resume {run.id} --answer "..."'
    if run.status in ("paused", "interrupted"):
        return "Type `omc continue` in the conversation." if spec.host else f"omc resume {run.id}"
    return f"omc {'apply' if run.status == 'verified' and run.branch and not run.applied else 'show'} {run.id}"
