"""Going on from a result: follow-ups, disputes, waivers and `omc open`."""

import json
import os
import pty
import subprocess
import sys

import pytest
from support import CALC, CHECK, FIX, FIXED, wait_for

import omc

MORE = FIXED + "\n\ndef total(numbers):\n    return sum(numbers)\n"
ADD_TOTAL = {"write": {"calc.py": MORE}, "say": "Added total."}
FINDING = {"path": "calc.py", "line": 2, "summary": "Floats are not rounded"}
DISPUTE = {"say": 'No change.\n<dispute finding="1">Nothing asks for rounding.</dispute>'}
APPROVE = {"say": {"verdict": "approve"}}


def revise(*findings):
    return {"say": {"verdict": "revise", "findings": findings}}


def states(run):
    return {finding["number"]: finding["state"] for finding in run["findings"]}


def in_shell(world, commands, *args):
    return world.omc("open", *args, "--json", stdin=commands, env={"SHELL": "sh"})


def test_a_follow_up_goes_on_in_the_same_run_and_branch_and_only_what_changed_is_reviewed(world):
    world.commit(CALC | {"other.py": ""})
    first = {"write": {"calc.py": FIXED, "other.py": "FIRST = 1\n"}, "say": "I could not migrate the old_rows."}
    agent = world.script(first, ADD_TOTAL)
    run = world.run(*CHECK)
    assert world.omc("apply").code == 0

    again = world.omc("reply", "also add a total", "--json")
    assert (again["status"], again["id"], again["branch"]) == ("verified", run["id"], run["branch"])
    assert (again["iterations"], again["applied"], again["worktree"]) == (2, False, run["worktree"])
    assert world.git("rev-parse", f"{again['branch']}^") == run["commit"]
    assert world.git("log", "-1", "--format=%s", again["branch"]) == "also add a total"
    assert "also add a total" in agent.briefs("executor")[1]
    review = agent.briefs("code-reviewer")[1]
    assert "Fix add" in review and "also add a total" in review and "+def total" in review
    assert "FIRST" not in review and "old_rows" not in review
    report = world.omc("show").out
    assert report.index("old_rows") < report.index("Added total.") < report.index("### Proof")
    assert report.index("### Proof") < report.index("### Review") < report.index("### Checks")

    assert world.omc("apply").code == 0 and world.read("calc.py") == MORE
    assert world.omc("undo").code == 0 and world.read("calc.py") == FIXED


@pytest.mark.long
@pytest.mark.parametrize("untracked", [{}, {"notes.txt": "mine"}])
def test_a_reply_after_a_clean_keeps_the_users_commits_on_the_branch(world, untracked):
    world.commit()
    world.write(untracked)
    world.script(FIX, ADD_TOTAL)
    run = world.run(*CHECK)
    assert world.omc("clean").code == 0
    world.git("worktree", "add", "-q", str(mine := world.folder / "mine"), run["branch"])
    (mine / "README").write_text("by hand\n")
    world.git("add", "README", cwd=mine)
    world.git("commit", "-qm", "Mine", cwd=mine)
    world.git("worktree", "remove", str(mine))
    users_commit = world.git("rev-parse", run["branch"])

    again = world.omc("resume", "--answer", "also add a total", "--json")
    assert (again["status"], again["branch"]) == ("verified", run["branch"])
    assert world.files_in(again) == ["README", "calc.py", "check.sh"] and world.file_in(again, "calc.py") == MORE
    assert users_commit in world.git("rev-list", again["branch"])


@pytest.mark.long
def test_a_follow_up_that_breaks_the_checks_is_not_verified_and_gets_its_own_rounds(world):
    world.commit()
    agent = world.script(FIX, {"write": {"calc.py": "def add(a, b):\n    return 0\n"}}, ADD_TOTAL)
    run = world.run(*CHECK, "--max-iterations", "1")
    failed = world.omc("reply", run["id"][:3], "add a total", "--json")
    assert (failed["status"], failed["approved_commit"]) == ("failed", run["commit"])
    assert len(agent.briefs("executor")) == 2 and world.omc("apply").code == 1
    assert world.omc("reply", "add", "has", "to", "add", "--json")["status"] == "verified"
    assert "add has to add" in agent.briefs("code-reviewer")[-1]


