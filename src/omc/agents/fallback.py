"""Moves a job to the next model when one is rate-limited, and a review to the next worker when one cannot work."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from omc.agents.workers.contract import Job, Reply, Worker
from omc.agents.workers.turn import OUT_OF_CREDIT
from omc.core import db, debug
from omc.core.text import one_line
from omc.models.token_use import total_tokens

TROUBLES = {
    "login": "is not logged in",
    "setup": "cannot work",
    "rate_limit": "is rate-limited or overloaded",
    "crash": "failed",
}
"""The failures that lie with a worker and not with its task, each as it is said of that worker."""


def run_with_fallbacks(worker: Worker, job: Job, models: Sequence[str], cooldown: float) -> Reply:
    """Runs the job with each model in turn, until one is not rate-limited.

    A limited model is skipped for `cooldown` seconds. That is kept in the database, so other runs skip it too.
    """
    rows = db.execute("SELECT model FROM cooldowns WHERE worker = ? AND until > ?", worker.name, time.time())
    cooling_down = {row["model"] for row in rows}
    queue = [model for model in models if model not in cooling_down] or list(models)
    for model in models:
        if model not in queue:
            debug.log("routing", f"{job.role}: skipping {model}, which was rate-limited a short while ago")
    replies: list[Reply] = []
    for model in queue:
        if model != models[0]:
            job.on_notice(f"{models[0]} is not available just now; using {model}")
        debug.log("routing", f"{job.role}: worker {worker.name}, model {model}, level {job.level}")
        reply = worker.run(replace(job, model=model, has_fallback=model != queue[-1]))
        replies.append(reply)
        if reply.failure != "rate_limit":
            break
        debug.log("routing", f"{job.role}: {model} is rate-limited, and is skipped for {cooldown:.0f} s")
        db.execute("INSERT OR REPLACE INTO cooldowns VALUES (?, ?, ?)", worker.name, model, time.time() + cooldown)
        if reply.conversation:
            job = replace(job, conversation=reply.conversation)
    resets_at = None
    if reply.failure == "rate_limit":
        # If the provider does not say when its limit ends, it is tried again after the cooldown.
        resets_at = min(each.resets_at or time.time() + cooldown for each in replies)
    return reply.model_copy(update={**totals(replies), "resets_at": resets_at})


def first_that_works(workers: Sequence[str], run_with: Callable[[str], Reply]) -> Reply:
    """Runs a turn with each worker in turn, until one can work. The reply's notes name those that were passed over."""
    replies = [run_with(workers[0])]
    notes = []
    for name in workers[1:]:
        failed = replies[-1]
        if failed.failure not in TROUBLES:
            break
        notes.append(f"{name} took over from {failed.worker}, which {one_line(trouble_of(failed), 600)}")
        replies.append(run_with(name))
    if not notes:
        return replies[0]
    return replies[-1].model_copy(update={**totals(replies), "notes": tuple(notes)})


def trouble_of(reply: Reply) -> str:
    """Words a failure of `TROUBLES` as the rest of a sentence that begins with the agent's name."""
    is_unpaid = reply.failure == "login" and OUT_OF_CREDIT.search(reply.detail)
    return f"{'has no credit left' if is_unpaid else TROUBLES[str(reply.failure)]}: {reply.detail}"


def totals(replies: Sequence[Reply]) -> dict[str, object]:
    """The cost and the tokens of these replies together, as fields of one. The cost is None if any is not known."""
    costs = [reply.cost_usd for reply in replies]
    cost = None if None in costs else round(sum(filter(None, costs)), 6)
    return {"cost_usd": cost, "tokens": total_tokens(reply.tokens for reply in replies)}
