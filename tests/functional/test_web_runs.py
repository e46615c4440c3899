"""What the dashboard says of runs, and what becomes of the user's answers and messages."""

import json
import re
import sqlite3
import time
from contextlib import closing

import pytest
from support import BROKEN, CHECK, FIX, FIXED, pid_in, wait_for
from team_rig import task, team_arguments
from web_rig import Dashboard, held_until, section

from omc.runs import queries

ASKS = {"say": "<blocked>Which way?</blocked>"}
DAY = 24 * 3600


def sql(world, statement, *values):
    with closing(sqlite3.connect(world.state / "omc.db")) as database, database:
        database.execute(statement, values)


def add_copies(world, run, number, **changes):
    """Stores newer runs that are like this one."""
    for _ in range(number):
        result = run.json | changes | {"id": f"copy{time.time_ns()}"}
        columns = "id, project, created, status, spec, limits, result"
        copy = f"INSERT INTO runs ({columns}) SELECT ?, project, ?, ?, spec, limits, ? FROM runs WHERE id = ?"
        sql(world, copy, result["id"], time.time(), result["status"], json.dumps(result), run["id"])


def let_days_pass(world, days):
    sql(world, "UPDATE runs SET created = created - ?", days * DAY)
    sql(world, "UPDATE steps SET began = began - ?1, ended = ended - ?1", days * DAY)


def ready():
    return [run.id for run in queries.ready_to_apply(None)]


def test_the_first_resume_of_a_cancelled_question_delivers_the_answer_and_the_old_run_is_ready(world):
    world.commit()
    agent = world.script(ASKS, FIX)
    blocked = world.run(*CHECK)
    world.omc("cancel", blocked["id"])
    let_days_pass(world, 4)
    add_copies(world, blocked, 50, status="verified", branch="omc/other", changed_files=["a"])

    run = world.omc("resume", blocked["id"], "--answer", "Go left", "--json")
    assert run["status"] == "verified" and "The user answers:\n\nGo left" in agent.briefs("executor")[1]
    assert ready()[0] == run["id"]
    let_days_pass(world, 4)
    assert ready() == []


def test_settled_runs_crowd_no_open_one_out_of_its_group(world):
    world.commit()
    world.script(FIX)
    run = world.run(*CHECK)
    add_copies(world, run, 1, status="failed")
    add_copies(world, run, 31, applied=True)
    add_copies(world, run, 31, status="failed", workflow="verify")
    assert ready() == [run["id"]]
    found = queries.open_runs()
    assert ([each.workflow for each in found.waiting], found.is_cut) == ([run["workflow"]], False)


@pytest.mark.long
def test_an_answer_to_a_stop_that_was_no_question_reaches_the_author(world):
    world.commit()
    agent = world.script(*[{"exit": 1}] * 3, FIX)
    assert world.run(*CHECK)["status"] == "failed"
    assert world.omc("resume", "--answer", "It is in calc.py", "--json")["status"] == "verified"
    assert "The user says: It is in calc.py" in agent.briefs("executor")[3]


@pytest.mark.long
def test_resume_is_offered_only_where_it_can_help(world):
    world.commit()
    world.script(FIX, reviewer=[{"say": "Hm."}, {"say": "Hm."}, {"say": {"verdict": "approve"}}])
    no_verdict, no_witness = world.run(*CHECK), world.run("--check", "true", "--max-iterations", 1)
    web = Dashboard(world)
    for run, can_go_on in ((no_verdict, True), (no_witness, False)):
        assert run["status"] == "unverified"
        assert (f"omc resume {run['id']}" in run.err) == can_go_on
        assert ('id="resume"' in web.get(f"/runs/{run['id']}").body) == can_go_on
    assert 'id="reply"' in web.get(f"/runs/{no_witness['id']}").body
    assert world.omc("resume", no_witness["id"], "--json")["status"] == "unverified"
    assert web.post(f"/runs/{no_verdict['id']}/resume").status == 200
    wait_for(lambda: no_verdict["id"] in section(web.get("/"), "ready"))


@pytest.mark.slow
def test_the_tasks_of_a_killed_or_cancelled_team_are_stopped(world):
    world.commit()
    world.script({"run": f"echo $$ > {world.folder}/agent.pid; exec sleep 300"})
    owner = world.start(*team_arguments(world, "1:scripted", [task("a"), task("b", needs=["a"])]))
    pid_in(world.folder / "agent.pid")
    wait_for(lambda: world.omc("show", "--json").tasks.get("a") == "running")
    owner.kill()
    owner.communicate()
    run, web = world.omc("show", "--json"), Dashboard(world)
    assert (run["status"], run.tasks) == ("interrupted", {"a": "stopped", "b": "pending"})
    tasks = section(web.get(f"/runs/{run['id']}"), "tasks")
    assert '<g class="stopped"' in tasks and "running" not in tasks

    web.post(f"/runs/{run['id']}/resume")
    wait_for(lambda: world.omc("show", "--json").tasks["a"] == "running")
    assert world.omc("cancel", "--json").tasks["a"] == "stopped"
    assert "running" not in section(web.get(f"/runs/{run['id']}"), "tasks")


@pytest.mark.parametrize("is_team", [False, pytest.param(True, marks=pytest.mark.long)])
def test_a_message_that_is_sent_again_is_delivered_again(world, is_team):
    world.commit()

    def turn(name, text):
        """It waits to be stopped by a message, and ends at once when it goes on."""
        started = world.folder / name
        waits = f"test -e {started} || {{ touch {started}; {held_until(world.folder / 'never')}; }}"
        return {"write": {"calc.py": text}, "run": waits}

    agent = world.script(turn("first", f"{BROKEN}# no\n"), turn("second", FIXED))
    team = team_arguments(world, "1:scripted", [task("a", checks=[CHECK[1]])], check=CHECK[1])
    owner = world.start(*(team if is_team else ("run", "Fix add", "--json", *CHECK)))
    for name in ("first", "second"):
        wait_for((world.folder / name).exists)
        assert world.omc("team", "tell", *(["a"] if is_team else []), "use tabs").code == 0
    assert world.wait(owner, 60)["status"] == "verified"
    briefs = agent.briefs("a" if is_team else "executor")
    assert [len(re.findall("The user says: .*use tabs", brief)) for brief in briefs] == [1, 1]
    assert [brief.count("use tabs") for brief in agent.briefs("code-reviewer")] == [2]


def test_backticks_in_a_reason_are_shown_as_code_and_its_markup_as_text(world):
    world.commit()
    world.script({"say": "<blocked>Is `a < b` or <b>*c*</b> meant?</blocked>"})
    run, web = world.run(*CHECK), Dashboard(world)
    for page in ("/", f"/runs/{run['id']}"):
        assert "Is <code>a &lt; b</code> or &lt;b&gt;*c*&lt;/b&gt; meant?" in web.get(page).body
