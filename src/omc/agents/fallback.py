"""Moves a job to the next model when one is rate-limited, and a review to the next worker when one cannot work."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from omc.agents.workers.contract import LEAST_BUDGET, WITHOUT_LIMIT, Job, Reply, Worker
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
        if job.needs_costs and reply.cost_usd is None and not reply.failure:
            detail = f"omc could not learn what its turn cost, so the cost limit cannot be kept. {WITHOUT_LIMIT}"
            reply = reply.model_copy(update={"failure": "setup", "detail": detail})
        replies.append(reply)
        if reply.failure != "rate_limit":
            break
        debug.log("routing", f"{job.role}: {model} is rate-limited, and is skipped for {cooldown:.0f} s")
        db.execute("INSERT OR REPLACE INTO cooldowns VALUES (?, ?, ?)", worker.name, model, time.time() + cooldown)
        if reply.conversation:
            job = replace(job, conversation=reply.conversation)
        if job.budget_usd and reply.cost_usd:
            job = replace(job, budget_usd=max(job.budget_usd - reply.cost_usd, LEAST_BUDGET))
    resets_at = None
    if reply.failure == "rate_limit":
        # If the provider does not say when its limit ends, it is tried again after the cooldown.
        resets_at = min(each.resets_at or time.time() + cooldown for each in replies)
    return reply.model_copy(update={**totals(replies, job.needs_costs), "resets_at": resets_at})


def first_that_works(workers: Sequence[str], run_with: Callable[[str], Reply], needs_costs: bool) -> Reply:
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
    return replies[-1].model_copy(update={**totals(replies, needs_costs), "notes": tuple(notes)})


def trouble_of(reply: Reply) -> str:
    """Words a failure of `TROUBLES` as the rest of a sentence that begins with the agent's name."""
    is_unpaid = reply.failure == "login" and OUT_OF_CREDIT.search(reply.detail)
    return f"{'has no credit left' if is_unpaid else TROUBLES[str(reply.failure)]}: {reply.detail}"


def totals(replies: Sequence[Reply], needs_costs: bool) -> dict[str, object]:
    """The cost and the tokens of these replies together, as fields of one."""
    cost = total_cost([reply.cost_usd for reply in replies], needs_costs)
    return {"cost_usd": cost, "tokens": total_tokens(reply.tokens for reply in replies)}


def total_cost(costs: Sequence[float | None], needs_costs: bool) -> float | None:
    """None if any cost is unknown, except under the user's limit, which has to count the part that is known."""
    known = [cost for cost in costs if cost is not None]
    if len(known) < len(costs) and not (needs_costs and known):
        return None
    return round(sum(known), 6)
