"""`--in-place` and `--from`."""

import pytest
from file_trees import picture
from support import BROKEN, CALC, CHECK, FIX, FIXED, pid_in


def test_in_place_works_in_the_users_checkout(world):
    world.commit()
    world.script(FIX)
    run = world.run(*CHECK, "--in-place")
    assert (run["status"], run["applied"], run["worktree"]) == ("verified", True, None)
    assert world.git("status", "--porcelain") == "M calc.py"


def test_in_place_is_undone_byte_for_byte_and_deleted_ignored_files_are_named(world):
    rules = {".gitignore": "*.db\nnode_modules/\ncache/\n", ".gitattributes": "nb.txt filter=strip\n*.md text=auto\n"}
    world.commit(CALC | rules | {"nb.txt": "cell\n", "dos.md": "a\r\nb\n", "private/key": "k"})
    world.git("config", "filter.strip.clean", "sed '/^OUT/d'")
    world.write({"local.db": "rows", "cache/deep/a": "a", "nb.txt": "cell\nOUT 42\n", "notes": "untracked"})
    (world.root / "private/key").chmod(0o600)
    (world.root / "private").chmod(0o700)
    before = picture(world.root)
    world.write({"node_modules/x/index.js": ""})
    world.script(
        {
            "write": {"calc.py": FIXED, "nb.txt": "new\n", "new/a": ""},
            "run": "git clean -fdXq; rm -r notes dos.md private",
        }
    )
    run = world.run(*CHECK, "--in-place")
    assert (
        f"Ignored files were deleted: cache/deep/a, local.db. `omc undo {run['id']}` brings them back." in run["notes"]
    )
    assert any("node_modules/" in note for note in run["notes"])
    assert world.omc("undo", "--json")["applied"] is False
    assert picture(world.root) == before
    assert (world.omc("apply").code, world.read("calc.py"), world.read("nb.txt")) == (0, FIXED, "new\nOUT 42\n")


def test_the_old_content_of_a_changed_ignored_file_is_kept(world):
    world.commit(CALC | {".gitignore": "*.db\n"})
    world.write({"local.db": "rows"})
    world.script({"write": {"calc.py": FIXED, "local.db": "wiped out", ".gitignore": ""}})
    run = world.run(*CHECK, "--in-place")
    (note,) = (note for note in run["notes"] if "local.db" in note)
    assert (world.root / note.rpartition(" are in ")[2].removesuffix(".") / "local.db").read_text() == "rows"
    world.omc("undo")
    assert (world.read("local.db"), world.read("calc.py")) == ("wiped out", BROKEN)


def test_a_switched_branch_is_named(world):
    world.commit()
    world.script(FIX | {"run": "git switch -qc other"})
    assert (
        "switched from main to other. `git switch main` goes back" in world.omc("run", "Fix", *CHECK, "--in-place").out
    )


def test_undo_covers_every_session_and_keeps_what_the_user_did_between_them(world):
    world.commit()
    world.script({"write": {"early": ""}, "say": "<blocked>Go on?</blocked>"}, FIX)
    world.run(*CHECK, "--in-place")
    world.write({"mine": "between"})
    assert world.omc("resume", "--json")["status"] == "verified"
    world.omc("undo")
    assert world.git("status", "--porcelain") == "?? mine"


def test_a_killed_run_can_be_undone(world):
    world.commit()
    world.script(FIX | {"run": f"echo $$ > '{world.folder}/pid'; sleep 60"})
    process = world.start("run", "Fix", *CHECK, "--in-place")
    pid_in(world.folder / "pid")
    process.kill()
    process.wait()
    assert world.omc("undo").code == 0
    assert world.git("status", "--porcelain") == ""


@pytest.mark.parametrize("edit", [{"calc.py": BROKEN}, {"LOCKED": "changed"}])
def test_going_on_from_a_run_inherits_its_checks_and_protected_files(world, edit):
    world.commit(CALC | {"LOCKED": ""})
    world.script(FIX, {"write": edit})
    first = world.run(*CHECK, "--protect", "LOCKED")
    assert world.run("--from", first["id"], "--check", "true", "--max-iterations", 1)["status"] == "failed"


def test_going_on_from_a_run_in_place_is_refused(world):
    world.commit()
    world.script(FIX)
    first = world.run(*CHECK)
    ended = world.run("--from", first["id"], "--in-place")
    assert ended.code == 2 and f"omc apply {first['id']}" in ended["error"]


def test_files_that_the_user_adds_during_a_pause_stay_off_the_branch(world):
    world.commit()
    world.script({"say": "<blocked>Which password?</blocked>"}, FIX | {"run": "echo A=1 > .env.local"})
    world.run(*CHECK, "--in-place")
    world.write({".env": "A=2", "diary": "mine"})
    assert world.files_in(world.omc("resume", "--json")) == ["calc.py", "check.sh"]


def test_ignoring_an_untracked_file_is_no_deletion(world):
    world.commit()
    world.write({".env": "A=1"})
    world.script({"write": {"calc.py": FIXED, ".gitignore": ".env\n"}})
    assert world.run(*CHECK, "--in-place")["changed_files"] == [".gitignore", "calc.py"]
    assert [world.omc(command).code for command in ("undo", "apply")] == [0, 0] and world.read(".env") == "A=1"


def test_a_deleted_nested_repository_or_worktree_comes_back_whole(world):
    world.commit()
    world.git("clone", "-q", ".", "nested")
    world.git("-C", "nested", "commit", "-q", "--allow-empty", "-m", "Only here")
    world.git("-C", "nested", "gc", "-q")
    world.git("worktree", "add", "-q", "--detach", "trees/w")
    world.write({"trees/w/draft": "mine"})
    world.script(FIX | {"run": "git clean -qffd"})
    assert any("nested/.git/" in note for note in world.run(*CHECK, "--in-place")["notes"])
    assert world.omc("undo").code == 0
    assert (world.git("-C", "nested", "log", "-1", "--format=%s"), world.read("trees/w/draft")) == ("Only here", "mine")
