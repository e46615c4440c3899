"""autoresearch: try one idea after another, and keep only those that improve the number and pass the gate."""

import itertools
import json
import math
import re
from contextlib import suppress

from omc.core.text import one_line
from omc.engine.result import Experiment
from omc.engine.spec import Research, Snapshot
from omc.engine.state import RunState
from omc.engine.steps import DoTask, Flow, MoveHead, Outcome, ReadClock, Refused, SaveDocument, Work, do
from omc.gate.judge import Gate
from omc.toolchains.model import Check
from omc.turns.asking import ask
from omc.workflows import briefs

NUMBER = re.compile(r"(?<![\w.])[-+]?(?:\d[\d,]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
IDLE_TURNS_ALLOWED = 3


def research(state: RunState, gate: Gate, terms: Research) -> Flow[Outcome]:
    state.enter("baseline")
    yield from gate.checklist.begin()
    first, output = yield from _measure(gate, terms, state.snapshot)
    if first is None:
        raise Refused(f"The evaluator has to exit 0 and print a number on its last line. It printed:\n{output}")
    state.enter("autoresearch")
    best, verdict, idle = first, None, 0
    for number in itertools.count(1):
        left = terms.seconds - (yield from do(ReadClock(name=state.name("clock")))).seconds
        if left <= 0 or number > terms.experiments or idle == IDLE_TURNS_ALLOWED:
            break
        work = yield from _try_an_idea(state, gate, terms, best, number, left)
        idle = idle + 1 if work.tree == state.snapshot.tree else 0
        tried, score = Snapshot(commit=work.commit, tree=work.tree), None
        if work.failure or idle:
            why_not = "the turn was stopped" if work.failure else "nothing was changed"
        elif (checked := (yield from gate.check(tried))).objects:
            why_not = checked.reason
        elif (score := (yield from _measure(gate, terms, tried))[0]) is None:
            why_not = "the evaluator gave no number"
        elif (score >= best) if terms.minimize else (score <= best):
            why_not = "it is no better"
        elif (judged := (yield from gate.judge(tried))).objects:
            why_not = judged.reason
        else:
            why_not, best, verdict = "", score, judged
            state.snapshot = yield from do(MoveHead(name="keep", snapshot=tried))
        yield from _log(
            state, first, Experiment(idea=one_line(work.text, 300), score=score, kept=not why_not, reason=why_not)
        )
    state.evidence = verdict.evidence() if verdict else None
    if not verdict:
        return Outcome(status="failed", reason=f"None of {len(state.experiments)} experiments improved on {first:g}.")
    kept = f"{sum(experiment.kept for experiment in state.experiments)} of {len(state.experiments)} experiments"
    gain = f"From {first:g} to {best:g}, by {kept}."
    if not verdict.proven:
        return Outcome(status="unverified", reason=f"{gain} No check shows that the code still works.")
    return Outcome(status="verified", reason=f"{gain} Each passed the gate.")


def score_in(output: str) -> float | None:
    """The `score` of a JSON object on the last line, or else that line's last number."""
    line = output.strip().rpartition("\n")[2]
    with suppress(ValueError, TypeError, LookupError):
        number = float(json.loads(line)["score"] if line.startswith("{") else NUMBER.findall(line)[-1].replace(",", ""))
        return number if math.isfinite(number) else None
    return None


def _measure(gate: Gate, terms: Research, snapshot: Snapshot) -> Flow[tuple[float | None, str]]:
    evaluator = Check(command=terms.evaluator, cwd=terms.cwd, kind="build", origin="user")
    result = yield from gate.checklist.measure(snapshot.commit, evaluator)
    return None if result.exit_code else score_in(result.excerpt), result.excerpt


def _try_an_idea(state: RunState, gate: Gate, terms: Research, best: float, number: int, seconds: float) -> Flow[Work]:
    head = state.snapshot.commit
    step = DoTask(
        name="author",
        part="author",
        task=f"experiment-{number}",
        brief=briefs.experiment(state, gate.checklist.checks, terms, best),
        commit=head,
        onto=head,
        packages=gate.checklist.packages,
        checks=(*gate.checklist.checks, Check(command=terms.evaluator)),
        left_out=state.left_out(),
        iteration=number,
        timeout=seconds,
    )
    work = yield from ask(state, step)
    assert isinstance(work, Work)
    return work


def _log(state: RunState, first: float, experiment: Experiment) -> Flow[None]:
    state.experiments.append(experiment)
    state.say("passed" if experiment.kept else "failed", f"Experiment {len(state.experiments)}: {experiment}")
    lines = "\n".join(f"{number}. {each}" for number, each in enumerate(state.experiments, 1))
    text = f"# {one_line(state.spec.goal)}\n\nAt the start: {first:g}\n\n{lines}\n"
    state.answer_file = (yield from do(SaveDocument(name="save", text=text, folder="autoresearch"))).text
