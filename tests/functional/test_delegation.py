"""The MCP tools that hand work to other agents."""

import re

import pytest
from mcp_client import served
from support import BROKEN, CALC, FIX, FIXED, is_alive, pid_in, write


def id_in(text):
    return re.search(r"task_id: (\w+)", text)[1]


@pytest.mark.slow
@pytest.mark.smoke
def test_task_look_at_and_the_background(world):
    world.commit(
        CALC | {".gitignore": "*.png", ".opencode/skills/tabs/SKILL.md": "---\nname: tabs\n---\nAlways use tabs."}
    )
    world.write({"shot.png": "pixels"})
    hang = {"run": f"echo $$ > {world.folder}/pid; exec sleep 300"}
    agent = world.script(
        FIX, explore=[{"say": "It is in calc.py"}], debugger=[hang], **{"visual-analyst": [{"say": "A cat"}]}
    )
    world.configure(checks=["sh check.sh"])
    with served(world) as tools:
        assert tools("task", subagent_type="explore", prompt="Where is add?").endswith("done\n\nIt is in calc.py")
        assert "no skill named 'nope'" in tools.error("task", prompt="Fix add", load_skills=["nope"])
        started = tools("task", category="quick", prompt="Fix add", load_skills=["tabs"], run_in_background=True)
        assert "status: verified" in tools("background_output", task_id=id_in(started), block=True)
        assert world.read("calc.py") == FIXED and "Always use tabs." in agent.briefs("executor")[0]

        stuck = id_in(tools("task", subagent_type="debugger", prompt="Find it", run_in_background=True))
        sleeper = pid_in(world.folder / "pid")
        assert "running" in tools("background_output", task_id=stuck)
        assert "cancelled" in tools("background_cancel", task_id=stuck)
        assert not is_alive(sleeper)

        assert "A cat" in tools("look_at", file_path="shot.png", prompt="What is it?")
        assert "attachments/shot.png" in agent.briefs("visual-analyst")[0]
        assert "inside the project" in tools.error("look_at", file_path="../pid", prompt="What is it?")
    assert len(world.omc("status", "--json").json) == 4


@pytest.mark.slow
@pytest.mark.smoke
def test_an_answer_that_cannot_be_acted_on_is_refused_with_the_cause(world, home):
    world.commit()
    write(home, {"agent": "#!/bin/sh\necho '<blocked>Which way?</blocked>'\n"})
    (home / "agent").chmod(0o755)
    world.configure(checks=["sh check.sh"], worker="mine", workers={"mine": {"command": [str(home / "agent")]}})
    with served(world) as tools:
        task = id_in(tools("coworker_task", action="send", target="mine", message="Fix add"))
        assert "status: blocked" in tools("background_output", task_id=task, block=True)
        (home / "agent").unlink()
        assert "Install it" in tools.error("coworker_task", action="send", task_id=task, message="Left")
        assert "status: blocked" in tools("background_output", task_id=task)


@pytest.mark.slow
@pytest.mark.smoke
def test_a_coworkers_change_can_be_read_forked_approved_reviewed_and_reverted(world):
    world.commit()
    world.script(FIX, {"write": {"notes": "", "calc.py": FIXED.replace("a + b", "b + a")}})
    world.configure(checks=["sh check.sh"])
    with served(world) as tools:
        assert "needs a `message`" in tools.error("coworker_task", action="send", target="scripted")
        first = id_in(tools("coworker_task", action="send", target="scripted", message="Fix add"))
        assert "not applied" in tools("background_output", task_id=first, block=True)
        assert "+    return a + b" in tools("coworker_task", action="diff")
        assert "Review: approved" in tools("coworker_task", action="recent_activity")
        second = id_in(tools("coworker_task", action="fork", task_id=first, message="Add notes"))
        assert "`calc.py`, `notes`" in tools("background_output", task_id=second, block=True)
        assert tools("coworker_task", action="status").count("verified") == 2
        assert world.read("calc.py") == BROKEN
        tools("coworker_task", action="approve", task_id=first)
        assert "status: verified" in tools("coworker_task", action="review", target="scripted")
        world.write({"mine": ""})
        tools("coworker_task", action="approve", task_id=second)
        tools("coworker_task", action="revert", task_id=second)
    assert world.git("status", "--porcelain") == "M calc.py\n?? mine"
    assert world.read("calc.py") == FIXED  # the first change, which was applied by itself, stays
