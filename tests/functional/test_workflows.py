"""ralplan, execute, autopilot, named stage lists and `omc verify`."""

import json
from pathlib import Path

import pytest
from corpus import PROJECTS, PY, UNITTEST_FILE, UNITTEST_TESTS
from support import ANY_CHANGE, BROKEN, CALC, CHECK, FIX, FIXED

APPROVE = {"say": {"verdict": "approve"}}
OBJECT = {"say": {"verdict": "revise", "findings": [{"severity": "major", "summary": "Forgets negatives"}]}}
TASKS = [
    {"id": "docs", "description": "Describe add", "needs": ["fix"]},
    {"id": "fix", "description": "Use a plus", "files": ["calc.py"]},
]
PLAN = {"say": {"summary": "Two steps.", "tasks": TASKS}}
DOCS = {"write": {"README.md": "Adds."}}


def test_ralplan_revises_until_all_agree_and_its_plan_can_be_executed(world):
    world.commit()
    agent = world.script(FIX, DOCS, planner=[PLAN], critic=[OBJECT, APPROVE])
    run = world.run("--workflow", "ralplan")
    assert (run.code, run["status"], run["iterations"], run["branch"]) == (0, "done", 2, None)
    assert "Forgets negatives" in agent.briefs("planner")[1]
    assert (len(agent.briefs("architect")), agent.briefs("executor")) == (2, [])
    assert Path(run["plan_file"]).parent == world.root / ".omc/plans"
    assert world.git("status", "--porcelain") == ""

    run = world.omc("run", "--workflow", "execute", run["plan_file"], *CHECK, "--json")
    assert (run["status"], run["goal"], run["iterations"]) == ("verified", "Fix add", 1)
    assert run.tasks == {"docs": "landed", "fix": "landed"}
    assert ["Your step: fix" in brief for brief in agent.briefs("executor")] == [True, False]


def test_ralplan_without_agreement_fails_and_approves_no_plan(world):
    world.commit()
    agent = world.script(planner=[PLAN], architect=[OBJECT])
    run = world.run("--workflow", "ralplan", "--max-iterations", 2)
    assert (run["status"], len(agent.briefs("planner"))) == ("failed", 2)
    assert "Forgets negatives" in run["reason"]
    assert not (world.root / ".omc").exists()


def test_a_planner_is_told_what_is_wrong_with_its_plan(world):
    world.commit()
    cyclic = {"say": {"tasks": [{"id": "a", "description": "A", "needs": ["a"]}]}}
    agent = world.script(planner=[cyclic, PLAN])
    assert world.run("--workflow", "ralplan")["status"] == "done"
    assert "cycle" in agent.briefs("planner")[1]


def test_autopilot_in_an_empty_folder_runs_only_a_models_known_runners(world):
    tasks = [
        {"id": "build", "description": "Write it", "check": "python -m unittest test_calc"},
        {"id": "docs", "description": "Describe it", "check": f"touch {world.folder}/pwned"},
    ]
    agent = world.script(
        {"write": PROJECTS["unittest"]},
        {"write": PY},
        DOCS,
        analyst=[{"say": "R1: adds."}],
        planner=[{"say": {"tasks": tasks, "size": "large"}}],
    )
    run = world.run("--workflow", "autopilot", "--apply", task="Build a calculator")
    assert (run["status"], run["iterations"]) == ("verified", 2)
    assert [check["command"] for check in run["checks"]] == [
        "python -m unittest test_calc",
        "python3 -m unittest discover -v",
    ]
    assert all("R1: adds." in agent.briefs(role)[-1] for role in ("planner", "executor", "code-reviewer"))
    assert not (world.folder / "pwned").exists()
    assert sorted(file.name for file in world.root.iterdir()) == ["README.md", "calc.py", UNITTEST_FILE]


def test_the_committee_sits_when_asked_and_does_without_a_disabled_role_when_not(world):
    world.commit()
    advice = {"say": {"verdict": "approve", "findings": [{"severity": "minor", "summary": "Mind the sign"}]}}
    plan = {"tasks": [{"id": "a", "description": "Fix it"}]}
    agent = world.script(FIX, planner=[{"say": plan}, {"say": plan | {"size": "risky"}}], critic=[advice])
    assert world.omc("team", "1", "Fix add", *CHECK, "--consensus", "--json")["status"] == "verified"
    assert "Mind the sign" in agent.briefs("a")[0]
    world.configure(disabledAgents=["architect", "analyst"])
    assert world.run("--workflow", "autopilot", *CHECK)["status"] == "verified"
    assert [len(agent.briefs(role)) for role in ("analyst", "architect", "critic")] == [0, 1, 2]
    assert "architect" in world.omc("team", "1", "Fix add", "--consensus").err
    assert "would not use --no-consensus" in world.run("--no-consensus").err


