"""Worktrees go by themselves or with `omc clean`, and no file goes with them unsaved and unnamed."""

import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from support import CALC, CHECK, FIX, FIXED, wait_for, write

from omc import api
from omc.core import db
from omc.runs import auto_clean, store

pytestmark = pytest.mark.long

IGNORING = CALC | {".gitignore": "out/\ntarget/\nnode_modules/\ngenerated/\n.env\n"}


def many_files(folder, number):
    return f"mkdir -p {folder} && for n in $(seq {number}); do echo $n > {folder}/$n; done"


def run_leaving(world, command, *options):
    world.commit(IGNORING)
    world.script(FIX | {"run": command}, FIX)
    run = world.run(*CHECK, *options)
    assert run["status"] == "verified", run.err
    return run, Path(run["worktree"])


def saved(world, path):
    (ref,) = world.git("for-each-ref", "--format=%(refname)", "refs/omc/*/saved-*").split()
    return subprocess.run(["git", "show", f"{ref}:{path}"], cwd=world.root, capture_output=True, check=True).stdout


def next_run(world):
    return world.omc("verify", "--check", "true")


def backdate(days):
    db.execute("UPDATE steps SET ended = ended - ?", days * auto_clean.DAY)


def test_an_applied_runs_worktree_goes_when_the_next_run_starts_and_its_ignored_files_are_saved(world):
    run, worktree = run_leaving(world, "mkdir out; head -c 2000000 /dev/urandom > out/model.bin", "--apply")
    model = (worktree / "out/model.bin").read_bytes()
    next_run(world)
    assert not worktree.exists() and len(world.git("worktree", "list").splitlines()) == 1
    assert saved(world, "out/model.bin") == model
    assert "Saved out/model.bin" in world.omc("show", run["id"], "--json")["notes"][-1]


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("mkdir out; truncate -s 21M out/model.bin", "out/model.bin"),
        (many_files("out", 501), "out/100"),
        ("git init -q out/clone", "out/clone/.git"),
    ],
)
def test_what_cannot_be_saved_keeps_the_worktree_until_it_is_forced(world, command, named):
    run, worktree = run_leaving(world, command, "--apply")
    next_run(world)
    assert named in world.omc("show", run["id"], "--json")["notes"][-1]
    assert named in world.omc("clean", "--forget").out
    assert (worktree / named).exists()
    assert named in world.omc("clean", "--force", run["id"], "--json").json[0]["dropped"]
    assert not worktree.exists()


def test_build_output_is_dropped_and_named(world):
    _, worktree = run_leaving(
        world, f"{many_files('target/debug', 60)}; mkdir out; touch out/CACHEDIR.TAG; " + many_files("out", 60)
    )
    said = world.omc("clean").out
    assert "Dropped" in said and "out/, target/" in said and "Saved" not in said
    assert not worktree.exists()


def test_only_the_changes_to_what_setup_made_or_what_was_copied_are_saved(world):
    world.configure(setup=[f"{many_files('node_modules/lib', 60)}; {many_files('generated', 3)}"])
    world.write({".env": "A=1\n", ".worktreeinclude": ".env\n"})
    run_leaving(world, "sleep 0.05; echo patch > node_modules/lib/7; echo mine > generated/2; echo B=2 >> .env")
    (cleaned,) = world.omc("clean", "--json").json
    assert (cleaned["saved_files"], cleaned["dropped"]) == ([".env", "generated/2", "node_modules/lib/7"], [])
    assert (saved(world, ".env"), saved(world, "node_modules/lib/7")) == (b"A=1\nB=2\n", b"patch\n")


def test_ignored_files_are_saved_byte_for_byte(world):
    world.commit({".gitattributes": "out/* text filter=strip\n"})
    world.git("config", "filter.strip.clean", "sed /^OUT/d")
    run_leaving(world, r"mkdir out; printf 'OUT\r\n' > 'out/a b'; ln -s nowhere out/link; mkfifo out/pipe")
    world.omc("clean")
    assert (saved(world, "out/a b"), saved(world, "out/link")) == (b"OUT\r\n", b"nowhere")


