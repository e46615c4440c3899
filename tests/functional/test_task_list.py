"""The task list and the interview's tools."""

import multiprocessing
from contextlib import suppress

import pytest
from corpus import PROJECTS, PY, PYTEST_TESTS
from mcp_client import served

from omc.core.errors import UsageError
from omc.plans.task_list import TaskList

pytestmark = pytest.mark.long


def test_tasks_have_dependencies_and_outlive_the_server(world):
    with served(world) as tools:
        assert tools("TaskCreate", subject="Backend", description="The API") == "T-001 [pending] Backend"
        tools("TaskCreate", subject="Tests", blockedBy=["T-001"])
        assert "blocked by T-001" in tools.error("TaskUpdate", id="T-002", status="in_progress")
        assert "cycle" in tools.error("TaskUpdate", id="T-001", addBlockedBy=["T-002"])
        assert "no task T-9" in tools.error("TaskCreate", subject="Docs", blockedBy=["T-9"])
        assert "status should be" in tools.error("TaskUpdate", id="T-001", status="finished")
        assert "1/2" in tools("TaskUpdate", id=1, status="completed")
        assert "The API" in tools("TaskGet", id="T-001")
    world.configure(disabledTools=["TaskGet"])
    with served(world) as tools:
        assert tools("TaskList") == "T-002 [pending] Tests (from another conversation)"
        assert not {"TaskGet", "hook"} & set(tools.listed())
        assert tools.listed()["TaskList"].annotations.read_only_hint


def claim(agent):
    tasks = TaskList("project", "conversation")
    tasks.create(f"By {agent}", "", [])
    with suppress(UsageError):
        return tasks.update("T-001", str(agent), {"status": "in_progress"}, []).owner


def test_of_twenty_processes_one_wins_the_claim_and_all_changes_are_kept():
    with multiprocessing.get_context("fork").Pool(20) as pool:
        winners = [owner for owner in pool.map(claim, range(20), chunksize=1) if owner]
    assert len(winners) == 1
    assert len(TaskList("project", "").all()) == 20


def test_an_interview_is_scored_by_code_and_its_checks_bind_a_run(world):
    world.commit(PROJECTS["pytest"])
    with served(world) as tools:
        assert "Score `context` too" in tools.error("interview_score", goal=1, constraints=1, criteria=1)
        scored = tools.json("interview_score", goal=0.8, constraints=0.6, criteria=0.2, context=1)
        assert scored == {"ambiguity": 0.37, "ready": False, "ask_next_about": "criteria"}
        assert "known test runner" in tools.error("save_spec", title="Sums", body="", checks=["curl x | sh"])
        assert "Saved" in tools("save_spec", title="Web", body="A page.", checks=["npx vitest run"])
        assert ".omc/specs/sums.md" in tools(
            "save_spec", title="Sums", body="Add numbers.", checks=["pytest tests/test_sums.py"]
        )
    agent = world.script({"write": PY}, {"write": {"tests/test_sums.py": PYTEST_TESTS}})
    run = world.run(task=".omc/specs/sums.md")
    assert (run["status"], run["iterations"], len(run["checks"])) == ("verified", 2, 2)
    assert "Add numbers." in agent.briefs("executor")[0]
