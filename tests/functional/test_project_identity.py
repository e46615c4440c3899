"""What omc stores follows a repository that moves, and never goes to a copy or to another repository."""

import json
import shutil
from pathlib import Path

import pytest
from support import CALC, CHECK, FIX, FIXED, write

from omc.core import db
from omc.plans.task_list import TaskList
from omc.project import identity
from omc.project.place import locate

pytestmark = pytest.mark.long

BLOCKED = {"write": {"early": "x"}, "say": "<blocked>Go on?</blocked>"}


@pytest.fixture(params=[False, True], ids=["recorded", "stored by an earlier release"])
def as_stored(request, world):
    """Takes away the tokens and their records, which the first release did not write."""

    def forget_identities():
        if request.param:
            shutil.rmtree(world.state / "repositories")
            for token in world.folder.rglob(identity.TOKEN_FILE):
                token.unlink()

    return forget_identities


def runs_in(world, folder):
    return [run["id"] for run in world.omc("status", "--json", cwd=folder).json]


def verified_run(world):
    world.commit()
    world.script(FIX)
    return world.run(*CHECK)["id"]


def move(world, name="moved"):
    old, world.root = world.root, world.root.rename(world.folder / name)
    return old


def test_everything_follows_a_moved_repository(world, as_stored):
    world.commit(CALC | {".omc/config.jsonc": '{"permissions": "full"}'})
    world.omc("trust", "--yes")
    world.script(BLOCKED, FIX)
    run = world.run(*CHECK)
    world.omc("ultragoal", "create-goals", "--goal", "Add::Fix add")
    world.omc("memory", "add", "Deploys happen on Tuesdays")
    TaskList(str(world.root), "talk").create("Write docs", "", [])
    db.execute(
        "INSERT INTO spending VALUES ('1', 1, 'codex', 'openai', 'm', ?, '', '', '', 1, 9, 9, 0, 0, 0)", str(world.root)
    )
    write(Path(run["worktree"]), {"by hand": "kept"})
    as_stored()
    move(world)

    assert world.omc("show", "--json")["workspace"] == str(world.root)
    assert "+x" in world.omc("diff").out
    assert world.omc("config", "get", "permissions").out == "full\n"
    assert world.omc("ultragoal", "status", "--json")["goals"][0]["title"] == "Add"
    assert "Tuesdays" in world.omc("memory", "search", "deploys").out
    assert TaskList(str(world.root), "talk").get("1").subject == "Write docs"
    assert world.omc("usage", "--project", ".", "--json")["totals"]["requests"] == 1
    assert "by hand" in world.git("status", "--short", cwd=run["worktree"])
    assert world.omc("resume", "--json")["changed_files"] == ["by hand", "calc.py", "early"]
    assert (world.omc("apply").code, world.read("calc.py")) == (0, FIXED)
    assert world.omc("clean", "--json").json[0]["removed"]
    assert len(world.git("worktree", "list").splitlines()) == 1


def test_conversations_follow_too(world, home):
    world.commit()
    line = {"type": "user", "sessionId": "talk", "cwd": str(world.root), "timestamp": "2025-01-01T00:00:00Z"}
    write(home, {".claude/projects/p/talk.jsonl": json.dumps(line | {"message": {"content": "Hello"}}) + "\n"})
    assert len(world.omc("session", "list", "--json").json) == 1
    move(world)
    assert len(world.omc("session", "list", "--json").json) == 1
    shutil.rmtree(world.state / "indexes")
    assert len(world.omc("session", "list", "--json").json) == 1


def test_a_worktree_with_a_submodule_is_repaired(world):
    library = world.folder / "library"
    write(library, {"value": "5"})
    for args in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        world.git(*args, cwd=library)
    world.commit()
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "lib")
    world.commit({})
    world.script(BLOCKED, FIX)
    world.run(*CHECK)
    move(world)
    assert world.omc("resume", "--json")["status"] == "verified"
    assert world.omc("clean", "--json").json[0]["removed"]


def test_a_copy_and_a_clone_get_nothing(world, as_stored):
    run_id = verified_run(world)
    as_stored()
    shutil.copytree(world.root, world.folder / "copy")
    world.git("clone", "-q", ".", "../clone")
    assert runs_in(world, "../copy") == runs_in(world, "../clone") == []
    assert runs_in(world, "") == [run_id]


@pytest.mark.parametrize("new_name", ["moved", "far/away"])
def test_the_original_has_its_runs_even_if_a_copy_is_seen_first(world, new_name):
    run_id = verified_run(world)
    shutil.copytree(world.root, world.folder / "copy")
    (world.folder / "far").mkdir()
    move(world, new_name)
    in_copy = runs_in(world, world.folder / "copy")
    assert new_name != "moved" or in_copy == []
    assert (runs_in(world, ""), runs_in(world, world.folder / "copy")) == ([run_id], [])
    assert world.omc("clean", "--json").json[0]["removed"]


