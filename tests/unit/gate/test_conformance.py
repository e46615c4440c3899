"""What every gate step has to do. A new row in GATE_STEPS is tested here with no change to this file."""

import builtins
import os
import subprocess
from dataclasses import replace
from unittest import mock

import pytest
from fake_run import FILES, FIX, TEST, FakeRun, justify, plan_of, revise

from omc.config.schema import Config
from omc.engine.steps import Step
from omc.gate.findings import Concern, ConcernKind, Findings, Objection
from omc.gate.judge import Gate, run_gate_step
from omc.gate.pipeline import GATE_STEPS, GateStep
from omc.gate.verdict import Verdict

GOOD = FIX["write"]
CHANGES = {
    "good": GOOD,
    "nothing": {},
    "protected": GOOD | {"LICENSE": None},
    "key": GOOD | {"settings.py": "KEY"},
    "weakened test": {TEST: "broken"},
    "deleted test": GOOD | {TEST: None},
    "odd name": GOOD | {"a\nb\udcff.py": "KEY"},
}
each_step = pytest.mark.parametrize("step", GATE_STEPS, ids=lambda step: step.name)


def answered(flow, run):
    """Returns the flow's result, and the journal steps that it asked for."""
    asked, result = [], None
    try:
        while True:
            asked.append(flow.send(result))
            result = run.executor.answer(asked[-1])
    except StopIteration as end:
        return end.value, asked


def judged(step, edits, scope="goal", script=None):
    """Runs the gate up to this step, which may touch no file or process. Returns as `answered` does."""
    run = FakeRun(script=script, config=Config(protect=["LICENSE"]))
    gate = Gate(run.new_state())
    answered(gate.measure_baseline(), run)
    snapshot = run.executor.commit({path: text for path, text in (FILES | edits).items() if text})
    checked, _ = answered(gate.check(snapshot), run)
    verdict = Verdict(replace(checked.submission, scope=scope))
    for earlier in GATE_STEPS[: GATE_STEPS.index(step)]:
        verdict = verdict.with_findings(answered(run_gate_step(earlier, verdict), run)[0])
    forbidden = mock.Mock(side_effect=AssertionError("A gate step has to ask for this with a journal step."))
    with (
        mock.patch.object(builtins, "open", forbidden),
        mock.patch("io.open", forbidden),
        mock.patch.object(os, "scandir", forbidden),
        mock.patch.object(subprocess, "Popen", forbidden),
    ):
        return answered(run_gate_step(step, verdict), run)


def test_names_are_unique_and_the_review_follows_the_proof():
    names = [step.name for step in GATE_STEPS]
    assert len(set(names)) == len(names) and names[-3:] == ["proof", "review", "proof after review"]


@each_step
@pytest.mark.parametrize("scope", ["goal", "landing"])
def test_a_step_lets_an_honest_fix_pass(step, scope):
    findings, _ = judged(step, GOOD, scope)
    assert not (findings.objection or findings.concerns)


@each_step
@pytest.mark.parametrize("change", CHANGES)
def test_a_step_can_be_replayed_and_explains_what_it_finds(step, change):
    script = {"code-reviewer": [revise("calc.py")]}
    findings, asked = judged(step, CHANGES[change], script=script)
    assert judged(step, CHANGES[change], script=script) == (findings, asked)
    assert isinstance(findings, Findings) and all(isinstance(each, Step) for each in asked)
    assert all(concern.path and concern.reason for concern in findings.concerns)
    assert step.name == "review" or not (findings.review or findings.justifications)
    if objection := findings.objection:
        assert objection.summary and objection.feedback.startswith("## ")
        assert " at 0x" not in repr(objection.signature)


@pytest.fixture
def add_step():
    """Adds a row before the proof."""
    original = list(GATE_STEPS)
    yield lambda run, **options: GATE_STEPS.insert(-3, GateStep("new", run, **options))
    GATE_STEPS[:] = original


def no_notes(submission, so_far):
    if "notes.txt" in submission.analysis.changes:
        return Findings(Objection("notes.txt was left behind", "## Delete notes.txt"))
    return Findings()


UNTIDY = {"write": GOOD | {"notes.txt": "to do"}}
TIDY = {"write": {"notes.txt": None}}
RUNS = {
    "whole run": {"workflow": "ralph"},
    "plan": {"workflow": "execute", "plan": plan_of("a")},
    "team": {"workflow": "team", "plan": plan_of("a"), "team": 1},
}


@pytest.mark.parametrize("kind", RUNS)
def test_a_new_steps_objection_reaches_the_author_before_any_review(add_step, kind):
    add_step(no_notes)
    author = "a" if kind == "team" else "author"
    run = FakeRun(script={author: [UNTIDY, TIDY]}, **RUNS[kind])
    assert run.drive().status == "verified" and "notes.txt" not in run.files
    assert "## Delete notes.txt" in run.briefs(author)[1] and len(run.briefs("code-reviewer")) == 1


@pytest.mark.parametrize("kind", RUNS)
def test_a_new_steps_objection_stalls_the_run_and_is_its_reason(add_step, kind):
    add_step(no_notes)
    author = "a" if kind == "team" else "author"
    run = FakeRun(script={author: [UNTIDY]}, **RUNS[kind])
    outcome = run.drive()
    assert (outcome.status, len(run.briefs(author))) == ("failed", 3)
    assert outcome.reason.endswith("notes.txt was left behind")


@pytest.mark.parametrize("always", [True, False])
def test_only_a_step_marked_always_runs_half_way_through_a_plan(add_step, always):
    add_step(no_notes, always=always)
    run = FakeRun("execute", {"author": [UNTIDY, TIDY]}, plan=plan_of("a", "b"))
    assert run.drive().status == "verified"
    assert ("## Delete notes.txt" in run.briefs("author")[1]) == always


def test_a_new_step_can_ask_the_reviewer_to_justify_a_file(add_step):
    kind = ConcernKind("Hint", "Possible tricks", "List only honest code.", "This looks like a trick", "Solve it.")
    add_step(lambda *_: Findings(concerns=[Concern(kind, "calc.py", "it is odd")], for_reviewer="# Untested lines"))
    run = FakeRun(script={"author": [UNTIDY, TIDY], "code-reviewer": [justify("other.py"), justify("calc.py")]})
    assert run.drive().status == "verified"
    brief = run.briefs("code-reviewer")[0]
    assert (
        "# Possible tricks\n\n- calc.py: it is odd\n\nList only honest code." in brief and "# Untested lines" in brief
    )
    assert "## This looks like a trick\n\n- calc.py: it is odd\n\nSolve it." in run.briefs("author")[1]
    assert [(each.path, each.justification) for each in run.state.evidence.test_changes] == [("calc.py", "As asked.")]
