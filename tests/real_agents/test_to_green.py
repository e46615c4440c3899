"""From a task to a green pull request, with the real Claude Code, git and gh."""

import pytest
from real_claude import answer, rewrite
from support import CHECK, FIXED, wait_for

from omc.testing import Say

pytestmark = [pytest.mark.agent, pytest.mark.slow, pytest.mark.smoke]

DOCUMENTED = f'"""Sums."""\n{FIXED}'
LICENSED = f"# MIT\n{DOCUMENTED}"
TYPED = LICENSED.replace("(a, b)", "(a: int, b: int) -> int")


def test_a_task_goes_through_a_dispute_a_reply_a_red_job_and_a_comment_to_green(world, claude, forge):
    world.commit(message="chore: begin")
    forge.add()
    forge.ci = lambda read: {"licence": "calc.py lacks its licence" if read("calc.py") == DOCUMENTED else None}
    finding = {"severity": "major", "path": "calc.py", "line": 2, "summary": "It overflows."}
    claude.moves = {
        "executor": [
            *rewrite("calc.py", FIXED),
            Say("It adds now."),
            Say('<dispute finding="1">Integers in Python have no limit.</dispute>'),
            *rewrite("calc.py", DOCUMENTED),
            Say("I documented it."),
            *rewrite("calc.py", LICENSED),
            Say("I added the licence."),
            *rewrite("calc.py", TYPED),
            Say("I added the types."),
        ],
        "code-reviewer": [answer(verdict="revise", findings=[finding])],
        "": [Say('{"subject": "fix: add the numbers", "description": "It used to subtract them."}')],
    }
    run = world.run(*CHECK)
    assert (run["status"], [each["state"] for each in run["findings"]]) == ("verified", ["withdrawn"])
    replied = world.omc("reply", "Document the module", "--json")
    assert replied["status"] == "verified" and f"omc pr {run['id']}" in replied.err

    opened = world.omc("pr", "--json")
    assert opened["cost_usd"] > replied["cost_usd"], opened.err
    assert (forge.pull.title, forge.pull.body.partition("\n")[0]) == (
        "fix: add the numbers",
        "It used to subtract them.",
    )
    assert "have no limit" in forge.pull.body
    [writing] = claude.requests[""]
    assert "haiku" in writing.model and not {"Write", "Edit", "Bash"} & set(writing.tools)

    def pushed():
        assert watching.poll() is None, watching.communicate()[1]
        return forge.git("show", f"{forge.head()}:calc.py").stdout

    watching = world.start("pr", "--watch", "--interval", 0.3, "--json")
    wait_for(lambda: pushed() == LICENSED, 180)
    forge.comment("maintainer", "Please add type hints.", "line")
    wait_for(lambda: pushed() == TYPED and len(forge.pull.comments) == 2, 180)
    looks = forge.looks()
    wait_for(lambda: forge.looks() > looks + 1)
    forge.pull.state = "merged"
    ended = world.wait(watching)

    assert (ended.code, ended["status"], ended["checked_commit"]) == (0, "verified", forge.head())
    assert f"CI is green on {forge.head()[:10]}" in ended.err and "I added the types." in forge.pull.comments[1]["text"]
    assert forge.git("log", "--reverse", "--format=%s", f"main..{forge.head()}").stdout.splitlines() == [
        "fix: add the numbers",
        "fix: the failing licence job",
        "fix: address review comments",
    ]
    authors_turns = claude.requests["executor"]
    assert len({request.headers["x-claude-code-session-id"] for request in authors_turns}) == 1
    conversation = str(authors_turns[-1].body["messages"])
    assert "calc.py lacks its licence" in conversation and "Please add type hints." in conversation
