"""`omc pr` with a real remote that is no forge: what is committed, how, and what is never pushed."""

import os
import shlex
import subprocess

import pytest
from fake_secrets import noise
from forge_rig import add_remote, push_as_colleague
from sandbox_rig import probe_script, use_backend, working
from support import CALC, CHECK, FIX, FIXED, need, write
from team_rig import run_team, task

import omc

long, slow = pytest.mark.long, pytest.mark.slow
GITHUB_TOKEN = f"ghp_{noise(36)}"
DOCUMENTED = {"write": {"calc.py": f'"""Sums."""\n{FIXED}'}}
WORDS = {"say": {"subject": "Add the numbers instead of subtracting them", "body": "The sign was wrong."}}


@pytest.fixture
def remote(world):
    world.commit(CALC | {"notes.txt": "Notes\n"})
    bare = add_remote(world)
    return lambda *arguments: world.git(*arguments, cwd=bare)


def verified(world, *later_turns, flags=(), **roles):
    world.script(FIX, *later_turns, **roles)
    run = world.run(*CHECK, *flags)
    assert run["status"] == "verified", run.err
    return run


def pushed(world, *flags):
    ended = world.omc("pr", "--json", *flags)
    assert ended.code == 0, ended.err
    return ended


def hook(world, name, script, folder=".git/hooks"):
    world.write({f"{folder}/{name}": f"#!/bin/sh\n{script}\n"})
    (world.root / folder / name).chmod(0o755)


def everything_on(remote):
    return remote("log", "--all", "--patch")


def test_it_pushes_the_gated_files_as_one_commit_of_the_user(world, remote):
    run = verified(world, **{"commit-writer": [WORDS]})
    before = world.users_view()
    after = pushed(world)
    branch = run["branch"]
    assert remote("log", "--format=%an|%cn|%B", f"main..{branch}") == (
        "The User|The User|Add the numbers instead of subtracting them\n\nThe sign was wrong."
    )
    assert remote("rev-parse", f"{branch}^{{tree}}") == world.git("rev-parse", f"{run['checked_commit']}^{{tree}}")
    assert remote("rev-parse", branch) == after["commit"] == world.git("rev-parse", branch)
    assert (after["status"], after["pull_request"], world.users_view()) == ("verified", None, before)
    assert "only pushed" in after.err
    [brief] = world.agent.briefs("commit-writer")
    assert "+    return a + b" in brief and "- Start" in brief
    assert pushed(world)["commit"] == after["commit"]


@long
def test_a_reply_adds_a_commit_on_top_of_those_of_others(world, remote):
    branch = verified(world, DOCUMENTED)["branch"]
    first = pushed(world)["commit"]
    assert world.git("rev-parse", world.omc("reply", "Document the module", "--json")["commit"] + "^") == first
    theirs = push_as_colleague(world, world.folder / "origin.git", branch, {"notes.txt": "Theirs\n"})
    after = pushed(world)
    assert remote("log", "--format=%s", f"main..{branch}").splitlines() == [
        "Document the module",
        "A colleague's change",
        "Fix add",
    ]
    assert (remote("rev-parse", f"{branch}^"), remote("show", f"{branch}:notes.txt")) == (theirs, "Theirs")
    assert (after["status"], after["changed_files"]) == ("verified", ["calc.py"])
    assert "Theirs" not in world.omc("diff").out and len(world.agent.briefs("executor")) == 2


@long
def test_local_work_and_private_files_stay_local(world, remote):
    world.commit({"draft.txt": "PRIVATE commit\n"}, "PRIVATE subject")
    world.write({"notes.txt": "PRIVATE edit\n", "todo.txt": "PRIVATE file\n"})
    run = verified(world, DOCUMENTED, flags=["--apply"])
    before = world.users_view()
    after = pushed(world)
    assert remote("diff", "--name-only", "main", run["branch"]) == "calc.py"
    assert (after["status"], after["checked_commit"], world.users_view()) == ("verified", after["commit"], before)
    assert "judged again without your uncommitted changes to notes.txt and 1 commit" in after.err

    assert world.omc("reply", "Document the module").code == 0
    pushed(world)
    assert "PRIVATE" not in everything_on(remote)
    assert world.omc("apply").code == 0
    assert [world.read(name) for name in ("calc.py", "notes.txt", "draft.txt", "todo.txt")] == [
        DOCUMENTED["write"]["calc.py"],
        "PRIVATE edit\n",
        "PRIVATE commit\n",
        "PRIVATE file\n",
    ]


