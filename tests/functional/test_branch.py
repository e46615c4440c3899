"""A run's branch is safe to push, in every kind of repository."""

import shutil
import subprocess

import pytest
from file_trees import picture, pushed
from support import CALC, CHECK, FIX, FIXED, need, write

pytestmark = pytest.mark.long

SETTINGS = "user=app\npassword=\n\n\n\ndebug=no\n"
LOCAL_SETTINGS = SETTINGS.replace("password=", "password=PRIVATE-password")


def with_private_files(world):
    world.commit(CALC | {"settings.ini": SETTINGS, "assumed.ini": SETTINGS, "tracked.txt": "old"})
    world.git("update-index", "--skip-worktree", "settings.ini")
    world.git("update-index", "--assume-unchanged", "assumed.ini")
    world.git("worktree", "add", "-q", "--detach", ".claude/worktrees/w")
    world.git("init", "-q", "nested")
    private = (".env", "id_rsa", "dump.sql", "nested/code.py", ".claude/worktrees/w/draft")
    world.write({name: f"PRIVATE {name}\n" for name in private})
    world.write({"settings.ini": LOCAL_SETTINGS, "assumed.ini": LOCAL_SETTINGS})
    world.write({"tracked.txt": "edited", "staged.txt": "new", "draft.py": "draft\n"})
    world.git("add", "staged.txt")


@pytest.mark.parametrize("way", ["run", "own commits", "in place", "resume", "from", "team"])
def test_the_branch_holds_what_the_user_tracks_and_what_the_run_changed(world, way):
    with_private_files(world)
    work = FIX | {"run": "grep -q PRIVATE .env settings.ini nested/code.py && echo more >> draft.py"}
    if way == "own commits":
        work["run"] += " && git add -A && git -c user.name=A -c user.email=a@b.invalid commit -qm 'Own words'"
    first = [{"write": {"calc.py": ""}, "say": "<blocked>Go on?</blocked>"}] * (way in ("resume", "from"))
    world.script(*first, work, planner=[{"say": {"tasks": [{"id": "fix", "description": "Fix add"}]}}])
    if way == "team":
        run = world.omc("team", "2", "Fix add", "--json", *CHECK)
    else:
        run = world.run(*CHECK, *["--in-place"] * (way == "in place"))
    if first:
        run = world.omc("resume", "--json") if way == "resume" else world.run("--from", run["id"])
    assert (run["status"], run["changed_files"]) == ("verified", ["calc.py", "draft.py"])
    assert b"PRIVATE" not in pushed(world, run)
    assert world.files_in(run) == [
        "assumed.ini",
        "calc.py",
        "check.sh",
        "draft.py",
        "settings.ini",
        "staged.txt",
        "tracked.txt",
    ]
    assert (world.file_in(run, "tracked.txt"), world.file_in(run, "settings.ini")) == ("edited\n", SETTINGS)
    assert run["commit"] == run["checked_commit"] == world.git("rev-parse", run["branch"])
    assert world.git("diff", "--name-only", run["base"], run["commit"]).split() == run["changed_files"]
    assert run["not_on_branch"] == [".env", "assumed.ini", "dump.sql", "id_rsa", "nested/code.py", "settings.ini"]
    assert ("Own words" in world.git("log", run["branch"])) == (way == "own commits")
    assert world.omc("apply").code == 0
    assert [world.read(name) for name in ("draft.py", "settings.ini", ".env")] == [
        "draft\nmore\n",
        LOCAL_SETTINGS,
        "PRIVATE .env\n",
    ]


def test_a_change_to_a_private_file_is_applied_without_publishing_the_file(world):
    with_private_files(world)
    edits = "sed -i.bak s/debug=no/debug=yes/ settings.ini; sed -i.bak s/PRIVATE-/PRIVATE-new-/ assumed.ini; "
    edits += "rm *.bak; cp id_rsa copy"
    world.script(FIX | {"run": f"{edits}; echo A=1 >> .env; echo pass >> nested/code.py"})
    run = world.run(*CHECK, "--apply")
    assert b"PRIVATE" not in pushed(world, run)
    assert world.file_in(run, "settings.ini") == SETTINGS.replace("debug=no", "debug=yes")
    assert any("lacks the run's change to .env, assumed.ini, copy, nested/code.py" in note for note in run["notes"])
    assert (world.read(".env"), world.read("settings.ini")) == (
        "PRIVATE .env\nA=1\n",
        LOCAL_SETTINGS.replace("=no", "=yes"),
    )


