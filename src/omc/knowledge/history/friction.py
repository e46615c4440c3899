"""Counts errors, denials, interruptions and context bloat in conversations. The report quotes none of their text."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from omc.core.text import plain
from omc.knowledge.dates import iso_time
from omc.knowledge.history import index

LARGE_RESULT = 20_000
REPEATS = 3
ADVICE = {
    "tool_errors": "If the same thing fails in many conversations, save the cure with /skillify.",
    "denials": "Allow the commands that you always approve, in the host's permissions.",
    "interruptions": "If you stop the agent for the same reason each time, make it a rule with /omc-pref.",
    "api_errors": "Rate limits and outages. `fallbackModels` helps headless runs.",
    "compactions": "Start a new conversation for a new task; /handoff carries the state over.",
    "large_results": "Hand wide searches and long logs to a subagent, whose context is its own.",
    "repeated_calls": "One call was made again and again. A loop such as ralph runs the checks by itself.",
}
SIGNAL = f"""CASE kind WHEN 'error' THEN 'tool_errors' WHEN 'denial' THEN 'denials' WHEN 'api error' THEN 'api_errors'
    WHEN 'interruption' THEN 'interruptions' WHEN 'compaction' THEN 'compactions' WHEN 'prompt' THEN 'prompts'
    WHEN 'call' THEN 'tool_calls' WHEN 'edit' THEN 'tool_calls'
    WHEN 'result' THEN iif(size >= {LARGE_RESULT}, 'large_results', NULL) END"""


def report(project: Path | None = None, since: float = 0, limit: int = 20) -> dict[str, Any]:
    """The totals, the `limit` worst conversations, and advice for each signal that occurred."""
    source = (
        "FROM files CROSS JOIN messages ON file = files.number "
        "WHERE ended >= :since AND time >= :since AND (:project ISNULL OR project = :project)"
    )
    repeated = f"SELECT conversation, count(*) - 1 AS n {source} AND kind = 'call' GROUP BY file, tool, text"
    queries = (
        f"SELECT conversation, {SIGNAL}, count(*) {source} AND NOT (kind = 'prompt' AND agent != '') GROUP BY 1, 2",
        f"SELECT conversation, 'repeated_calls', sum(n) FROM ({repeated}) WHERE n + 1 >= {REPEATS} GROUP BY 1",
    )
    peak = (
        "SELECT coalesce(max(input_tokens + cache_read_tokens + cache_write_tokens), 0) FROM requests "
        "WHERE conversation = ? AND agent = '' AND time >= ?"
    )
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    with index.up_to_date() as history:
        for query in queries:
            for name, signal, number in history.execute(
                query, {"since": since, "project": project and plain(str(project))}
            ):
                counts[name][signal] += number
        worst = sorted(counts, key=lambda name: -sum(counts[name][signal] for signal in ADVICE))[:limit]
        peaks = {name: history.execute(peak, (name, since)).fetchone()[0] for name in worst}
    signals = ("prompts", "tool_calls", *ADVICE)
    totals = {signal: sum(each[signal] for each in counts.values()) for signal in signals}
    return {
        "since": iso_time(since) if since else None,
        "totals": {"conversations": len(counts), **totals},
        "conversations": [
            {"id": name, **{signal: counts[name][signal] for signal in signals}, "peak_context_tokens": peaks[name]}
            for name in worst
        ],
        "advice": {signal: advice for signal, advice in ADVICE.items() if totals[signal]},
    }