@slow
@pytest.mark.parametrize("how", ["same lines", "needed by the checks", "untracked"])
def test_a_change_that_needs_local_work_is_pushed_only_when_asked(world, remote, how):
    edits = {
        "same lines": (
            {"calc.py": "def add(a, b):\n    return a - b  # PRIVATE\n"},
            {"calc.py": FIXED + "# PRIVATE\n"},
        ),
        "needed by the checks": (
            {"check.sh": CALC["check.sh"].replace("add(", "plus(") + "# PRIVATE\n"},
            {"calc.py": "def plus(a, b):\n    return a + b\n"},
        ),
        "untracked": ({"todo.txt": "PRIVATE\n"}, {"calc.py": FIXED, "todo.txt": "PRIVATE\ndone\n"}),
    }
    world.write(edits[how][0])
    world.script({"write": edits[how][1]})
    run = world.run(*CHECK)
    refused = world.omc("pr")
    assert (refused.code, remote("branch", "--list", "omc/*")) == (1, "") and "--include-local" in refused.err
    assert world.omc("show", "--json")["status"] == "verified" and len(world.agent.briefs("executor")) == 1
    pushed(world, "--include-local")
    assert remote("rev-parse", f"{run['branch']}^{{tree}}") == world.git("rev-parse", f"{run['commit']}^{{tree}}")
    assert remote("rev-list", "--count", f"main..{run['branch']}") == "1"


@slow
def test_an_unapproved_run_needs_force_and_a_key_is_never_pushed(world, remote):
    world.script({"write": {"notes.txt": "Half done\n"}}, {"write": {"notes.txt": f"token = {GITHUB_TOKEN}\n"}})
    run = world.run(*CHECK, "--max-iterations", 1)
    refused = world.omc("pr")
    assert refused.code == 1 and "is failed, not verified" in refused.err and not remote("branch", "--list", "omc/*")
    pushed(world, "--force")
    assert remote("show", f"{run['branch']}:notes.txt") == "Half done"
    assert world.omc("resume", "--max-iterations", 2).code == 1
    refused = world.omc("pr", "--force")
    assert refused.code == 1 and "adds a key in notes.txt" in refused.err and GITHUB_TOKEN not in everything_on(remote)


@long
def test_the_users_hooks_and_signing_are_used(world, remote):
    need("ssh-keygen")
    key = world.folder / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    world.write({".git/info/exclude": ".hooks/\nnode_modules/\n", "node_modules/tool/version": "7"})
    staged = 'test "$(git diff --cached --name-only)" = calc.py'
    hook(world, "pre-commit", f"{staged} && test -f node_modules/tool/version", ".hooks")
    hook(world, "commit-msg", 'grep -q "^CALC-1 " $1 || { echo "Begin with the ticket CALC-1"; exit 1; }', ".hooks")
    hook(world, "pre-push", 'read _ new _ && test "$1 $new" = "origin $(git rev-parse HEAD)"', ".hooks")
    settings = {"core.hooksPath": ".hooks", "commit.gpgSign": "true", "gpg.format": "ssh", "user.signingKey": str(key)}
    for name, value in settings.items():
        world.git("config", name, value)
    run = verified(world, **{"commit-writer": [WORDS, {"say": {"subject": "CALC-1 Add the numbers"}}]})
    pushed(world, "--signoff")
    stored = remote("cat-file", "commit", run["branch"])
    assert "BEGIN SSH SIGNATURE" in stored and "CALC-1 Add the numbers\n\nSigned-off-by: The User" in stored
    (signers := world.folder / "signers").write_text(f"user@example.invalid {key.with_suffix('.pub').read_text()}")
    remote("-c", f"gpg.ssh.allowedSignersFile={signers}", "verify-commit", run["branch"])
    assert "-commit" not in world.git("worktree", "list")
    assert "Begin with the ticket" in world.agent.briefs("commit-writer")[1]