def test_a_move_to_another_disk_is_followed(world):
    run_id = verified_run(world)
    old, world.root = world.root, shutil.copytree(world.root, world.folder / "disk/project")
    shutil.rmtree(old)
    assert runs_in(world, "") == [run_id]


@pytest.mark.parametrize("newcomer_first", [True, False])
def test_another_repository_at_the_old_path_gets_nothing(world, as_stored, newcomer_first):
    run_id = verified_run(world)
    world.omc("ultragoal", "create-goals", "--goal", "Add::Fix add")
    as_stored()
    old = move(world)
    world.git("clone", "-q", ".", str(old))
    if not newcomer_first:
        assert runs_in(world, "") == [run_id]
    assert (runs_in(world, old), world.omc("ultragoal", "list-plans", "--json", cwd=old).json) == ([], [])
    assert (runs_in(world, ""), world.omc("ultragoal", "list-plans", "--json").json) == ([run_id], ["default"])
    assert (world.omc("apply").code, world.read("calc.py")) == (0, FIXED)
    assert world.omc("clean", "--json").json[0]["removed"]


def test_a_moved_linked_worktree_keeps_its_runs(world, as_stored):
    world.commit()
    world.script(FIX)
    world.git("worktree", "add", "-q", "../first")
    world.run(*CHECK, cwd="../first")
    as_stored()
    world.git("worktree", "move", "../first", "../second")
    assert world.omc("apply", cwd="../second").code == 0
    assert (world.folder / "second/calc.py").read_text() == FIXED != world.read("calc.py")


def test_a_folder_of_several_repositories_moves_with_all_of_them(world):
    world.script(FIX)
    whole = world.root
    world.write({".omc-workspace": ""})
    for name in "ab":
        world.root = whole / name
        world.root.mkdir()
        world.commit()
        world.run(*CHECK)
    world.root = whole.rename(world.folder / "moved")
    assert len(runs_in(world, "a")) == 2
    assert (world.omc("apply", cwd="b").code, world.read("b/calc.py")) == (0, FIXED)


def two_worktrees(world, layout):
    world.commit()
    one, two = world.folder / "tree/one", world.folder / "tree/two"
    if layout == "separate":
        world.git("clone", "-q", "--separate-git-dir", "../store", ".", str(one))
        world.git("worktree", "add", "-q", str(two), cwd=one)
        return one, two
    world.git("clone", "-q", "--bare", ".", f"../tree/{layout}")
    if layout == ".bare":
        write(world.folder, {"tree/.git": "gitdir: ./.bare\n"})
    for worktree in (one, two):
        world.git("worktree", "add", "-q", str(worktree), cwd=world.folder / "tree" / layout)
    return one, two


@pytest.mark.parametrize("layout", ["bare.git", ".bare", "separate"])
def test_the_worktrees_of_one_repository_are_one_project(world, layout):
    one, two = two_worktrees(world, layout)
    world.script(FIX)
    world.omc("memory", "add", "Deploys happen on Tuesdays", cwd=two)
    ids = [world.run(*CHECK, cwd=folder)["id"] for folder in (two, one)]
    world.omc("memory", "add", "Deploys need a review", cwd=one)
    for folder in (one, two):
        assert runs_in(world, folder) == ids[::-1]
        assert len(world.omc("memory", "search", "deploys", "--json", cwd=folder).json) == 2
    assert world.omc("apply", ids[0], cwd=one).code == 0
    assert (two / "calc.py").read_text() == FIXED != (one / "calc.py").read_text()


def test_what_each_worktree_of_a_bare_clone_stored_for_itself_is_joined(world):
    one, two = two_worktrees(world, "bare.git")
    for folder in (one, two):
        notes = {"notes/shared.md": "Deploys are shared", f"notes/{folder.name}.md": f"Deploys of {folder.name}"}
        write(folder / ".omc/memory", notes | {"preferences.md": f"- Never {folder.name}\n- Always test\n"})
        tasks = TaskList(str(folder), "talk")
        tasks.create(f"Second of {folder.name}", "", [tasks.create("First", "", []).id])
    assert sorted(note["id"] for note in world.omc("memory", "list", "--json", cwd=one).json) == [
        "one",
        "shared",
        "two",
    ]
    rules = {rule["rule"]: rule["id"] for rule in world.omc("pref", "list", "--json", cwd=one).json}
    assert set(rules) == {"Never one", "Never two", "Always test"}
    world.omc("pref", "remove", rules["Always test"], cwd=one)
    assert "Always" not in world.omc("pref", "list", cwd=two).out
    joined = TaskList(str(locate(two).project), "talk").all()
    assert [task.needs for task in joined.values()] == [(), (1,), (), (3,)]
