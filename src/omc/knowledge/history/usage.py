"""Adds up tokens and costs from the hosts' transcripts and from what the gateway and headless workers recorded."""

import json
import math
import os
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from omc.core.errors import UsageError
from omc.core.text import plain
from omc.knowledge.history import index
from omc.models.spending import Tokens, list_price

COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cache_write_1h_tokens")
GROUPS = ("day", "project", "model", "role", "run")
DEFAULT_TOP_MODEL = "claude-opus-5-6"
# Sizes of a request's input above which some model costs more.
STEPS = (272_000, 256_000, 200_000, 128_000, 32_000)
WHOLE_INPUT = "input_tokens + cache_read_tokens + cache_write_tokens"
STEP = f"CASE {' '.join(f'WHEN {WHOLE_INPUT} > {size} THEN {size}' for size in STEPS)} ELSE 0 END"
SUMS = ", ".join(f"sum({name}) AS {name}" for name in COUNTS)
# Every time zone's day begins on a quarter of an hour.
QUARTER = "CAST(time / 900 AS INTEGER)"

# omc's own record wins: by the message's id, or for a whole conversation where the ids cannot be matched.
FROM_TRANSCRIPTS = f"""
    SELECT conversation, agent, project, role, model, '' AS run, NULL AS cost_usd, 0 AS is_recorded,
        {QUARTER} AS quarter, {STEP} AS step, count(*) AS requests, {SUMS}
    FROM requests
    WHERE time >= :since AND time < :until AND {{only}} AND id NOT IN (SELECT id FROM omc.spending)
        AND conversation NOT IN (SELECT conversation FROM omc.spending WHERE source != 'gateway')
        AND NOT (is_anonymous AND conversation IN (
            SELECT conversation FROM omc.spending
            UNION SELECT seen.conversation FROM omc.spending CROSS JOIN requests AS seen USING (id)))
    GROUP BY conversation, agent, model, quarter, step
"""
# A proxy records the project in which it was started, but may serve a conversation in another.
TRANSCRIPTS_PROJECT = """coalesce(
    nullif(seen.project, ''),
    (SELECT project FROM files WHERE conversation = own.conversation AND project != ''),
    (SELECT project FROM requests WHERE conversation = own.conversation AND project != ''))"""
FROM_THE_RECORD = f"""
    SELECT conversation, agent, project, role, model, run, sum(cost_usd) AS cost_usd, 1 AS is_recorded,
        {QUARTER} AS quarter, {STEP} AS step, count(*) AS requests, {SUMS}
    FROM (
        SELECT coalesce(seen.conversation, own.conversation) AS conversation, coalesce(seen.agent, '') AS agent,
            coalesce(IIF(run_id = '', {TRANSCRIPTS_PROJECT}, NULL), nullif(own.project, ''), seen.project, '')
                AS project,
            coalesce(nullif(own.role, ''), seen.role, '') AS role, own.model, run_id AS run, cost_usd, own.time,
            {", ".join(f"own.{name}" for name in COUNTS)}
        FROM omc.spending AS own LEFT JOIN requests AS seen USING (id))
    WHERE time >= :since AND time < :until AND {{only}}
    GROUP BY conversation, agent, project, role, model, run, cost_usd ISNULL, quarter, step
"""
# A step's key is the agent's name in the workflow, its round and a count, as in author-2:1.
WORKERS = """
    SELECT conversation, run_id, project, part, json_extract(spec, '$.roles."' || part || '".name') AS role
    FROM (
        SELECT DISTINCT conversation, run_id,
            rtrim(rtrim(substr(key, 1, instr(key, ':') - 1), '0123456789'), '-') AS part
        FROM omc.steps WHERE conversation NOTNULL AND {only}) JOIN omc.runs ON id = run_id
"""

Row = dict[str, Any]


def report(project: Path | None = None, since: float = 0, until: float = 0, top_model: str | None = None) -> Row:
    """Totals, and the same by day, project, model, role and run. Without a project, for all."""
    if top_model and not _rates(top_model, 0):
        raise UsageError(f"omc knows no price for {top_model}. Name a model in full, such as {DEFAULT_TOP_MODEL}.")
    with index.up_to_date() as history:
        rows = rows_of(history, since, until)
        rows = [row for row in rows if not project or row["project"] == plain(str(project))]
        latest = max((row for row in rows if "claude-opus" in row["model"]), key=lambda row: row["quarter"], default={})
        saving = _saving(rows, top_model or latest.get("model", DEFAULT_TOP_MODEL), _pricer(history))
    unpriced = sorted({row["model"] for row in rows if row["cost_usd"] is None})
    groups = {f"by_{group}": _grouped(rows, group) for group in GROUPS}
    return {"totals": total(rows), **groups, "unpriced_models": unpriced, "routing": saving}


