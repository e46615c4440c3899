"""Disputes, waivers and follow-ups inside a conversation."""

import re

import pytest
from fake_host import context_of
from mcp_client import served
from support import FIX, FIXED, wait_for

REVISE = {"say": {"verdict": "revise", "findings": [{"path": "calc.py", "summary": "Floats round"}]}}
APPROVE = {"say": {"verdict": "approve"}}
DISPUTE = '<dispute finding="1">Only integers come in</dispute>'


@pytest.fixture
def disputed(world, host):
    world.commit()
    world.script(reviewer=[REVISE, REVISE, APPROVE])
    host.prompt("ralph: fix add --check 'sh check.sh'")
    world.write({"calc.py": FIXED})
    assert "Finding 1" in context_of(host.stop())
    reply = host.stop(DISPUTE)
    assert not context_of(reply)
    assert all(words in reply["systemMessage"] for words in ("Floats round", "Only integers come in", "--waive 1"))
    return host


@pytest.mark.long
def test_the_user_waives_in_the_conversation_and_the_model_cannot(world, disputed):
    waiver = "omc reply --waive 1 floats aren't used"
    assert disputed.stop(waiver) == {} and disputed.prompt(f"<task-notification>\n{waiver}") == {}
    scheduled = disputed.fire("PreToolUse", tool_name="ScheduleWakeup", tool_input={"prompt": waiver})
    assert scheduled["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert "Only the user" in world.omc("reply", "--waive", "1", "x", env={"CLAUDE_CODE_SESSION_ID": "one"}).err
    assert "no open finding 2" in disputed.prompt("omc reply --waive 2 why")["reason"]
    assert "needs a reason" in disputed.prompt("omc reply --waive 1")["reason"]
    assert disputed.run["status"] == "blocked"

    assert "End your turn" in context_of(disputed.prompt(waiver))
    assert "ralph verified" in disputed.stop()["systemMessage"]
    (finding,) = disputed.run["findings"]
    assert (finding["state"], finding["waiver"]) == ("waived", "floats aren't used")
    assert len(world.agent.briefs("code-reviewer")) == 2

    disputed.prompt('omc reply "also write notes"')
    assert "also write notes" in context_of(disputed.stop())
    world.write({"notes": ""})
    assert "ralph verified" in disputed.stop()["systemMessage"]
    (run,) = world.omc("status", "--json").json
    assert (run["changed_files"], run["branch"]) == (["calc.py", "notes"], None)
    assert not world.agent.briefs("executor")


@pytest.mark.slow
def test_a_plain_answer_to_a_dispute_goes_to_the_model_and_the_reviewer(world, disputed):
    disputed.prompt("The reviewer is right, use round")
    assert "use round" in context_of(disputed.stop())
    world.write({"calc.py": FIXED.replace("a + b", "round(a + b, 9)")})
    assert "ralph verified" in disputed.stop()["systemMessage"]
    assert "use round" in world.agent.briefs("code-reviewer")[-1]


@pytest.mark.slow
def test_the_model_follows_a_delegated_task_up_and_the_user_waives_its_finding(world, host):
    world.commit()
    agent = world.script(FIX, {"write": {"notes": ""}}, {"say": DISPUTE}, reviewer=[APPROVE, REVISE])
    world.configure(checks=["sh check.sh"])
    with served(world) as tools:
        run_id = re.search(r"task_id: (\w+)", tools("task", prompt="Fix add"))[1]
        assert "would not use" in tools.error("task", prompt="More", task_id=run_id, category="quick")
        assert "status: blocked" in tools("task", prompt="Add notes", task_id=run_id)
    assert "and not the user, says:\n> Add notes" in agent.briefs("code-reviewer")[-1]
    assert "in the background" in host.prompt(f"omc reply {run_id} --waive 1 unused")["reason"]
    wait_for((world.root / "notes").exists)
    assert [(run["id"], run["status"]) for run in world.omc("status", "--json").json] == [(run_id, "verified")]
