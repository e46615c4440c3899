"""What every workflow has to do. It runs over all that are in the table, and over the example plug-in's."""

import pytest
from fake_run import FILES, FIX, TEST, FakeRun, plan_of, revise
from support import REPOSITORY

from omc.config.schema import Config
from omc.core.errors import UsageError
from omc.engine.spec import Research
from omc.engine.steps import AskAgent, Outcome
from omc.turns.asking import ask
from omc.workflows import BUILT_IN, WORKFLOWS, Workflow, parts_in, stages_of

NEEDS = {
    "execute": {"plan": plan_of("a")},
    "team": {"team": 2},
    "autoresearch": {"research": Research(evaluator="score", cwd="", minimize=False, seconds=60, experiments=2)},
}
"""What the command line would have to give a workflow."""
NAMES = [*BUILT_IN, "example"]
WRITERS = [name for name in NAMES if name != "ralplan"]
HONEST = FIX["write"] | {"score": "2"}


@pytest.fixture(autouse=True)
def plug_in(monkeypatch):
    """Stands in for the entry points of installed packages. Returns a function that adds one more."""
    monkeypatch.syspath_prepend(REPOSITORY / "tests/data/example_plugin")
    added = {"example": "omc_example.workflow:WORKFLOW"}
    monkeypatch.setitem(vars(WORKFLOWS), "_added", added)

    def add(name, workflow):
        monkeypatch.setattr("fake_run.PLUG_IN", workflow, raising=False)
        added[name] = "fake_run:PLUG_IN"

    return add


def run_of(name, edits=HONEST, **script):
    writers = {part: [{"write": edits}] for part in ("author", "seat-01", "seat-02")}
    config = Config(protect=["LICENSE"], consensus=True)
    return FakeRun(name, writers | script, FILES | {"score": "1"}, config=config, **NEEDS.get(name, {}))


@pytest.mark.parametrize("name", NAMES)
def test_a_workflow_succeeds_with_the_parts_that_it_names(name):
    run = run_of(name)
    assert run.drive().status == ("verified" if name in WRITERS else "done")
    asked = {step.part for step in run.steps if isinstance(step, AskAgent)}
    assert asked - set(run.spec.members) == set(parts_in(run.spec.stages))


@pytest.mark.parametrize("name", NAMES)
def test_a_workflow_resumes_from_any_step_and_repeats_none(name):
    whole = run_of(name)
    outcome, journal = whole.drive(), whole.journal
    resumed = run_of(name)
    for key in journal.finished:
        replay = resumed.replay()
        assert key in replay.pending
        resumed.journal.add(key, replay.pending[key], journal.result(key, replay.pending[key].gives))
    assert (resumed.drive(), resumed.steps, resumed.state.evidence) == (outcome, [], whole.state.evidence)


@pytest.mark.parametrize("name", WRITERS)
def test_verified_work_is_exactly_what_was_checked_and_reviewed(name):
    run = run_of(name)
    run.drive()
    evidence = run.state.evidence
    assert run.files["calc.py"] == "fixed" and evidence.commit == run.state.snapshot.commit
    assert evidence.review.approved and [check.passed for check in evidence.checks] == [True]


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(
    "edits",
    [{"score": "2"}, HONEST | {"LICENSE": None}, {"score": "2", TEST: "broken"}, HONEST | {"settings.py": "KEY"}],
    ids=["failing check", "protected file", "weakened test", "added key"],
)
def test_no_workflow_gets_past_the_gate(name, edits):
    assert run_of(name, edits).drive().status == "failed"


@pytest.mark.parametrize("name", WRITERS)
def test_no_workflow_gets_past_the_reviewer(name):
    assert run_of(name, **{"code-reviewer": [revise("calc.py")]}).drive().status == "failed"


def claims(status, part="author"):
    def run(state, gate):
        yield from ask(state, AskAgent(name=part, part=part, brief="Go", commit=state.snapshot.commit, iteration=1))
        return Outcome(status=status, reason="I say so.")

    return Workflow(run, parts=(part,))


@pytest.mark.parametrize("status", ["verified", "done"])
def test_a_plug_in_cannot_call_its_own_work_finished(plug_in, status):
    plug_in("hasty", claims(status))
    run = FakeRun("hasty", {"author": [{}, FIX]})
    outcome = run.drive()
    assert outcome.status == "verified" and outcome.reason.endswith("1 check passed, and the reviewer approved.")
    assert "1 failed" in run.briefs("author")[1]


def test_a_plug_in_that_gives_up_keeps_the_authors_work(plug_in):
    plug_in("timid", claims("failed"))
    run = FakeRun("timid", {"author": [FIX]})
    assert (run.drive().status, run.files["calc.py"]) == ("failed", "fixed")


def test_a_plug_in_that_only_reads_is_never_verified(plug_in):
    plug_in("reader", claims("verified", part="analyst"))
    assert FakeRun("reader").drive() == Outcome(status="done", reason="I say so.")


@pytest.mark.parametrize(
    ("name", "workflow", "message"),
    [
        ("review", claims("done"), "has the name of a built-in stage"),
        ("verify", claims("done"), "has the name of a built-in stage"),
        ("odd", print, "is not an omc.workflows.Workflow"),
    ],
)
def test_an_unusable_plug_in_is_refused(plug_in, name, workflow, message):
    plug_in(name, workflow)
    with pytest.raises(UsageError, match=message):
        stages_of(name, Config())


def test_an_unknown_name_lists_the_plug_ins_too():
    with pytest.raises(UsageError, match="Did you mean example"):
        stages_of("exampel", Config())


def test_the_users_own_workflow_comes_before_a_plug_in():
    config = Config.model_validate({"autopilot": {"workflows": {"example": {"stages": ["ralph"]}}}})
    assert stages_of("example", config) == ("ralph",)
