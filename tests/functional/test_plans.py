"""Plans from other tools, through the command line: who is told what, and in which order."""

import json

import pytest
from support import CALC, CHECK, DATA, FIX

ORDERED = "# Mend add\n\n## Steps\n\n1. [x] Find the fault\n2. [ ] Fix add\n3. [ ] Describe add\n"
UNCLEAR = "# Dodawanie\n\n## Kroki\n\n1. Napraw add\n\n## Gotowe, gdy\n\n- [ ] 2 + 3 daje 5\n"
MEND = "sed 's/a - b/a + b/' calc.py > new && mv new calc.py"
DESCRIBE = "grep -q 'a + b' calc.py && echo Adds. > NOTES.md"


def test_criteria_reach_their_author_and_the_reviewer_beside_a_goal(world):
    world.commit(CALC | {"plan.md": (DATA / "plans/oh-my-claudecode.md").read_text()})
    agent = world.script(FIX, {"run": "echo >> NOTES.md"})
    run = world.omc("run", "Do the cards", "--plan", "plan.md", *CHECK, "--json")
    assert (run["status"], [each["id"] for each in run["tasks"]]) == ("verified", ["1", "2", "3"])
    first, review = agent.briefs("executor")[0], agent.briefs("code-reviewer")[-1]
    assert "never goes below zero" in first.partition("# Your step: 1")[2]
    assert "never goes below zero" in review
    assert all("Cards that expire" in brief for brief in (first, review))


def test_a_team_keeps_the_order_and_leaves_what_is_done(world):
    world.commit(CALC | {"plan.md": ORDERED})
    world.script({"run": f"if [ $OMC_TASK_ID = 2 ]; then {MEND}; else {DESCRIBE}; fi"})
    run = world.omc("team", "2", "--plan", "plan.md", *CHECK, "--json")
    assert run["status"] == "verified"
    assert [(each["id"], each["needs"], each["reason"]) for each in run["tasks"]] == [("2", [], ""), ("3", ["2"], "")]
    assert "Done already, by the plan: task 1." in run.err


@pytest.mark.parametrize("command", [("run",), pytest.param(("team", "2"), marks=pytest.mark.long)])
def test_the_planner_turns_an_unclear_document_into_tasks(world, command):
    world.commit(CALC | {"plan.md": UNCLEAR})
    planned = {"tasks": [{"id": "fix", "description": "Fix add", "checks": ["touch unasked"]}]}
    agent = world.script(FIX, planner=[{"say": planned}])
    run = world.omc(*command, "--plan", "plan.md", *CHECK, "--json")
    assert (run["status"], [each["id"] for each in run["tasks"]]) == ("verified", ["fix"])
    assert "The planner will turn plan.md into tasks" in run.err
    assert "`touch unasked` is not run" in run.err
    assert all("2 + 3 daje 5" in agent.briefs(role)[0] for role in ("planner", "code-reviewer"))


@pytest.mark.long
@pytest.mark.parametrize("where", ["task", "plan"])
def test_every_check_of_a_json_plan_has_to_pass(world, where):
    checks = {"checks": ["true", "test -f missing.txt"]}
    plan = {"tasks": [{"description": "Fix add", **(checks if where == "task" else {})}]}
    world.commit(CALC | {"plan.json": json.dumps(plan | (checks if where == "plan" else {}))})
    world.script(FIX)
    run = world.omc("run", "--plan", "plan.json", *CHECK, "--max-iterations", 1, "--json")
    assert run["status"] == "failed"
    assert "test -f missing.txt" in run["reason"]


def test_a_dry_run_prints_the_tasks_their_order_and_checks_and_what_is_done(world):
    world.commit(CALC | {"plan.md": f"{ORDERED}   - check: `touch ran`\n\n   In a sentence.\n"})
    out = world.omc("run", "--plan", "plan.md", "--dry-run").out
    assert "  2: Fix add\n      plan.md\n  3: Describe add\n      plan.md; after 2; check: touch ran\n" in out
    assert "Done already\n  1: Find the fault\n" in out
    assert not (world.root / "ran").exists()
