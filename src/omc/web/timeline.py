"""Lays out a run's stages and steps over time, for the run's page."""

import re
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from omc.core import db
from omc.core.paths import events_log, logs_dir
from omc.engine.result import RunResult
from omc.engine.spec import Spec
from omc.runs.logs import log_files, step_number

MAX_STEPS = 400
LONGEST_GAP_SECONDS = 30
STAGE_EVENT = re.compile(r"^(\d\d:\d\d:\d\d) stage +(\S+)$", re.M)
STAGES_OF = {"team": ("execute", "verify"), "split": ("consult",), "attempts": ("attempts", "choice", "review")}
STEPS = """
    SELECT row_number() OVER (ORDER BY number) AS place, key, task, began, ended, finished, cost_usd,
        json_extract(result, '$.exit_code') OR json_extract(result, '$.failure') NOTNULL AS failed
    FROM steps WHERE run_id = ? ORDER BY number
"""


@dataclass(frozen=True)
class Bar:
    """One step on the timeline."""

    number: int
    lane: str
    label: str
    state: str
    began: float
    ended: float
    log: str
    cost_usd: float


@dataclass(frozen=True)
class Timeline:
    lanes: dict[str, list[Bar]]
    began: float
    ended: float
    percent: Callable[[float], float]
    """Maps a time to its position, in percent of the timeline's width."""
    pauses: list[tuple[float, float]]
    left_out: int


def stages(run: RunResult, spec: Spec) -> list[tuple[str, str, str]]:
    """Each stage's name, its state, and the time of day at which it began."""
    events = events_log(run.id)
    entered = STAGE_EVENT.findall(events.read_text("utf-8", "replace")) if events.exists() else []
    found = [(name, "done", clock) for clock, name in entered]
    if run.is_judged:
        return found
    planned = (name for stage in spec.stages for name in STAGES_OF.get(stage, [stage]))
    to_come = [(name, "pending", "") for name in planned if name not in {name for _, name in entered}]
    return found[:-1] + [(name, run.status, clock) for name, _, clock in found[-1:]] + to_come


def draw(run: RunResult, spec: Spec) -> Timeline | None:
    """The timeline with a lane for each agent, the checks and the merge queue. None before the first step."""
    bars = list(_bars(run, spec))
    if not (shown := bars[-MAX_STEPS:]):
        return None
    lanes = defaultdict(list)
    for bar in shown:
        lanes[bar.lane].append(bar)
    began, ended = min(bar.began for bar in shown), max(bar.ended for bar in shown)

    def lane_order(name: str) -> tuple[int, str]:
        """Team members by name, then the other agents, then the rest."""
        if name in spec.members:
            return 0, name
        return (1 if name in spec.roles else 2), ""

    ordered = {name: lanes[name] for name in sorted(lanes, key=lane_order)}
    return Timeline(ordered, began, ended, *_scale(shown), len(bars) - len(shown))


def tasks_of_logs(run: RunResult) -> dict[str, str]:
    """For each log file of a team's task, the id of that task."""
    logs, steps = _logs(run.id), db.execute("SELECT task FROM steps WHERE run_id = ? ORDER BY number", run.id)
    return {logs[number]: task for number, (task,) in enumerate(steps, 1) if task and number in logs}


def _logs(run_id: str) -> dict[int, str]:
    """The log file for each step number: the step's own, or until that begins, the log of its setup."""
    return {step_number(file): file.name for file in log_files(run_id)}


def _bars(run: RunResult, spec: Spec) -> Iterator[Bar]:
    logs = _logs(run.id)
    for step in db.execute(STEPS, run.id):
        name, log = step["key"].rpartition(":")[0], logs.get(step["place"], "")
        part = name if name in spec.roles else name.rpartition("-")[0]
        if part in spec.roles:
            lane = part
        elif name == "merge":
            lane = "merge queue"
        elif log:
            lane = "checks"
        else:
            continue
        is_live = run.status == "running" and not step["ended"]
        last_heard = (logs_dir(run.id) / log).stat().st_mtime if log and not step["ended"] else 0
        ended = step["ended"] or max(step["began"], time.time() if is_live else last_heard)
        if is_live:
            state = "running"
        elif not step["finished"]:
            state = "cancelled"
        else:
            # For the proof, a check is meant to fail.
            state = "failed" if step["failed"] and not name.startswith("proof") else "done"
        label = step["task"] or (spec.roles[part].name if part in spec.roles else name)
        yield Bar(step["place"], lane, label, state, step["began"], ended, log, step["cost_usd"])


def _scale(bars: Sequence[Bar]) -> tuple[Callable[[float], float], list[tuple[float, float]]]:
    """A function from a time to its position in percent, and the long pauses, which it gives no width."""
    spans = sorted((bar.began, bar.ended) for bar in bars)
    start, reached = spans[0]
    pauses, skipped = [], [0.0]
    for began, ended in spans:
        if began - reached > LONGEST_GAP_SECONDS:
            pauses.append((reached, began))
            skipped.append(skipped[-1] + began - reached)
        reached = max(reached, ended)
    resumes, length = [resumed for _, resumed in pauses], (reached - start - skipped[-1]) or 1
    return lambda moment: round(100 * (moment - start - skipped[bisect_right(resumes, moment)]) / length, 2), pauses
