"""Runs on a disk that ignores case and the form of accents, as a Mac's does."""

import os

import pytest
from file_trees import picture
from mac_disk import mac_disk
from support import CALC, CHECK, FIX, FIXED, IS_MAC, World

pytestmark = [] if IS_MAC else [pytest.mark.slow]
FILES = CALC | {"Notes.txt": "notes\n", "Lib/a.txt": "a\n", "Lib/Deep/B.txt": "b\n", ".gitignore": "*.log\n"}
RENAMES = (
    "rename() { mv $1 x && mv x $2; }; rename Notes.txt notes.txt; rename Lib lib; "
    "rename lib/Deep/B.txt lib/Deep/b.txt; echo more >> lib/a.txt"
)
RENAMED = [".gitignore", "calc.py", "check.sh", "lib/Deep/b.txt", "lib/a.txt", "notes.txt"]


@pytest.fixture
def world(tmp_path, home):
    with mac_disk(tmp_path) as disk:
        (disk / "worktrees").mkdir()
        world = World(disk)
        world.state.mkdir(parents=True, mode=0o700)
        (world.state / "worktrees").symlink_to(disk / "worktrees")
        world.configure(sandbox={"enabled": False})
        yield world


def files_on_disk(world):
    return sorted(name for name, (_, content) in picture(world.root).items() if content is not None)


def test_a_rename_that_changes_only_case_is_delivered_applied_and_undone(world):
    world.commit(FILES)
    world.write({"Lib/own.log": "ignored"})
    world.script(FIX | {"run": RENAMES})
    run = world.run(*CHECK)
    assert world.files_in(run) == RENAMED, run.err
    before = picture(world.root)
    assert (applied := world.omc("apply")).code == 0, applied.err
    assert (files_on_disk(world), world.read("lib/a.txt")) == (sorted([*RENAMED, "lib/own.log"]), "a\nmore\n")
    assert world.git("ls-files").splitlines() == RENAMED
    assert (undone := world.omc("undo")).code == 0, undone.err
    assert (picture(world.root), world.git("status", "--porcelain")) == (before, "")


def test_such_a_rename_in_place_is_undone(world):
    world.commit(FILES)
    before = picture(world.root)
    world.script(FIX | {"run": RENAMES})
    assert "notes.txt" in world.run(*CHECK, "--in-place")["changed_files"]
    assert (undone := world.omc("undo")).code == 0, undone.err
    assert picture(world.root) == before


def test_names_that_git_and_the_disk_spell_differently_are_no_change_of_the_runs(world):
    decomposed = "cafe\u0301.txt"
    world.commit(FILES | {decomposed: "coffee\n", "Docs/a.txt": "a\n"})
    world.git("update-index", "--add", "--cacheinfo", f"100644,{world.git('rev-parse', ':Lib/a.txt')},docs/b.txt")
    world.git("commit", "-qm", "A folder in two spellings")
    world.git("checkout", "-q", ".")
    os.rename(world.root / decomposed, world.root / "caf\xe9.txt")  # as git on a Mac lists it
    os.rename(world.root / "calc.py", world.root / "Calc.py")
    world.script(FIX)
    run = world.run(*CHECK)
    assert world.git("diff", "--name-only", "main", run["branch"]) == "calc.py" and "uncommitted" not in run.err
    assert (applied := world.omc("apply")).code == 0, applied.err
    assert "Calc.py" in files_on_disk(world) and world.read("Calc.py") == FIXED
