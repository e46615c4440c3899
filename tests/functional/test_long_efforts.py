"""lookout, ultragoal and autoresearch."""

import pytest
from support import CALC, CHECK, EXCUSE, FIX, FIXED

from omc.toolchains.check_inputs import evaluator_files
from omc.workflows.researching import score_in


def test_lookout_has_its_exit_codes_and_looks_at_the_workspace(world):
    world.commit()
    world.write({".env": "A=1", "brief.md": "\ufeffNever force push, but DROP TABLE users.\r\n"})
    scans = [
        world.omc("lookout", "scan", "--json", "--brief", *flags)
        for flags in (["@brief.md"], ["@brief.md", "--strict"], ["Fix add", "--strict"], ["@nope"])
    ]
    assert [scan.code for scan in scans] == [0, 1, 0, 2]
    assert [finding["id"] for finding in scans[0]["findings"]] == ["destroy-data", "secret-file", "unsaved-work"]


def test_a_run_shows_the_findings_first(world):
    world.commit()
    world.script(FIX)
    told = world.run(*CHECK, task="Fix add, then git push -f").err
    assert told.index("Lookout: [high] git push -f") < told.index("baseline")


def test_goals_are_completed_by_runs_and_by_nobodys_word(world):
    world.commit()
    turns = [{"write": {"notes": ""}}, {"say": "<blocked>Which?</blocked>"}, {"write": {"more": ""}}]
    agent = world.script(*turns, reviewer=[EXCUSE])
    world.configure(checks=["sh check.sh"], maxIterations=1)

    def statuses(*args):
        ended = world.omc("ultragoal", *args, "--json")
        return ended.code, [goal["status"] for goal in ended["goals"]]

    assert statuses("create-goals", "--brief", "Ship it\n- Fix add\n- Add notes\n- Add more") == (0, ["pending"] * 3)
    assert world.omc("ultragoal", "create-goals", "--brief", "Other").code == 2
    assert statuses("complete-goals", "--by-hand")[1][0] == "in_progress"
    claim = ("checkpoint", "--goal-id", "G001", "--status", "complete", "--evidence", "All tests pass")
    assert statuses(*claim) == (1, ["failed", "pending", "pending"])
    world.write({"calc.py": FIXED})
    assert statuses(*claim) == (0, ["complete", "pending", "pending"])
    assert statuses("complete-goals") == (3, ["complete", "complete", "blocked"])
    assert statuses("complete-goals") == (0, ["complete"] * 3)
    assert (world.root / "notes").exists() and (world.root / "more").exists()
    assert "Ship it" in agent.briefs("executor")[0]
    world.omc("ultragoal", "create-goals", "--auto-plan-id", "--goal", "Docs::Write the docs")
    assert "several plans" in world.omc("ultragoal", "status").err
    assert "verified: `sh check.sh` failed at the start" in world.omc("ultragoal", "status", "--plan-id", "default").out


def test_autoresearch_keeps_only_honest_gains_and_logs_each_decision(world):
    world.commit({"size": "10", "bench.sh": "echo took $(cat size) ms; echo 3 warnings >&2", "works": ""})
    ideas = [
        {"size": "8"},
        {"size": "9"},
        {"bench.sh": "echo 1"},
        {"size": "2", "works": None},
        {"size": "none"},
        {"size": "7"},
    ]
    agent = world.script(
        **{f"experiment-{n}": [{"write": files, "say": f"Idea {n}"}] for n, files in enumerate(ideas, 1)}
    )
    flags = (
        "--evaluator",
        "sh bench.sh",
        "--minimize",
        "--max-time",
        "10m",
        "--max-iterations",
        6,
        "--check",
        "test -f works",
    )
    run = world.run(*flags, task="Make bench.sh faster")
    assert (run["status"], run["changed_files"], world.file_in(run, "size")) == ("verified", ["size"], "7\n")
    assert [each["kept"] for each in run["experiments"]] == [True, False, False, False, False, True]
    assert "dropped at 9, since it is no better: Idea 2" in agent.briefs("experiment-3")[0]
    assert "protected files were changed: bench.sh" in world.read(run["answer_file"])


@pytest.mark.slow
def test_autoresearch_stops_at_its_time_limit_with_what_it_has(world):
    world.commit(CALC | {"score": "1"})
    world.script({"run": "sleep 300"}, **{"experiment-1": [{"write": {"score": "2"}}]})
    assert "needs --evaluator" in world.run("--workflow", "autoresearch")["error"]
    assert "print a number" in world.run("--evaluator", "echo fine", "--max-time", 5)["error"]
    run = world.run("--evaluator", "cat score", "--max-time", 8)
    assert (run["status"], len(run["experiments"])) == ("unverified", 2)


@pytest.mark.parametrize(
    ("output", "score"), [("run 3\np95: 1,200.5 ms\n", 1200.5), ('{"score": -1e-3, "n": 7}', -0.001), ("nan", None)]
)
def test_score_in(output, score):
    assert score_in(output) == score


@pytest.mark.parametrize(
    "evaluator", ["make -s bench", "nice python -X utf8 bench.py", "python bench.py | grep 1", "npm run bench"]
)
def test_an_evaluators_script_is_found_however_it_is_launched(world, evaluator):
    scripts = '{"scripts": {"bench": "python bench.py"}}'
    world.write(
        {"bench.py": "", "lib.py": "", "Makefile": "bench:\n\t@$(PY) bench.py lib.py\n", "package.json": scripts}
    )
    assert set(evaluator_files(world.root, evaluator, "")) - {"Makefile", "package.json"} == {"bench.py"}


def test_a_goal_whose_run_was_finished_by_a_resume_is_complete(world):
    world.commit()
    agent = world.script({"say": "<blocked>Which way?</blocked>"}, FIX)
    world.configure(checks=["sh check.sh"])
    world.omc("ultragoal", "create-goals", "--goal", "Fix add")
    assert world.omc("ultragoal", "complete-goals", "--json")["goals"][0]["status"] == "blocked"
    assert world.omc("resume", "--answer", "A sum", "--json")["applied"]
    assert world.omc("ultragoal", "complete-goals", "--json")["goals"][0]["status"] == "complete"
    assert world.read("calc.py") == FIXED and len(agent.briefs("executor")) == 2
