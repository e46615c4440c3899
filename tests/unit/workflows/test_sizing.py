"""Who takes part in planning, by the size of the first plan."""

import pytest
from fake_run import APPROVE, FIX, FakeRun, plan_of, revise

from omc.config.schema import Config

COMMITTEE = {"autopilot": {"analyst", "architect", "critic"}, "team": {"architect", "critic"}}
ADVICE = {"data": {"verdict": "approve", "findings": [{"severity": "minor", "summary": "Keep the old name"}]}}
both = pytest.mark.parametrize("workflow", COMMITTEE)


def run_with(workflow, plan, consensus=None, script=None, **fields):
    script = {"planner": [{"data": plan}], "author": [FIX], "seat-01": [FIX], "seat-02": [FIX], **(script or {})}
    run = FakeRun(workflow, script, team=2 * (workflow == "team"), config=Config(consensus=consensus), **fields)
    assert run.drive().status == "verified"
    return run


def plan(*ids, size="small", **fields):
    return plan_of(*ids, **fields).model_dump() | {"size": size}


@both
@pytest.mark.parametrize(
    ("draft", "consensus", "is_reviewed"),
    [
        (plan("a"), None, False),
        (plan(*"abcde", size="<small or large or risky>"), None, False),
        (plan(*"abcdef"), None, True),
        (plan("a", a={"files": [f"{number}.py" for number in range(21)]}), None, True),
        (plan("a", size="Large"), None, True),
        (plan("a", size="risky"), None, True),
        (plan("a", size="risky"), False, False),
        (plan("a"), True, True),
    ],
)
def test_only_a_large_or_risky_plan_gets_the_committee(workflow, draft, consensus, is_reviewed):
    run = run_with(workflow, draft, consensus, goal="A large and risky migration: delete the production database")
    asked = {who for who, turns in run.executor.turns.items() if turns} & COMMITTEE["autopilot"]
    assert asked == (COMMITTEE[workflow] if is_reviewed else set())


@both
def test_objections_go_to_the_planner_and_advice_to_every_author(workflow):
    script = {"architect": [ADVICE], "critic": [revise(None, summary="No rollback"), APPROVE]}
    run = run_with(workflow, plan("a", "b", size="risky"), script=script)
    assert "No rollback" in run.briefs("planner")[-1]
    briefs = [*run.briefs("author"), *run.briefs("seat-01"), *run.briefs("seat-02")]
    assert [(brief.count("Keep the old name"), "No rollback" in brief) for brief in briefs] == [(1, False)] * 2


def test_a_small_plans_words_reach_the_author_once_and_its_criteria_the_reviewer():
    run = run_with("autopilot", plan("a") | {"summary": "By hand", "acceptance": ["It adds"]})
    (brief,) = run.briefs("author")
    assert [brief.count(words) for words in ("Fix calc", "Do a", "By hand", "It adds")] == [1, 1, 1, 1]
    assert "It adds" in run.briefs("code-reviewer")[0]


def test_a_list_of_stages_that_names_the_committee_always_has_it():
    run = run_with("autopilot", plan("a"), stages=("requirements", "ralplan", "execution", "qa", "review"))
    assert list(run.executor.turns) == ["analyst", "planner", "architect", "critic", "author", "code-reviewer"]