def test_an_ended_run_goes_after_a_week_and_an_unfinished_one_never(world):
    _, ended = run_leaving(world, "true")
    world.script({"say": "<blocked>Which way?</blocked>"})
    blocked = Path(world.run(*CHECK)["worktree"])
    backdate(6)
    next_run(world)
    assert ended.exists()
    backdate(2)
    next_run(world)
    assert (ended.exists(), blocked.exists()) == (False, True)


def test_the_oldest_go_when_the_worktrees_pass_the_total_size(world, monkeypatch):
    monkeypatch.setattr(auto_clean, "MAX_TOTAL_BYTES", 3_000_000)
    world.commit(CALC | {"data": os.urandom(2_000_000)})
    world.script(FIX)
    worktrees = [Path(world.run(*CHECK)["worktree"]) for _ in range(2)]
    api.verify(cwd=world.root, checks=["true"])
    for thread in threading.enumerate():
        if thread.name == "omc-cleaning":
            thread.join()
    assert [worktree.exists() for worktree in worktrees] == [False, True]


@pytest.mark.parametrize("how", ["a shell", "an edit"])
def test_a_worktree_that_someone_works_in_stays(world, how):
    _, worktree = run_leaving(world, "true", "--apply")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, cwd=worktree if how == "a shell" else "/"):
        if how == "an edit":
            write(worktree, {"calc.py": f"{FIXED}# mine\n"})
        next_run(world)
        assert worktree.exists()


def test_a_team_members_ignored_files_outlast_the_run(world):
    world.commit(IGNORING | {"plan.md": "## Task a\nFix add.\n\n## Task b\nBuild.\n"})
    world.script(FIX, a=[FIX | {"run": "mkdir out; echo notes > out/a"}], b=[{"run": many_files("target", 60)}])
    run = world.omc("team", "2", "--plan", "plan.md", "--json", *CHECK)
    assert (run["status"], len(list(world.state.glob(f"worktrees/{run['id']}*/")))) == ("verified", 1)
    assert "target/" in run.err
    world.omc("clean")
    assert saved(world, "out/a") == b"notes\n"


def test_the_worktree_of_a_deleted_repository_is_removed_only_by_force(world):
    run, worktree = run_leaving(world, "true")
    shutil.rmtree(world.root)
    assert "git no longer knows" in world.omc("clean", run["id"], cwd=world.folder).out
    assert str(worktree) in world.omc("clean", "--force", run["id"], cwd=world.folder).out
    assert not worktree.exists()


def test_edits_in_a_submodule_are_saved_and_its_ignored_files_keep_the_worktree(world):
    library = world.folder / "library"
    write(library, {"value": "5", ".gitignore": "*.db\n"})
    for args in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        world.git(*args, cwd=library)
    world.commit()
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "lib")
    _, worktree = run_leaving(world, "echo 6 > lib/value; echo rows > lib/local.db")
    assert "lib/local.db" in world.omc("clean").out
    (worktree / "lib/local.db").rename(worktree / "lib/by hand")
    (ref,) = world.omc("clean", "--json").json[0]["saved"]
    assert not worktree.exists()
    assert world.git("show", f"{world.git('rev-parse', f'{ref}:lib')}:by hand", cwd=world.root / "lib") == "rows"


def test_a_tasks_ignored_files_are_saved_before_the_next_task_gets_its_checkout(world):
    world.commit(IGNORING | {"plan.md": "## Task a\nFix add.\n\n## Task b\nThink.\n- needs: a\n"})
    world.script(FIX, a=[FIX | {"run": "mkdir out; echo notes > out/a"}])
    assert "Saved out/a" in world.omc("team", "1", "--plan", "plan.md", *CHECK).err
    assert saved(world, "out/a") == b"notes\n"


def test_a_run_in_a_conversation_cleans_too(world, host):
    _, worktree = run_leaving(world, "true", "--apply")
    host.prompt("ralph: fix add --check true")
    wait_for(lambda: not worktree.exists())
    host.prompt("cancelomc")


def test_a_command_waits_for_the_slow_cleaning_of_its_run(world):
    run, _ = run_leaving(world, "true", "--apply")
    with store.owned_for_cleaning(run["id"]):
        replying = world.start("reply", run["id"], "Once more", "--json")
        with pytest.raises(subprocess.TimeoutExpired):
            replying.wait(3 * store.LOCK_TIMEOUT_SECONDS + 1)
    assert world.wait(replying)["status"] == "verified"
