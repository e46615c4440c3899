"""An option is used, or refused by name."""

import json
from dataclasses import replace

import pytest
from fake_host import context_of
from support import CALC, CHECK, FIX

from omc import api
from omc.core.errors import UsageError
from omc.hosts import delegation
from omc.runs.request import RunRequest

RALPLAN = ("run", "Fix add", "--workflow", "ralplan")
QUESTION_PLAN = {"changes_code": False, "tasks": [{"id": "look", "description": "Explain add"}]}
ASKING_TEAM = ("team", "2", "--plan", "question.json")


@pytest.fixture(autouse=True)
def project(world):
    world.commit(CALC | {"plan.md": "- Fix add\n", "question.json": json.dumps(QUESTION_PLAN)})
    world.script(FIX)
    world.configure(autopilot={"workflows": {"spec": {"stages": ["requirements"]}, "ultrawork": {"stages": ["qa"]}}})


@pytest.mark.parametrize(
    ("command", "named"),
    [
        (("run", "--plan", "plan.md", "--evaluator", "echo 1", "--max-time", "1m"), "--evaluator"),
        (("run", "Go", "--workflow", "ralph", "--evaluator", "echo 1", "--max-time", "1m"), "--evaluator"),
        (("run", "Go", "--minimize"), "--minimize"),
        (("run", "Go", "--maximize"), "--maximize"),
        (("ultragoal", "complete-goals", "--by-hand", *CHECK), "--check"),
        (("run", "--workflow", "ralph", "--plan", "plan.md"), "--plan"),
        (("run", "Go", "--from", ""), "--from"),
        (("run", "Go", "--workflow", "ultrawork"), "autopilot.workflows.ultrawork"),
        ((*RALPLAN, "--apply"), "--apply"),
        ((*RALPLAN, "--in-place"), "--in-place"),
        ((*RALPLAN, "--protect", "calc.py"), "--protect"),
        ((*RALPLAN, "--role", "designer"), "--role"),
        ((*RALPLAN, "--model", "opus"), "--model"),
        ((*RALPLAN, "--permissions", "full"), "--permissions"),
        (("run", "Go", "--workflow", "spec", "--max-iterations", "2"), "--max-iterations"),
        (("team", "2:architect", "Look", *CHECK), "--check"),
        (("team", "2", "review the code", "--apply"), "--apply"),
        (("team", "2", "Go", "--remote", "request"), "--remote"),
        ((*ASKING_TEAM, *CHECK), "`changes_code: false` would not use --check"),
        ((*ASKING_TEAM, "--apply"), "`changes_code: false` would not use --apply"),
        ((*ASKING_TEAM, "--protect", "calc.py"), "--protect"),
        ((*ASKING_TEAM, "--reviewer", "scripted"), "--reviewer"),
        (("ask", "scripted", "Why?", "--prompt", "How?"), "--prompt"),
        (("agents", "executor", "--categories"), "--categories"),
        (("setup-mcp", "--list", "--remove"), "--remove"),
        (("tmux-config", "--show", "--force"), "--force"),
    ],
)
def test_the_command_line_refuses_it_and_starts_nothing(world, command, named):
    ended = world.omc(*command)
    assert ended.code == 2 and named in ended.err
    assert not list(world.state.glob("runs/*"))


def test_a_plan_that_changes_no_code_is_answered_despite_the_projects_checks(world):
    world.script({"say": "It subtracts."})
    world.configure(checks=["sh check.sh"])
    run = world.omc(*ASKING_TEAM, "--json")
    assert (run["status"], run["answer"], run["notes"]) == ("done", "It subtracts.", [])


def test_the_report_says_so_if_the_planner_makes_it_unused(world):
    world.script({"say": "It subtracts."}, planner=[{"say": json.dumps(QUESTION_PLAN)}])
    run = world.omc("team", "2", "Tell me about add", *CHECK, "--apply", "--json")
    assert run["status"] == "done" and "no change was checked or applied" in run["notes"][-1]


def test_a_resume_refuses_it(world):
    world.script(FIX, analyst=[{"say": "<blocked>For whom?</blocked>"}])
    assert world.run("--workflow", "spec")["status"] == "blocked"
    assert "would not use --apply" in world.omc("resume", "--apply").err


def test_json_before_a_subcommand_counts(world):
    assert world.omc("config", "--json", "get", "worker").json == "scripted"


def test_python_refuses_it(world):
    with pytest.raises(UsageError, match="`team`"):
        api.run("Go", cwd=world.root, workflow="ralph", team="2")
    with pytest.raises(UsageError, match="--max-iterations"):
        api.verify(cwd=world.root, max_iterations=2)


def test_a_conversation_refuses_it(host):
    for prompt, named in {
        "ralph: fix add --base main": "--base",
        "verify: --workflow spec": "--workflow",
        "ralplan: fix add --completion-signal DONE": "--completion-signal",
        "/omc:team 2:scripted fix add --workflow ralph": "a line-up",
    }.items():
        assert f"would not use {named}" in host.prompt(prompt)["reason"]
    started = host.prompt("ralph: fix add --max-cost 5")
    assert "--max-cost is a flag of `omc run` only" in started["systemMessage"]
    assert "fix add --max-cost 5" in context_of(started)
    host.prompt("cancelomc")


def test_a_tool_refuses_it(world):
    run_id, request = world.run(*CHECK)["id"], RunRequest(cwd=world.root, conversation="one")
    for message, choices, named in [
        ("Hi", {}, "message"),
        ("", {"model": "m"}, "model_id"),
        ("", {"worker": "codex"}, "target"),
    ]:
        with pytest.raises(UsageError, match=named):
            delegation.act(replace(request, task=message, **choices), "diff", run_id)
    assert "a + b" in delegation.act(replace(request, worker="scripted"), "diff", run_id)
