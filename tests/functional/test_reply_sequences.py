"""A reply to each kind of run, and after each thing that a user may have done with its result."""

import sqlite3
from contextlib import closing

import pytest
from fake_secrets import noise
from support import CALC, CHECK, FIX, FIXED, wait_for
from team_rig import run_team, task

from omc.runs import store
from omc.runs.follow_up import authors_conversation

pytestmark = pytest.mark.slow

DOCUMENTED = f'"""Sums."""\n{FIXED}'
SWAPPED = FIXED.replace("a + b", "b + a")
DOCUMENT, SWAP = {"write": {"calc.py": DOCUMENTED}}, {"write": {"calc.py": SWAPPED}}


def replied(world, *words, **options):
    run = world.omc("reply", *words, "--json", **options)
    assert run["status"] == "verified", run.err
    return run


@pytest.mark.parametrize(
    "commands",
    [
        [("omc", "apply"), ("git", "commit", "-qam", "Fix add")],
        [("omc", "apply"), ("omc", "undo")],
        [("git", "merge", "-q", "{branch}")],
        [("git", "checkout", "-q", "{branch}")],
        [("git", "branch", "-D", "{branch}")],
    ],
    ids=["committed", "undone", "merged", "checked out", "deleted"],
)
def test_a_reply_can_be_applied_whatever_became_of_the_first_result(world, commands):
    world.commit()
    world.write({"todo.txt": "Mine\n"})
    world.script(FIX, SWAP)
    branch = world.run(*CHECK)["branch"]
    for program, *arguments in commands:
        if program == "omc":
            assert world.omc(*arguments).code == 0
        else:
            world.git(*(word.format(branch=branch) for word in arguments))
    before = world.users_view()
    again = replied(world, "Swap them")
    assert (world.users_view(), world.file_in(again, "calc.py")) == (before, SWAPPED)
    applied = world.omc("apply")
    assert (applied.code, world.read("calc.py"), world.read("todo.txt")) == (0, SWAPPED, "Mine\n"), applied.err


@pytest.mark.parametrize("kind", ["plain folder", "in place", "from another"])
def test_each_kind_of_run_takes_two_replies_and_an_edit_by_hand(world, kind):
    (world.write if kind == "plain folder" else world.commit)(CALC)
    agent = world.script(*[{"write": {"notes.txt": "Begun\n"}}] * (kind == "from another"), FIX, DOCUMENT, SWAP)
    flags = ["--in-place"] * (kind == "in place")
    if kind == "from another":
        flags = ["--from", world.run(*CHECK, "--max-iterations", 1)["id"]]
    assert world.run(*CHECK, *flags)["status"] == "verified"
    replied(world, "Document it")
    assert replied(world, "Swap them")["replies"] == ["Document it", "Swap them"]
    assert "Swap them" in agent.briefs("executor")[-1]
    opened = world.omc("open", "--json", stdin="echo '# Mine' >> calc.py\n", env={"SHELL": "sh"})
    assert opened["status"] == "verified", opened.err
    assert world.omc("apply").code == 0 and world.read("calc.py") == f"{SWAPPED}# Mine\n"


@pytest.mark.parametrize(("stopped_in", "how"), [("executor", "cancel"), ("reviewer", "cancel"), ("reviewer", "kill")])
def test_the_author_gets_a_reply_to_a_run_that_was_stopped(world, stopped_in, how):
    world.commit()
    started = world.folder / "started"
    hangs_once = {"run": f"[ -e '{started}' ] || {{ touch '{started}'; sleep 60; }}"}
    approve = {"say": {"verdict": "approve"}}
    if stopped_in == "executor":
        agent = world.script(DOCUMENT | hangs_once)
    else:
        agent = world.script(FIX, DOCUMENT, reviewer=[approve | hangs_once])
    running = world.start("run", "Fix add", *CHECK)
    wait_for(started.exists)
    if how == "kill":
        running.kill()
    else:
        world.omc("cancel")
    assert world.wait(running).code == {"kill": -9, "cancel": 130}[how]
    again = replied(world, "Document it")
    assert "Document it" in agent.briefs("executor")[-1] and "Document it" in agent.briefs("code-reviewer")[-1]
    assert (again["replies"], world.file_in(again, "calc.py")) == (["Document it"], DOCUMENTED)


def test_a_secret_in_a_detached_reply_reaches_only_the_author(world):
    world.commit()
    agent, token = world.script(FIX, DOCUMENT), f"ghp_{noise(36)}"
    run = world.run(*CHECK)
    assert world.omc("reply", "--detach", f"Document it, and log in with {token}").out.strip() == run["id"]
    wait_for(lambda: len(agent.briefs("code-reviewer")) == 2)
    wait_for(lambda: world.omc("show", "--json")["status"] == "verified")
    assert token in agent.briefs("executor")[1] and token not in agent.briefs("code-reviewer")[1]
    assert "no open finding" in world.omc("reply", "--waive", "1", f"It has {token}").err
    stored = (file.read_bytes() for file in world.state.rglob("*") if file.is_file())
    assert not any(token.encode() in data for data in stored) and token not in world.git("log", "--all")