@pytest.mark.long
def test_a_killed_follow_up_is_resumed_and_keeps_the_reply(world):
    world.commit()
    started, release = world.folder / "started", world.folder / "release"
    agent = world.script(FIX, {"run": f"touch '{started}'; [ -e '{release}' ] || sleep 60", **ADD_TOTAL})
    world.run(*CHECK)
    process = world.start("reply", "also add a total")
    wait_for(started.exists)
    assert "still running" in world.omc("reply", "more").err
    process.kill()
    process.communicate()
    release.touch()
    assert world.omc("resume", "--json")["status"] == "verified"
    assert "also add a total" in agent.briefs("executor")[-1]


@pytest.mark.long
def test_a_team_is_followed_up_by_one_author_and_its_tasks_checks_still_hold(world):
    world.commit()
    tasks = [{"id": "a", "description": "Fix add"}, {"id": "b", "description": "Make b", "check": "test -f b.txt"}]
    (plan := world.folder / "plan.json").write_text(json.dumps({"tasks": tasks}))
    turns = {"write": {"calc.py": MORE, "b.txt": None}}, {"write": {"b.txt": "again"}}
    agent = world.script(*turns, a=[FIX], b=[{"write": {"b.txt": "b"}, "say": "b is only a stub."}])
    run = world.omc("team", "2", "--plan", plan, *CHECK, "--json")
    assert run["status"] == "verified"
    again = world.omc("reply", "also add a total", "--json")
    assert (again["status"], again.tasks) == ("verified", {"a": "landed", "b": "landed"})
    assert "test -f b.txt" in agent.briefs("executor")[1] and world.file_in(again, "calc.py") == MORE
    assert run["commit"] in world.git("rev-list", run["branch"]) and "only a stub" in world.omc("show").out


def test_a_dispute_that_stays_open_blocks_the_run_and_a_waiver_ends_it_without_another_turn(world):
    world.commit()
    agent = world.script(FIX, DISPUTE, reviewer=[revise(FINDING)])
    run = world.run(*CHECK)
    assert (run["status"], run["iterations"], states(run)) == ("blocked", 2, {1: "disputed"})
    assert 'claims: "Nothing asks for rounding."' in agent.briefs("code-reviewer")[1]
    assert "no open finding 2" in world.omc("reply", "--waive", "2", "No").err
    assert "needs a reason" in world.omc("reply", "--waive", "1").err
    assert "own agents" in world.omc("reply", "--waive", "1", "No", env={"OMC_RUN_ID": run["id"]}).err

    waived = world.omc("reply", "--waive", "1", "We never round", "--json")
    assert (waived["status"], waived["commit"], states(waived)) == ("verified", run["commit"], {1: "waived"})
    assert (len(agent.briefs("executor")), len(agent.briefs("code-reviewer"))) == (2, 2)
    report = world.omc("show").out
    assert "Finding 1 (major, waived)" in report and "We never round" in report and "reviewer approved" not in report


@pytest.mark.long
def test_a_waiver_lasts_and_overrules_neither_another_finding_nor_a_check(world):
    world.commit()
    other = {"path": "calc.py", "summary": "No docstring"}
    reviews = [revise(FINDING, other), revise({**FINDING, "summary": "Round it", "repeats": 1})]
    agent = world.script(FIX, {"write": {"calc.py": "add = max\n"}}, ADD_TOTAL, reviewer=reviews)
    assert world.run(*CHECK, "--max-iterations", "1")["status"] == "failed"
    run = world.omc("reply", "--waive", "1", "We never round", "--json")
    assert (run["status"], states(run)) == ("failed", {1: "waived", 2: "open"}) and len(agent.briefs("executor")) == 1

    assert world.omc("resume", "--json")["checks"][0]["passed"] is False
    assert "No docstring" in agent.briefs("executor")[1] and "rounded" not in agent.briefs("executor")[1]
    run = world.omc("reply", "--waive", "2", "Not needed", "--json")
    assert run["status"] == "failed" and "check.sh" in run["reason"]
    run = world.omc("resume", "--json")
    assert (run["status"], states(run)) == ("verified", {1: "waived", 2: "waived"})
    assert "We never round" in agent.briefs("code-reviewer")[-1]