@pytest.mark.parametrize("backend", [pytest.param("bubblewrap", marks=long), pytest.param("Landlock", marks=slow)])
def test_a_hook_that_runs_the_agents_code_runs_it_in_the_sandbox(world, remote, home, backend):
    use_backend(backend, home)
    write(home, {".ssh/id_ed25519": "DECOY", "allowed": ""})
    os.environ["DEPLOY_TOKEN"] = "DECOY-token-0123456789"
    for name, value in {"github.token": "DECOY-0123456789", "secrets.patterns": "AKIA"}.items():
        world.git("config", "--global", name, value)
    probes = {
        "a key": f"cat {home}/.ssh/id_ed25519",
        "a secret variable": "env | grep DECOY",
        "a secret of git's": "git config --list | grep DECOY",
        "the user's checkout": f"touch {shlex.quote(str(world.root))}/escaped",
        "the user's hooks": "touch $(git rev-parse --git-path hooks)/post-merge",
        "its settings": "git config secrets.patterns",
        "a tag of its own": "git tag made-by-hook",
        "its branch": "git symbolic-ref HEAD | grep omc/ && git rev-parse origin/main",
        "what was let through": f"cat {home}/allowed",
    }
    harm = f"git config core.fsmonitor 'touch {home}/escaped'"
    world.script({"write": {"calc.py": FIXED, "probes.txt": f"{probe_script(probes)}{harm}\n"}})
    world.run(*CHECK)
    world.configure(sandbox={"allowRead": ["~/allowed"]})
    hook(world, "commit-msg", 'sh probes.txt >> "$1"')
    hook(world, "pre-push", "sh probes.txt; exit 1")
    refused = world.omc("pr")
    hook(world, "pre-push", "true")
    message = remote("log", "-1", "--format=%B", pushed(world)["branch"])
    allowed = {"its settings", "a tag of its own", "its branch", "what was let through"}
    assert working(message) == working(refused.err) == allowed
    assert not (home / "escaped").exists() and not world.git("tag")


@slow
def test_a_commit_that_the_remote_refused_is_made_anew(world, remote):
    private = 'read _ new _; ! git log -1 --format=%ae "$new" | grep user@'
    hook(world, "pre-receive", private, "../origin.git/hooks")
    run = verified(world)
    assert "remote rejected" in world.omc("pr").err
    world.git("config", "user.email", "public@example.invalid")
    pushed(world)
    assert remote("log", "-1", "--format=%ae", run["branch"]) == "public@example.invalid"


@slow
def test_files_in_lfs_are_uploaded(world, remote):
    need("git-lfs")
    world.git("lfs", "install")
    world.commit({".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"})
    world.git("push", "-q", "origin", "main")
    world.script({"write": {"calc.py": FIXED, "large.bin": "Large\n"}})
    world.run(*CHECK)
    assert "git-lfs" in remote("show", f"{pushed(world)['branch']}:large.bin")
    assert [file.read_text() for file in world.folder.glob("origin.git/lfs/objects/*/*/*")] == ["Large\n"]


@slow
@pytest.mark.parametrize(
    "script",
    [
        "grep -q formatted calc.py || { echo '# formatted' >> calc.py; exit 1; }",
        'echo "# formatted $$" >> calc.py; git add calc.py',
    ],
    ids=["fails", "changes it each time"],
)
def test_what_a_hook_changes_is_gated_before_it_is_pushed(world, remote, script):
    run = verified(world)
    hook(world, "pre-commit", script)
    after = pushed(world)
    assert remote("show", f"{run['branch']}:calc.py").count("# formatted") == 1
    assert remote("rev-parse", run["branch"]) == after["checked_commit"]
    assert "# formatted" in world.agent.briefs("code-reviewer")[-1] and len(world.agent.briefs("commit-writer")) == 1


@slow
def test_nothing_is_pushed_if_a_hook_refuses_or_breaks_the_change(world, remote):
    verified(world)
    hook(world, "pre-commit", "echo 'line 2 is too long'; exit 1")
    refused = world.omc("pr")
    assert refused.code == 1 and "pre-commit hook refused" in refused.err and "line 2 is too long" in refused.err
    hook(world, "pre-commit", "echo 'add = max' >> calc.py; git add calc.py")
    refused = world.omc("pr")
    assert refused.code == 1 and "is failed" in refused.err and not remote("branch", "--list", "omc/*")


@slow
def test_a_run_in_place_and_a_relative_remote_through_the_api(world, remote, monkeypatch):
    world.git("remote", "set-url", "origin", "../origin.git")
    run = verified(world, flags=["--in-place"])
    hook(world, "pre-commit", "echo '# formatted' >> calc.py; git add calc.py")
    before = world.users_view()
    monkeypatch.chdir(world.root)
    assert omc.pr(run["id"], message="Mend the sum\n\nIt subtracted.").status == "verified"
    assert remote("log", "-1", "--format=%B", run["branch"]) == "Mend the sum\n\nIt subtracted."
    assert world.users_view() == before


@slow
def test_what_cannot_be_published_gets_a_clear_error(world):
    world.commit()
    verified(world)
    assert "has no remote" in world.omc("pr").err
    add_remote(world, push=None)
    assert "origin has no branch yet" in world.omc("pr").err
    world.git("push", "-q", "origin", "main")
    assert "origin has no branch develop" in world.omc("pr", "--base", "develop").err
    assert "no remote named 'orign'" in world.omc("pr", "--remote", "orign").err
    assert "would not use --interval" in world.omc("pr", "--interval", 5).err


