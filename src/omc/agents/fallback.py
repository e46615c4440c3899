"""Moves a job to the next model when one is rate-limited or overloaded."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

from omc.agents.workers.contract import Job, Reply, Worker
from omc.core import db


def run_with_fallbacks(worker: Worker, job: Job, models: Sequence[str], cooldown: float) -> Reply:
    """Cooldowns are kept in the database, so that other runs pass over the model too."""
    rows = db.execute("SELECT model FROM cooldowns WHERE worker = ? AND until > ?", worker.name, time.time())
    cooling = {row["model"] for row in rows}
    queue = [model for model in models if model not in cooling] or list(models)
    replies: list[Reply] = []
    for model in queue:
        if model != models[0]:
            job.on_notice(f"{models[0]} is not available just now; using {model}")
        reply = worker.run(replace(job, model=model, has_fallback=model != queue[-1]))
        replies.append(reply)
        if reply.failure != "rate_limit":
            break
        db.execute("INSERT OR REPLACE INTO cooldowns VALUES (?, ?, ?)", worker.name, model, time.time() + cooldown)
        if reply.conversation:
            job = replace(job, conversation=reply.conversation)
    # A limit whose end nobody states is tried again after the cooldown.
    resets = [each.resets_at or time.time() + cooldown for each in replies if reply.failure == "rate_limit"]
    return reply.model_copy(update={"cost_usd": total_cost(replies), "resets_at": min(resets, default=None)})


def total_cost(replies: Iterable[Reply]) -> float | None:
    """None if any part has no known price."""
    costs = [reply.cost_usd for reply in replies]
    return None if None in costs else round(sum(filter(None, costs)), 6)