@pytest.mark.parametrize("paths", [["a.txt"], ["a.txt", "b.txt"]])
def test_a_teams_dispute_blocks_the_run_and_can_be_waived(world, paths):
    world.commit()
    findings = [{"path": path, "summary": "It is too short"} for path in paths]
    disputes = {"say": "".join(f'<dispute finding="{n}">Short is fine.</dispute>' for n in (1, 2))}
    revise = {"say": {"verdict": "revise", "findings": findings}}
    agent = world.script(disputes, a=[{"write": {"a.txt": "a"}}], b=[{"write": {"b.txt": "b"}}], reviewer=[revise])
    run = run_team(world, "2", [task("a"), task("b")])
    assert (run["status"], run["iterations"]) == ("blocked", 2), run.err
    [brief] = agent.briefs("fix-2" if len(paths) == 1 else "fix-2-1")
    assert "<dispute" in brief and "Finding 1" in brief
    waived = replied(world, *(f"--waive={each['number']}" for each in run["findings"]), "Short is fine")
    assert (waived["commit"], len(agent.briefs("code-reviewer"))) == (run["commit"], 2)


def test_commits_made_in_an_opened_run_are_kept_without_private_files(world):
    world.commit()
    world.write({"todo.txt": "PRIVATE\n"})
    agent = world.script(FIX, DOCUMENT)
    world.run(*CHECK)
    commit = "git add -A && git -c user.name=Me -c user.email=me@example.invalid commit -qm"
    typed = f"git switch -qc mine; echo a > a.txt; {commit} 'Add a'; echo b > b.txt\n"
    opened = world.omc("open", "--json", stdin=typed, env={"SHELL": "sh"})
    assert opened["status"] == "verified", opened.err
    again = replied(world, "Document it")
    assert world.files_in(again) == ["a.txt", "b.txt", "calc.py", "check.sh"] and len(agent.briefs("executor")) == 2
    history = world.git("log", "--patch", again["branch"])
    assert "Add a" in history and "PRIVATE" not in history


def test_the_first_attempt_can_be_taken_again_after_a_reply(world):
    world.commit()
    world.script(DOCUMENT, **{"attempt-1": [FIX], "attempt-2": [SWAP]})
    world.run(*CHECK, "--attempts", 2)
    run_id = replied(world, "Document it")["id"]
    with closing(sqlite3.connect(world.state / "omc.db", isolation_level=None)) as stored:
        stored.execute("UPDATE steps SET conversation = 'about the old work' WHERE key GLOB 'author-*'")
    assert authors_conversation(store.spec_of(run_id)) == "about the old work"
    assert world.file_in(replied(world, "--attempt", "1"), "calc.py") == FIXED
    assert authors_conversation(store.spec_of(run_id)) is None


def test_a_team_that_was_killed_in_its_review_keeps_all_that_had_landed(world):
    world.commit()
    started = world.folder / "started"
    hangs_once = {"run": f"[ -e '{started}' ] || {{ touch '{started}'; sleep 60; }}", "say": {"verdict": "approve"}}
    b = [{"say": "<blocked>Which letter?</blocked>"}, {"write": {"b.txt": "b"}}]
    world.script({"write": {"c.txt": "c"}}, a=[{"write": {"a.txt": "a"}}], b=b, reviewer=[hangs_once])
    assert run_team(world, "2", [task("a"), task("b")])["status"] == "blocked"
    answering = world.start("reply", "Take b")
    wait_for(started.exists)
    answering.kill()
    answering.communicate()
    assert replied(world, "Add c")["changed_files"] == ["a.txt", "b.txt", "c.txt"]


def test_checking_out_the_branch_in_an_opened_run_deletes_no_private_file(world):
    world.commit()
    world.write({"todo.txt": "PRIVATE\n"})
    world.script(FIX)
    branch = world.run(*CHECK)["branch"]
    commit = "git -c user.name=Me -c user.email=me@example.invalid commit -qam 'Sign it'"
    typed = f"git switch -q {branch}; echo '# Mine' >> calc.py; {commit}\n"
    opened = world.omc("open", "--json", stdin=typed, env={"SHELL": "sh"})
    assert (opened["status"], opened["changed_files"], opened["branch"]) == ("verified", ["calc.py"], branch)
    assert world.omc("apply").code == 0
    assert (world.read("calc.py"), world.read("todo.txt")) == (f"{FIXED}# Mine\n", "PRIVATE\n")