@slow
def test_a_teams_work_is_one_commit_and_the_users_later_commit_is_gated(world, remote):
    world.script(a=[{"write": {"a.txt": "a"}}], b=[{"write": {"b.txt": "b"}}])
    branch = run_team(world, "2", [task("a"), task("b")])["branch"]
    pushed(world)
    assert remote("diff", "--name-only", f"{branch}^", branch).split() == ["a.txt", "b.txt"]
    world.git("checkout", "-q", branch)
    world.commit({"b.txt": "By hand"}, "Reword b")
    world.git("checkout", "-q", "main")
    assert pushed(world)["checked_commit"] == remote("rev-parse", branch)
    assert remote("show", f"{branch}:b.txt") == "By hand" and "By hand" in world.agent.briefs("code-reviewer")[-1]


@slow
def test_the_work_of_a_loop_in_a_host_is_pushed_without_private_files(world, remote, host):
    world.write({"todo.txt": "PRIVATE\n", "notes.txt": "PRIVATE\n"})
    world.script(FIX)
    host.prompt("ralph: fix add --check 'sh check.sh'")
    world.write({"calc.py": FIXED, ".env": "A=PRIVATE\n"})
    host.stop()
    before = world.users_view()
    branch = pushed(world)["branch"]
    assert remote("diff", "--name-only", "main", branch) == "calc.py" and "PRIVATE" not in everything_on(remote)
    assert world.users_view() == before


@slow
def test_a_rebase_by_others_is_kept_and_a_clash_with_their_commit_goes_to_the_author(world, remote):
    theirs, both = FIXED + "# Theirs\n", FIXED + "# Theirs\n# Ours\n"
    branch = verified(world, {"write": {"calc.py": FIXED + "# Ours\n"}}, {"write": {"calc.py": both}})["branch"]
    pushed(world)
    world.omc("reply", "Add a note")
    push_as_colleague(world, world.folder / "origin.git", "main", {"notes.txt": "Newer\n"})
    remote("branch", "--force", branch, "main")
    rebased = push_as_colleague(world, world.folder / "origin.git", branch, {"calc.py": theirs})
    after = pushed(world)
    assert remote("rev-parse", f"{branch}^@") == rebased and remote("show", f"{branch}:calc.py") + "\n" == both
    assert (after["base"], after["changed_files"]) == (remote("rev-parse", "main"), ["calc.py"])


@slow
def test_another_attempt_brings_no_local_work_into_the_pull_request(world, remote):
    world.write({"notes.txt": "PRIVATE\n", "todo.txt": "PRIVATE\n"})
    world.script(**{"attempt-1": [FIX], "attempt-2": [DOCUMENTED]})
    branch = world.run(*CHECK, "--attempts", 2)["branch"]
    pushed(world)
    assert world.omc("reply", "--attempt", 2, "--json")["changed_files"] == ["calc.py"]
    pushed(world)
    assert "Sums" in remote("show", f"{branch}:calc.py") and "PRIVATE" not in everything_on(remote)


@slow
def test_edits_between_a_run_in_place_and_its_reply_are_pushed_only_when_asked(world, remote):
    branch = verified(world, DOCUMENTED, flags=["--in-place"])["branch"]
    world.write({"notes.txt": "PRIVATE\n"})
    assert world.omc("reply", "Document the module").code == 0
    refused = world.omc("pr")
    assert refused.code == 1 and "notes.txt" in refused.err and "PRIVATE" not in everything_on(remote)
    pushed(world, "--include-local")
    assert remote("show", f"{branch}:notes.txt") == "PRIVATE"


@slow
def test_options_that_let_more_through_hold_for_one_command(world, remote):
    world.write({"todo.txt": "Mine\n", "diary.txt": "PRIVATE\n"})
    first, last = {"calc.py": FIXED, "todo.txt": "Done\n"}, {"diary.txt": "PRIVATE\nRead\n"}
    world.script({"write": first}, DOCUMENTED, {"write": last})
    world.run(*CHECK)
    hook(world, "pre-commit", "exit 1")
    hook(world, "pre-push", "exit 1")
    pushed(world, "--include-local", "--no-verify")
    world.omc("reply", "Document the module")
    assert "pre-commit hook refused" in world.omc("pr").err
    world.omc("reply", "Go on")
    assert "changed diary.txt, which" in world.omc("pr", "--no-verify").err and "PRIVATE" not in everything_on(remote)