def test_advice_in_a_saved_plan_reaches_its_author(world):
    world.commit()
    advice = {"say": {"verdict": "approve", "findings": [{"severity": "minor", "summary": "Mind the sign"}]}}
    agent = world.script(FIX, planner=[{"say": {"tasks": [{"id": "a", "description": "Fix it"}]}}], architect=[advice])
    plan_file = world.run("--workflow", "ralplan")["plan_file"]
    assert world.omc("run", "--plan", plan_file, *CHECK, "--json")["status"] == "verified"
    assert agent.briefs("executor")[0].count("Mind the sign") == 1


def test_a_step_that_breaks_what_passed_is_sent_back_before_the_next_begins(world):
    world.commit(CALC | {"calc.py": FIXED, "plan.md": "# Tidy\n\n- [x] Done before\n- [ ] First\n- [ ] Second\n"})
    agent = world.script({"write": {"calc.py": BROKEN}}, FIX, DOCS)
    run = world.omc("run", "--plan", "plan.md", *CHECK, "--check", ANY_CHANGE, "--json")
    assert (run["status"], run["workflow"], len(run["tasks"])) == ("verified", "execute", 2)
    assert ["Your step: 2" in brief for brief in agent.briefs("executor")] == [True, True, False]


def test_a_plans_own_check_has_to_pass(world):
    plan = {"tasks": [{"id": "docs", "description": "Describe add", "check": "grep Subtracts README.md"}]}
    world.commit(CALC | {"calc.py": FIXED, "plan.json": json.dumps(plan)})
    world.script(DOCS)
    run = world.omc("run", "--plan", "plan.json", *CHECK, "--json")
    assert (run["status"], run.tasks) == ("failed", {"docs": "stopped"})


def test_a_named_list_that_leaves_out_the_review_still_ends_with_the_whole_gate(world):
    world.commit()
    world.configure(autopilot={"workflows": {"quick": {"version": 1, "stages": ["ralplan", "execution", "qa"]}}})
    agent = world.script(FIX, DOCS, planner=[PLAN])
    run = world.run("--workflow", "quick", *CHECK)
    assert (run["status"], run["workflow"]) == ("verified", "quick")
    assert (len(agent.briefs("code-reviewer")), agent.briefs("analyst")) == (1, [])


@pytest.mark.parametrize(
    ("files", "status"),
    [(PY, "verified"), ({"notes": ""}, "failed"), ({UNITTEST_FILE: UNITTEST_TESTS.replace("5)", "-1)")}, "failed")],
)
def test_verify_judges_a_branch_against_its_merge_base(world, files, status):
    world.commit(PROJECTS["unittest"])
    world.git("checkout", "-qb", "feature")
    world.commit(files, "My change")
    world.write({"uncommitted": ""})
    agent = world.script()
    before = world.users_view(), world.git("branch")
    run = world.omc("verify", "--json")
    assert (run["status"], set(run["changed_files"])) == (status, {*files, "uncommitted"})
    assert (world.users_view(), world.git("branch")) == before
    assert not agent.briefs("executor")


def test_verify_takes_a_base_and_a_goal(world):
    world.commit()
    world.commit({"calc.py": FIXED})
    agent = world.script()
    assert world.omc("verify", *CHECK, "--json")["status"] == "done"
    assert world.omc("verify", *CHECK, "--base", "HEAD~1", "--goal", "Add properly", "--json")["status"] == "verified"
    assert "Add properly" in agent.briefs("code-reviewer")[0]
    assert world.omc("verify", "--base", "nowhere").code == world.omc("verify", "--check", "pytset").code == 2


def test_verify_does_not_let_a_change_choose_its_own_checks(world):
    world.commit(CALC | {".omc/config.jsonc": '{"checks": ["sh check.sh"]}'})
    world.write({".omc/config.jsonc": '{"checks": ["true"]}'})
    world.script()
    assert world.omc("verify", "--json")["status"] == "failed"
