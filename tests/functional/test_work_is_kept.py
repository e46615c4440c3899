"""Checkouts, `omc apply` and `omc clean`: the user's work and the agent's are never lost or overwritten."""

from pathlib import Path

import pytest
from support import CALC, CHECK, CLAIM, FIX, FIXED, write

pytestmark = pytest.mark.long


def saved_refs(world):
    return [ref for ref in world.git("for-each-ref", "--format=%(refname)").split() if "/saved-" in ref]


def test_uncommitted_files_form_a_base_of_their_own(world):
    world.commit(CALC | {"staged.txt": "old", "hidden.txt": "old", "gone.txt": ""})
    world.write({"staged.txt": "stashed"})
    world.git("stash")
    world.write({"staged.txt": "new", "hidden.txt": "new", "neu ü.txt": "untracked"})
    world.git("add", "staged.txt")
    world.git("update-index", "--assume-unchanged", "hidden.txt")
    (world.root / "gone.txt").unlink()
    world.script(FIX)
    before = world.users_view()
    run = world.run(*CHECK)
    assert world.users_view() == before
    assert run["uncommitted"] == ["gone.txt", "hidden.txt", "neu ü.txt", "staged.txt"]
    assert run["changed_files"] == ["calc.py"]
    assert world.git("rev-parse", f"{run['commit']}~1", f"{run['commit']}~2").split() == [
        run["base"],
        world.git("rev-parse", "HEAD"),
    ]
    assert run["base"][:10] in world.omc("show").out


@pytest.mark.parametrize(
    "oddity", ["no commit", "no git", "signing", "hooks", "detached", "linked worktree", "bare sibling"]
)
def test_an_unusual_repository_works(world, oddity):
    world.write(CALC)
    if oddity == "no commit":
        world.git("init", "-q")
    elif oddity != "no git":
        world.commit()
    if oddity == "signing":
        world.git("config", "commit.gpgSign", "true")
        world.git("config", "gpg.program", "false")
    if oddity == "hooks":
        for hook in ("pre-commit", "post-checkout", "reference-transaction"):
            world.write({f".git/hooks/{hook}": f"#!/bin/sh\ntouch '{world.folder}/hooked'; exit 1"})
            (world.root / ".git/hooks" / hook).chmod(0o755)
    if oddity == "detached":
        world.git("checkout", "-q", "--detach")
    if oddity == "bare sibling":
        world.git("clone", "-q", "--bare", ".", "../bare.git")
        world.root = world.folder / "bare.git"
    if oddity in ("linked worktree", "bare sibling"):
        world.git("worktree", "add", "-q", "../linked")
        world.root = world.folder / "linked"
    world.script(FIX)
    run = world.run(*CHECK, "--apply")
    assert (run["status"], run["applied"], world.read("calc.py")) == ("verified", True, FIXED)
    assert not (world.folder / "hooked").exists()
    assert (world.root / ".git").exists() == (oddity != "no git")


def test_the_home_folder_is_refused(world, home):
    world.script(FIX)
    world.root = home
    assert "does not work on all of" in world.run()["error"]


def test_setup_and_included_files_reach_both_checkouts_and_stay_out_of_the_result(world):
    world.commit(CALC | {".gitignore": ".env\n.env.private\n", ".worktreeinclude": ".env\n"})
    world.write({".env": "A=1", ".env.private": "B=2"})
    world.configure(
        setup=[f"mkdir -p deps && touch deps/lib && echo ran >> '{world.folder}/setups' && echo >> check.sh"]
    )
    ready = "test -f .env && test -f deps/lib && ! test -f .env.private"
    world.script({"run": f"{ready} && touch report.xml notes"}, FIX)
    run = world.run("--check", f"touch report.xml && {ready} && sh check.sh")
    assert (run["status"], run["changed_files"]) == ("verified", ["calc.py", "notes"])
    assert (world.folder / "setups").read_text() == "ran\n"


def test_setup_runs_again_when_its_script_changes(world):
    world.commit({"install.sh": "echo 1 > installed", ".gitignore": "installed"})
    world.configure(setup=["sh install.sh"])
    world.script({"write": {"install.sh": "echo 2 > installed"}})
    assert world.run("--check", "grep 2 installed")["status"] == "verified"


def test_a_failing_setup_is_told_before_the_agent_starts(world):
    world.commit()
    world.configure(setup=["echo no network; false"])
    world.script(FIX)
    ended = world.run(*CHECK)
    assert ended.code == 2
    assert "no network" in ended["error"]


def test_what_a_check_left_behind_does_not_count_in_the_next_round(world):
    world.commit(CALC | {".gitignore": "marker"})
    world.script({"run": "echo >> notes"})
    assert world.run("--check", "test -f marker || ! touch marker", "--max-iterations", 2)["status"] == "failed"


def test_a_nested_repository_is_delivered_as_files_and_holds_up_cleaning(world):
    world.commit()
    world.script(FIX | {"run": "git init -q app && touch app/main.py"})
    run = world.run(*CHECK)
    assert run["changed_files"] == ["app/main.py", "calc.py"]
    assert not world.omc("clean", "--json").json[0]["removed"]