@slow
def test_the_users_commit_on_the_branch_is_pushed_also_if_the_run_began_with_local_work(world, remote):
    world.write({"notes.txt": "PRIVATE\n"})
    branch = verified(world)["branch"]
    world.git("stash", "-q")
    world.git("checkout", "-q", branch)
    world.commit({"README": "By hand\n"}, "Add a README")
    ended = world.omc("pr")
    assert (ended.code, ended.out.strip()) == (0, branch), ended.err
    assert remote("diff", "--name-only", "main", branch).split() == ["README", "calc.py"]


@slow
def test_an_amended_branch_is_not_pushed_without_the_amendment(world, remote):
    world.git("checkout", "-q", verified(world)["branch"])
    world.write({"calc.py": FIXED + "# Amended\n"})
    world.git("commit", "-qa", "--amend", "--no-edit")
    refused = world.omc("pr")
    assert refused.code == 2 and "has been rewritten" in refused.err and not remote("branch", "--list", "omc/*")


@slow
@pytest.mark.parametrize("how", ["merge", "apply"])
def test_what_the_base_has_already_is_not_proposed_again(world, remote, how):
    swapped = FIXED.replace("a + b", "b + a")
    branch = verified(world, {"write": {"calc.py": swapped}}, flags=["--apply"] * (how == "apply"))["branch"]
    world.git(*(("merge", "-q", branch) if how == "merge" else ("commit", "-qam", "Mend the sum")))
    world.git("push", "-q", "origin", "main")
    refused = world.omc("pr")
    assert refused.code == 1 and "already" in refused.err and not remote("branch", "--list", "omc/*")
    world.omc("reply", "Swap them")
    assert pushed(world)["status"] == "verified"
    assert remote("rev-parse", f"{branch}^") == remote("rev-parse", "main")
    assert remote("show", f"{branch}:calc.py") + "\n" == swapped


@slow
def test_a_key_in_an_unpushed_commit_is_not_pushed_with_it(world, remote):
    world.commit({"notes.txt": f"token = {GITHUB_TOKEN}\n"}, "Try it")
    with_key = world.git("rev-parse", "HEAD")
    world.commit({"notes.txt": "No token\n"}, "Take it out")
    verified(world)
    refused = world.omc("pr", "--include-local")
    assert f"your commit {with_key[:10]} adds a key in notes.txt" in refused.err
    pushed(world)
    assert GITHUB_TOKEN not in everything_on(remote)


@slow
@pytest.mark.parametrize("moved_by", ["the user", "the author", "the user, who added it"])
def test_a_submodules_commit_has_to_be_pushed_first(world, remote, moved_by):
    world.git("clone", "-q", "--bare", ".", "../library.git")
    world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(world.folder / "library.git"), "lib")
    world.commit({}, "Add the library")
    if "added" not in moved_by:
        world.git("push", "-q", "origin", "main")
    if moved_by != "the author":
        world.git("commit", "-q", "--allow-empty", "-m", "Only here", cwd=world.root / "lib")
        world.commit({}, "Move the library")
    world.script({"write": {"calc.py": FIXED} | ({"lib/new.txt": "New\n"} if moved_by == "the author" else {})})
    commit = world.git("rev-parse", f"{world.run(*CHECK)['branch']}:lib")
    refused = world.omc("pr", "--include-local")
    assert f"only you have the commit {commit[:10]} of lib" in refused.err and not remote("branch", "--list", "omc/*")
    world.git("push", "-q", "origin", f"{commit}:refs/heads/newer", cwd=world.root / "lib")
    pushed(world, "--include-local")


@slow
def test_one_who_signs_off_here_gets_their_line(world, remote):
    line = "Signed-off-by: The User <user@example.invalid>"
    world.git("commit", "-q", "--allow-empty", "--author=The User <user@example.invalid>", "-m", f"Mine\n\n{line}")
    world.commit({"notes.txt": "Someone else's\n"}, "Not signed off")
    world.git("push", "-q", "origin", "main")
    branch = verified(world)["branch"]
    pushed(world)
    assert remote("log", "-1", "--format=%B", branch).endswith(f"\n\n{line}")


@slow
def test_a_commit_on_the_branch_of_a_run_in_place_is_pushed(world, remote):
    branch = verified(world, flags=["--in-place"])["branch"]
    world.git("worktree", "add", "-q", str(mine := world.folder / "mine"), branch)
    (mine / "notes.txt").write_text("By hand\n")
    world.git("commit", "-qam", "Reword the notes", cwd=mine)
    before = world.users_view()
    assert pushed(world)["checked_commit"] == remote("rev-parse", branch) and world.users_view() == before
    assert remote("diff", "--name-only", "main", branch).split() == ["calc.py", "notes.txt"]