@pytest.mark.long
def test_the_api_replies_and_a_finding_of_omc_verify_can_be_waived(world):
    world.commit()
    world.script(FIX, ADD_TOTAL, reviewer=[APPROVE, APPROVE, revise(FINDING)])
    run = omc.run("Fix add", checks=["sh check.sh"], cwd=world.root)
    assert omc.reply(run.id, "also add a total").replies == ("also add a total",)
    with pytest.raises(omc.UsageError, match="not run with --attempts"):  # an attempt needs no text
        omc.reply(run.id, attempt=2)
    world.write({"calc.py": FIXED})
    judged = omc.verify(checks=["sh check.sh"], cwd=world.root)
    assert judged.status == "failed"
    assert omc.reply(judged.id, "We never round", waive=[1]).status == "verified"


@pytest.mark.long
def test_a_reply_to_an_answer_asks_again_with_that_answer(world):
    world.commit()
    agent = world.script(adviser=[{"say": "It subtracts."}, {"say": "Since the first commit."}])
    assert world.omc("ask", "scripted", "What is wrong with add?").code == 0
    assert world.omc("reply", "Since when?", "--json")["answer"].strip() == "Since the first commit."
    assert "It subtracts." in agent.briefs("adviser")[-1]
    assert "no worktree" in world.omc("open").err


@pytest.mark.long
def test_what_the_user_leaves_in_the_worktree_is_gated_without_a_turn_of_the_author(world):
    world.commit()
    agent = world.script(FIX)
    run = world.run(*CHECK)
    unchanged = in_shell(world, "git status\n", "-m", "Only a look").err
    assert "No file has changed" in unchanged and "not passed on" in unchanged
    assert len(agent.briefs("code-reviewer")) == 1
    assert world.omc("clean").code == 0

    broken = in_shell(world, "echo 'add = max' >> calc.py\n")
    assert (broken.code, broken["status"]) == (1, "failed") and "check.sh" in broken["reason"]
    mended = in_shell(world, "echo 'add = int.__add__' >> calc.py\n", "-m", "I prefer the operator")
    assert (mended["status"], mended["branch"], len(agent.briefs("executor"))) == ("verified", run["branch"], 1)
    assert "+add = int.__add__" in (review := agent.briefs("code-reviewer")[-1]) and "prefer the operator" in review
    assert "__add__" in world.file_in(mended, "calc.py") and world.read("calc.py") == CALC["calc.py"]


@pytest.mark.long
def test_the_report_shows_no_escapes_and_in_a_terminal_no_marks(world):
    world.commit()
    said = "**Changed** `add` in __init__.py\n\n```py\na = b * 2\n```\nSee <img src=x> and ask @team"
    note = {"severity": "minor", "path": "calc.py", "summary": "a_b*c [x](y) | _z_"}
    world.script({**FIX, "say": said}, reviewer=[{"say": {"verdict": "approve", "findings": [note]}}])
    world.run(*CHECK, task="Fix __add__ <soon>")
    piped = world.omc("show").out
    assert "\\" not in piped and "Finding 1 (minor" in piped and "`@team`" in piped
    screen, terminal = pty.openpty()
    subprocess.run([sys.executable, "-m", "omc", "show"], cwd=world.root, stdout=terminal, check=True)
    shown = os.read(screen, 100_000).decode()
    assert "a = b * 2" in shown and "Fix __add__ <soon>" in shown
    assert not any(mark in shown for mark in ("\\", "`", "**", "##"))


@pytest.mark.long
def test_a_reply_that_changes_no_file_says_so(world):
    world.commit()
    world.script(FIX)
    world.run(*CHECK)
    run = world.omc("reply", "Add negative numbers too", "--json")
    assert run["status"] == "verified" and run["reason"].startswith("Your reply changed no file")
