"""autoresearch: try one idea after another, and keep only those that improve the number and pass the gate."""

import itertools
import json
import math
import re
from contextlib import suppress
from dataclasses import dataclass

from omc.core.text import one_line
from omc.engine.result import Experiment, Proof
from omc.engine.spec import Research, Snapshot
from omc.engine.state import RunState
from omc.engine.steps import DoTask, Flow, MoveHead, Outcome, ReadClock, Refused, Work, do, save_document
from omc.gate.judge import Gate
from omc.gate.verdict import Verdict
from omc.toolchains.model import Check
from omc.turns.asking import ask
from omc.workflows import briefs

NUMBER = re.compile(r"(?<![\w.])[-+]?(?:\d[\d,]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
MAX_IDLE_TURNS = 3


@dataclass(frozen=True)
class _Trial:
    """What came of one idea. It is kept if it has a verdict, and otherwise `why_dropped` says why not."""

    why_dropped: str = ""
    score: float | None = None
    verdict: Verdict | None = None


def research(state: RunState, gate: Gate) -> Flow[Outcome]:
    settings = state.spec.research
    assert settings
    yield from gate.measure_baseline()
    first, output = yield from _measure(gate, settings, state.snapshot)
    if first is None:
        raise Refused(f"The evaluator has to exit 0 and print a number on its last line. It printed:\n{output}")
    state.enter("autoresearch")
    best = first
    verdict = None
    idle_turns = 0
    for number in itertools.count(1):
        clock = yield from do(ReadClock(name=state.next_step_name("clock")))
        seconds_left = settings.seconds - clock.seconds
        if seconds_left <= 0 or number > settings.experiments or idle_turns == MAX_IDLE_TURNS:
            break
        work = yield from _try_an_idea(state, gate, settings, best, number, seconds_left)
        tried = Snapshot(commit=work.commit, tree=work.tree)
        idle_turns = idle_turns + 1 if work.tree == state.snapshot.tree else 0
        if work.failure:
            trial = _Trial("the turn was stopped")
        elif idle_turns:
            trial = _Trial("nothing was changed")
        else:
            trial = yield from _evaluate(gate, settings, tried, best)
        if trial.verdict and trial.score is not None:
            best, verdict = trial.score, trial.verdict
            state.snapshot = yield from do(MoveHead(name="keep", snapshot=tried))
        idea = one_line(work.text, 300)
        experiment = Experiment(idea=idea, score=trial.score, kept=bool(trial.verdict), reason=trial.why_dropped)
        yield from _log(state, first, experiment)
    state.evidence = verdict.evidence() if verdict else None
    if not verdict:
        return Outcome(status="failed", reason=f"None of {len(state.experiments)} experiments improved on {first:g}.")
    kept = f"{sum(experiment.kept for experiment in state.experiments)} of {len(state.experiments)} experiments"
    gain = f"From {first:g} to {best:g}, by {kept}."
    if not verdict.is_checked:
        return Outcome(status="unverified", reason=f"{gain} No check shows that the code still works.")
    # The witness is the evaluator, which omc ran on both versions.
    proof = Proof(kind="fixed", tests=(settings.evaluator,), summary=gain)
    state.evidence = verdict.evidence().model_copy(update={"proof": proof})
    return Outcome(status="verified", reason=f"{gain} Each passed the gate.")


def _evaluate(gate: Gate, settings: Research, tried: Snapshot, best: float) -> Flow[_Trial]:
    """Runs the checks, the evaluator and then the whole gate, so that only a real gain costs a review."""
    checked = yield from gate.check(tried)
    if checked.objects:
        return _Trial(checked.reason)
    score, _ = yield from _measure(gate, settings, tried)
    if score is None:
        return _Trial("the evaluator gave no number")
    is_better = score < best if settings.minimize else score > best
    if not is_better:
        return _Trial("it is no better", score)
    verdict = yield from gate.judge(tried)
    if verdict.objects:
        return _Trial(verdict.reason, score)
    return _Trial(score=score, verdict=verdict)


def score_in(output: str) -> float | None:
    """The `score` of a JSON object on the last line, or else that line's last number."""
    line = output.strip().rpartition("\n")[2]
    with suppress(ValueError, TypeError, LookupError):
        number = float(json.loads(line)["score"] if line.startswith("{") else NUMBER.findall(line)[-1].replace(",", ""))
        return number if math.isfinite(number) else None
    return None


def _measure(gate: Gate, settings: Research, snapshot: Snapshot) -> Flow[tuple[float | None, str]]:
    """The evaluator's score, if it gives one, and its output."""
    evaluator = Check(command=settings.evaluator, cwd=settings.cwd, kind="build", origin="user")
    result = yield from gate.checklist.measure(snapshot.commit, evaluator)
    score = None if result.exit_code else score_in(result.excerpt)
    return score, result.excerpt


def _try_an_idea(
    state: RunState, gate: Gate, settings: Research, best: float, number: int, seconds: float
) -> Flow[Work]:
    head = state.snapshot.commit
    step = DoTask(
        name="author",
        part="author",
        task=f"experiment-{number}",
        brief=briefs.experiment(state, gate.checklist.checks, settings, best),
        commit=head,
        onto=head,
        packages=gate.checklist.packages,
        checks=(*gate.checklist.checks, Check(command=settings.evaluator)),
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
    state.answer_file = yield from save_document(text, "autoresearch")