def rows_of(history: sqlite3.Connection, since: float = 0, until: float = 0, conversation: str = "") -> list[Row]:
    """Usage in that period, summed by conversation, agent, model and quarter of an hour, with its cost."""
    values = {"since": since, "until": until or math.inf, "conversation": conversation}
    only = "conversation = :conversation" if conversation else "1"
    cursors = [history.execute(query.format(only=only), values) for query in (FROM_TRANSCRIPTS, FROM_THE_RECORD)]
    names = [column[0] for column in cursors[0].description]
    rows = [dict(zip(names, row, strict=True)) for cursor in cursors for row in cursor]
    workers = {row["conversation"]: row for row in history.execute(WORKERS.format(only=only), values)}
    price = _pricer(history)
    day = cache(lambda quarter: time.strftime("%F", time.localtime(quarter * 900)))
    for row in rows:
        if worker := workers.get(row["conversation"]):
            role = row["role"] or worker["role"] or worker["part"]
            row |= {"run": worker["run_id"], "project": worker["project"], "role": role}
        row["role"] = row["role"] or "main"
        row["day"] = day(row["quarter"])
        if not row["is_recorded"]:
            row["cost_usd"] = price(row["model"], row)
    return rows


def total(rows: Sequence[Row]) -> Row:
    """Sums rows. The cost covers the requests whose price is known, and is None if there are none."""
    costs = [row["cost_usd"] for row in rows if row["cost_usd"] is not None]
    sums = {name: sum([row[name] for row in rows]) for name in ("requests", *COUNTS[:4])}
    unpriced = sum(row["requests"] for row in rows if row["cost_usd"] is None)
    return sums | {"cost_usd": round(sum(costs), 6) if costs else None, "unpriced_requests": unpriced}


def tokens_of(total: Row) -> int:
    return sum(total[name] for name in COUNTS[:4])


def cost_text(total: Row) -> str:
    """The cost in dollars, with a `+` if some requests have no known price."""
    cost = total["cost_usd"]
    if cost is None:
        return "no price"
    decimals = 2 if cost >= 0.1 else 3
    more = "+" if total["unpriced_requests"] else ""
    return f"${cost:,.{decimals}f}{more}"


def spent_text(total: Row) -> str:
    return f"{short(tokens_of(total))} tokens, {cost_text(total)}"


def routing_text(routing: Row) -> str:
    saved = routing["estimated_saving_usd"]
    outcome = f"saved about ${saved:,.2f}" if saved >= 0 else f"cost about ${-saved:,.2f} more"
    return f"Routing {outcome} beside {routing['top_model']}. {routing['basis']}"


def short(tokens: int) -> str:
    """A number of tokens in short form, such as 1.2M."""
    units = ((1e9, "G"), (1e6, "M"), (1e3, "k"))
    return next((f"{tokens / size:.1f}{unit}" for size, unit in units if tokens >= size), str(tokens))


def _grouped(rows: list[Row], group: str) -> list[Row]:
    members = defaultdict(list)
    for row in rows:
        if row[group] or group != "run":
            members[row[group]].append(row)
    totals = [{group: name, **total(found)} for name, found in sorted(members.items())]
    return totals if group == "day" else sorted(totals, key=lambda each: -(each["cost_usd"] or 0))


def _saving(rows: list[Row], top_model: str, price: Callable[[str, Row], float | None]) -> Row | None:
    """Estimates what routing to cheaper models saved, compared with using the top model for the same tokens."""
    routed = filter(_was_routed, rows)
    pairs = [(row["cost_usd"], price(top_model, row)) for row in routed if row["cost_usd"] is not None]
    if not pairs or pairs[0][1] is None:
        return None
    cost, cost_at_top = (round(sum(column), 6) for column in zip(*pairs, strict=True))
    return {
        "top_model": top_model,
        "cost_usd": cost,
        "cost_at_top_usd": cost_at_top,
        "estimated_saving_usd": round(cost_at_top - cost, 6),
        "basis": "An estimate: the same tokens at the top model's list price. It would have used other tokens.",
    }


def _was_routed(row: Row) -> bool:
    """False for the model that the user chose for a conversation. Outside Claude Code, subagents use that one too."""
    if "claude" in row["model"]:
        return row["role"] not in ("main", "housekeeping")
    return bool(row["is_recorded"])


def _pricer(history: sqlite3.Connection) -> Callable[[str, Row], float | None]:
    """A function that prices a row at a model's rates. They are cached in the index: the price list loads slowly."""
    prices = find_spec("genai_prices")
    edition = os.stat(prices.origin).st_mtime_ns if prices and prices.origin else 0

    @cache
    def rates(model: str, step: int) -> list[float]:
        key = f"{edition} {model} {step}"
        if not (row := history.execute("SELECT rates FROM rates WHERE key = ?", (key,)).fetchone()):
            row = [json.dumps(_rates(model, step))]
            history.execute("REPLACE INTO rates VALUES (?, ?)", (key, row[0]))
        return list(json.loads(row[0]))

    def price(model: str, row: Row) -> float | None:
        each = rates(model, row["step"])
        return float(sum(rate * row[name] for rate, name in zip(each, COUNTS, strict=True))) if each else None

    return price


def _rates(model: str, step: int) -> list[float]:
    """What one more token of each kind costs, in a request whose input is just above that size."""
    counts, prices = [step + 1, 0, 0, 0, 0], []
    for kind in (None, *range(len(COUNTS))):
        if kind is not None:
            counts[kind] += 1000
        if (cost := list_price(model, Tokens(*counts))) is None:
            return []
        prices.append(cost)
    return [(prices[at + 1] - prices[at]) / 1000 for at in range(len(COUNTS))]