def test_the_authors_own_commits_stay_in_the_history_also_after_a_resume(world):
    world.commit()
    commit = "touch early && git add early && git -c user.name=A -c user.email=a@b.invalid commit -qm 'Early work'"
    world.script({"run": commit, "say": "<blocked>Go on?</blocked>"}, FIX)
    world.run(*CHECK)
    run = world.omc("resume", "--json")
    assert run["changed_files"] == ["calc.py", "early"]
    assert "Early work" in world.git("log", run["branch"])


def test_a_branch_that_the_user_has_moved_is_left_alone(world):
    world.commit()
    world.script({"write": {"early": ""}, "say": "<blocked>Go on?</blocked>"}, FIX)
    first = world.run(*CHECK)
    world.git("checkout", "-q", first["branch"])
    world.commit({"mine": ""}, "Mine")
    run = world.omc("resume", "--json")
    assert run["branch"] != first["branch"]
    assert world.git("log", "-1", "--format=%s", first["branch"]) == "Mine"


def test_a_checkout_that_failed_half_way_gives_no_commit(world):
    world.commit(CALC | {".gitattributes": "z.bin filter=broken", "z.bin": "x"})
    for key, value in {"smudge": "false", "clean": "cat", "required": "true"}.items():
        world.git("config", f"filter.broken.{key}", value)
    world.script(FIX)
    run = world.run(*CHECK)
    assert (run["status"], run["commit"]) == ("interrupted", None)
    assert "z.bin" in run["reason"]
    world.git("config", "filter.broken.smudge", "cat")
    assert world.omc("resume", "--json")["changed_files"] == ["calc.py"]


def test_diff_is_a_patch_that_git_applies(world):
    world.commit()
    world.script(FIX | {"run": "printf '\\0\\1' > data.bin"})
    world.run(*CHECK)
    (world.folder / "patch").write_text(world.omc("diff").out)
    world.git("apply", "../patch")
    assert (world.read("calc.py"), world.read("data.bin")) == (FIXED, "\0\1")


@pytest.mark.parametrize("kind", ["edited", "untracked", "detached commit"])
def test_clean_saves_what_is_on_no_branch(world, kind):
    world.commit()
    world.script(FIX)
    run = world.run(*CHECK)
    worktree, name = Path(run["worktree"]), "calc.py" if kind == "edited" else "notes"
    write(worktree, {name: "precious"})
    if kind == "detached commit":
        world.git("checkout", "-q", "--orphan", "elsewhere", cwd=worktree)
        world.git("add", ".", cwd=worktree)
        world.git("commit", "-qm", "Precious", cwd=worktree)
        world.git("checkout", "-q", "--detach", cwd=worktree)
        world.git("branch", "-D", "elsewhere")
        (worktree / name).unlink()
    ended = world.omc("clean", "--forget")
    assert not worktree.exists()
    assert all(ref in ended.out for ref in saved_refs(world))
    assert "precious" in world.git("log", "-p", *saved_refs(world))
    assert world.file_in(run, "calc.py") == FIXED
    assert len(world.git("worktree", "list").splitlines()) == 1


def test_clean_spares_a_blocked_run_and_the_run_survives_being_cleaned(world):
    world.commit()
    world.script({"write": {"early": ""}, "say": "<blocked>Go on?</blocked>"}, FIX)
    world.run(*CHECK)
    assert not world.omc("clean", "--json").json[0]["removed"]
    assert world.omc("clean", "--all", "--json").json[0]["removed"]
    assert world.omc("resume", "--json")["changed_files"] == ["calc.py", "early"]
    world.omc("clean")
    assert not saved_refs(world)
    assert (world.omc("apply").code, world.read("calc.py")) == (0, FIXED)


def test_two_runs_in_one_repository_keep_apart(world):
    world.commit()
    world.script(CLAIM | {"run": "echo $OMC_RUN_ID > mine; sleep 0.5"} | FIX)
    runs = [world.wait(process) for process in [world.start("run", task, "--json", *CHECK) for task in ("One", "Two")]]
    assert [(run["goal"], world.file_in(run, "mine").strip()) for run in runs] == [
        ("One", runs[0]["id"]),
        ("Two", runs[1]["id"]),
    ]


def test_what_git_ignores_is_named_in_the_report_and_saved_by_clean(world):
    world.commit(CALC | {".gitignore": "build/\n"})
    world.script({"write": {"calc.py": FIXED, "docs/build/guide.md": "precious"}})
    assert world.run(*CHECK)["left_out"] == ["docs/"]
    world.omc("clean")
    assert world.git("show", f"{saved_refs(world)[0]}:docs/build/guide.md") == "precious"


def test_an_unapplied_result_without_git_is_not_forgotten(world):
    world.write(CALC)
    world.script(FIX)
    world.run(*CHECK)
    world.omc("clean", "--forget")
    assert world.omc("apply").code == 0


def test_a_file_that_was_ignored_at_the_start_is_never_committed(world):
    world.commit(CALC | {".gitignore": ".env\n"})
    world.write({".env": "KEY=1"})
    world.script({"write": {"calc.py": FIXED, ".gitignore": ""}})
    assert ".env" not in world.files_in(world.run(*CHECK, "--in-place"))