@pytest.mark.parametrize("kind", ["cone", "sparse index", "shared setting"])
def test_a_sparse_checkout_loses_no_file_and_git_sees_all_that_is_applied(world, kind):
    world.commit(CALC | {"docs/a.md": "a", "docs/b.md": "b", "docs/c.md": "c", "tests/t": ""})
    if kind == "shared setting":
        world.git("config", "core.sparseCheckout", "true")
        world.write({".git/info/sparse-checkout": "/*\n!/docs/\n"})
        world.git("worktree", "add", "-q", "../second")
        world.root = world.folder / "second"
    else:
        world.git("sparse-checkout", "set", *["--sparse-index"] * (kind == "sparse index"), "tests")
    assert not (world.root / "docs").exists()
    world.script({"write": {"calc.py": FIXED, "docs/a.md": None, "docs/b.md": "new"}})
    before = picture(world.root)
    run = world.run(*CHECK, "--apply")
    assert [name for name in world.files_in(run) if "docs" in name] == ["docs/b.md", "docs/c.md"]
    assert world.git("status", "--porcelain").split() == ["M", "calc.py", "D", "docs/a.md", "M", "docs/b.md"]
    world.omc("undo")
    assert (world.git("status", "--porcelain"), picture(world.root)) == ("", before)


def with_submodule(world):
    """`lib` is at the first of its two commits. Gives the second."""
    library = world.folder / "library"
    library.mkdir()
    world.git("init", "-q", cwd=library)
    for value in "56":
        write(library, {"value": value, "other": "same"})
        world.git("add", ".", cwd=library)
        world.git("commit", "-qm", value, cwd=library)
    world.commit()
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "lib")
    newer = world.git("-C", "lib", "rev-parse", "HEAD")
    world.git("-C", "lib", "checkout", "-q", "HEAD~")
    world.commit({})
    shutil.rmtree(library)
    return newer


@pytest.mark.parametrize("change", ["bump", "edit", "own commit"])
def test_a_change_to_a_submodule_is_checked_applied_and_undone(world, change):
    newer = with_submodule(world)
    start, before = world.git("-C", "lib", "rev-parse", "HEAD"), picture(world.root)
    commands = {
        "bump": f"git -C lib checkout -q {newer}",
        "edit": "printf 6 > lib/value",
        "own commit": "printf 6 > lib/value; git -C lib -c user.name=A -c user.email=a@b.invalid commit -qam Six",
    }
    world.script(FIX | {"run": commands[change]})
    run = world.run("--check", "grep 6 lib/value && sh check.sh")
    assert (run["status"], run["changed_files"]) == ("verified", ["calc.py", "lib"])
    assert "+++ b/lib/value" in world.omc("diff").out
    assert "+++ b/lib/value" in world.agent.briefs("code-reviewer")[0]
    assert world.omc("apply").code == 0
    assert world.read("lib/value") == "6"
    assert world.git("-C", "lib", "log", "-1", "--format=%s") == {"bump": "6", "edit": "5", "own commit": "Six"}[change]
    assert world.git("-C", "lib", "status", "--porcelain") == ("M value" if change == "edit" else "")
    world.omc("undo")
    assert (world.git("-C", "lib", "rev-parse", "HEAD"), picture(world.root)) == (start, before)
    assert world.git("status", "--porcelain") == ""


@pytest.mark.parametrize("flag", ["--apply", "--in-place"])
def test_the_users_own_work_in_a_submodule_is_seen_kept_and_not_published(world, flag):
    with_submodule(world)
    world.write({"lib/other": "mine"})
    before = picture(world.root)
    world.script(FIX | {"run": "grep -q mine lib/other && printf 6 > lib/value"})
    run = world.run("--check", "grep mine lib/other && sh check.sh", flag)
    assert (run["status"], world.read("lib/value"), world.read("lib/other")) == ("verified", "6", "mine")
    assert world.git("rev-parse", f"{run['branch']}:lib") == world.git("rev-parse", "HEAD:lib")
    world.omc("undo")
    assert picture(world.root) == before


def test_a_removed_submodule_is_not_called_applied(world):
    with_submodule(world)
    world.script(FIX | {"run": "git rm -qf --cached lib; rm -rf lib"})
    run = world.run(*CHECK, "--apply")
    assert not run["applied"] and "removes the submodule lib" in run["apply_error"]
    assert world.git("status", "--porcelain") == ""


def test_git_crypt_gives_plain_text_to_agent_and_user_and_cipher_text_to_commits(world):
    need("git-crypt")
    world.commit()
    world.git("crypt", "init")
    world.commit({".gitattributes": "vault filter=git-crypt diff=git-crypt\n", "vault": "PLAIN one\n"})
    world.script(FIX | {"run": "grep -q PLAIN vault && echo PLAIN two >> vault"})
    run = world.run("--check", "grep -q PLAIN vault && sh check.sh", "--apply")
    assert (run["status"], world.read("vault")) == ("verified", "PLAIN one\nPLAIN two\n")
    everything = subprocess.run(
        ["git", "cat-file", "--batch-all-objects", "--batch"], cwd=world.root, capture_output=True
    )
    assert b"GITCRYPT" in pushed(world, run) and b"PLAIN" not in everything.stdout


@pytest.mark.parametrize("options", [[], ["--skip-smudge"]])
def test_lfs_gives_real_content_to_agent_and_user_and_pointers_to_commits(world, options):
    need("git-lfs")
    world.commit()
    world.git("lfs", "install", "--local", *options)
    world.commit({".gitattributes": "*.bin filter=lfs -text\n", "a.bin": "REAL a\n", "b.bin": "REAL b\n"})
    before = picture(world.root)
    world.script(FIX | {"run": "grep -q REAL a.bin && echo more >> a.bin && echo REAL c > c.bin"})
    run = world.run("--check", "grep -q REAL a.bin && grep -q REAL b.bin && sh check.sh", "--apply")
    assert (run["status"], run["changed_files"]) == ("verified", ["a.bin", "c.bin", "calc.py"])
    assert [world.read(f"{name}.bin") for name in "abc"] == ["REAL a\nmore\n", "REAL b\n", "REAL c\n"]
    assert b"REAL" not in pushed(world, run)
    world.omc("undo")
    assert picture(world.root) == before


@pytest.mark.parametrize("filter_name", ["git-crypt", "lfs"])
def test_files_are_applied_by_the_attributes_that_the_run_leaves(world, filter_name):
    need({"lfs": "git-lfs"}.get(filter_name, filter_name))
    world.commit()
    world.git(*(["lfs", "install", "--local"] if filter_name == "lfs" else ["crypt", "init"]))
    rules = "".join(f"{folder}/** filter={filter_name}\n" for folder in ("old", "freed"))
    world.commit({".gitattributes": rules, "old/a": "REAL a\n", "freed/b": "REAL b\n"})
    before = picture(world.root)
    edit = "sed -i.bak 's/^old/new/; /^freed/d' .gitattributes; rm .gitattributes.bak"
    world.script(FIX | {"run": f"mv old new; {edit}; echo more >> freed/b"})
    assert world.run(*CHECK, "--apply")["applied"]
    assert (world.read("new/a"), world.read("freed/b")) == ("REAL a\n", "REAL b\nmore\n")
    world.omc("undo")
    assert picture(world.root) == before


@pytest.mark.parametrize(
    "command",
    ["(cat .env; echo A=1) > .env.test", "mkdir api; mv .env api/; echo A=1 >> api/.env", "cut -d= -f2 .env > conf.py"],
)
def test_a_value_from_the_users_dotenv_is_not_verified_and_no_secret_file_with_it_is_published(world, command):
    world.commit()
    world.write({".env": "DB_PASSWORD=PRIVATE-horse-" + "battery9\n"})
    world.script(FIX | {"run": command})
    run = world.run(*CHECK, "--max-iterations", 1)
    assert run["status"] == "failed" and "looks like a real secret" in run["reason"]
    assert "conf.py" in command or b"PRIVATE" not in pushed(world, run)


def test_private_files_that_move_with_their_folder_stay_private(world):
    world.commit(CALC | {"old/page": "public", "old/settings.ini": SETTINGS})
    world.git("update-index", "--skip-worktree", "old/settings.ini")
    world.git("init", "-q", "old/nested")
    world.write({"old/diary": "PRIVATE a", "old/nested/code": "PRIVATE b", "old/settings.ini": "PRIVATE c"})
    agent = world.script(FIX | {"run": "mv old new"})
    run = world.run(*CHECK, "--apply")
    assert b"PRIVATE" not in pushed(world, run) and "PRIVATE c" not in agent.briefs("code-reviewer")[0]
    assert "nested repository old/nested/" in run["apply_error"] and world.read("old/nested/code") == "PRIVATE b"


def test_intent_to_add_does_not_publish_a_secret(world):
    world.commit()
    world.write({".env": "PRIVATE", "new.py": "pass"})
    world.git("add", "--intent-to-add", ".")
    world.script(FIX)
    assert world.files_in(world.run(*CHECK)) == ["calc.py", "check.sh", "new.py"]


def test_a_run_can_be_continued_after_its_worktree_was_removed(world):
    world.commit()
    world.git("worktree", "add", "-q", "../second")
    world.script(FIX)
    first = world.run(*CHECK, cwd="../second")
    world.git("worktree", "remove", "../second")
    assert f"git merge {first['branch']}" in world.omc("apply").err
    assert world.run("--from", first["id"], "--apply")["applied"] and world.read("calc.py") == FIXED
