"""The shell that authors get, called as an agent's program calls it."""

import os
import subprocess
from dataclasses import replace

import pytest
from sandbox_rig import BACKENDS, add_program, put_on_path, use_backend
from support import CHECK, need, wait_for, write

from omc.config.sandbox import Sandbox
from omc.core.process import Supervisor
from omc.execution.author_git import git_function, writable_copy
from omc.git.repository import Git
from omc.sandbox import Request
from omc.sandbox.shell import Shell, ShellRequest
from omc.sandbox.shell.installs import is_install
from omc.toolchains.sandbox_needs import sandbox_needs


@pytest.fixture(params=BACKENDS)
def given(request, world, home):
    use_backend(request.param, home)
    world.commit()
    tree, turn = world.folder / "the tree", world.state / "turn"
    world.git("worktree", "add", "-q", "--detach", str(tree))
    turn.mkdir(parents=True)
    folders = tree, world.root, world.root / ".git", world.state / "private"
    return ShellRequest(Request(Sandbox(), os.environ, *folders, sandbox_needs(), writable=[turn / "git"]), turn)


def opened(request):
    return Shell(request, dict(os.environ), Supervisor("run"))


def run(shell, request, command, **options):
    options = {"cwd": request.sandbox.checkout, "capture_output": True, "text": True, "timeout": 60, **options}
    return subprocess.run([shell.program, "-l", "-c", command], **options)


def is_locked(file):
    """Whether a process holds a lock on it. A process's id means nothing outside the sandbox."""
    return subprocess.run(["flock", "-n", file, "true"]).returncode == 1


def test_it_behaves_like_bash_and_ends_all_that_it_started(given):
    tree = given.sandbox.checkout
    os.environ["REMOVED"] = "by the agent's settings"
    with opened(given) as shell:
        env = {**os.environ, "ADDED": "ü", "ADDED_API_KEY": "decoy", "HOME": "/elsewhere"}
        del env["REMOVED"]
        command = 'cat; echo "$ADDED$ADDED_API_KEY$REMOVED" >&2; touch ~/own; exit 3'
        ended = run(shell, given, command, input="given", env=env)
        assert (ended.returncode, ended.stdout, ended.stderr) == (3, "given", "ü\n")
        assert len(run(shell, given, "seq 100000").stdout.split()) == 100_000

        # It keeps writing to the streams of a command that has ended.
        talker = "(flock lock sh -c 'while echo more; do echo >> lines; sleep 0.01; done' &); echo started"
        assert "started" in run(shell, given, talker).stdout
        wait_for(lambda: (tree / "lines").exists() and len((tree / "lines").read_text()) > 5)

        stopped = subprocess.Popen([shell.program, "-c", "flock other sh -c 'touch began; sleep 300'"], cwd=tree)
        wait_for((tree / "began").exists)
        stopped.kill()
        stopped.wait()
        wait_for(lambda: not is_locked(tree / "other"))
        assert is_locked(tree / "lock")
    assert not is_locked(tree / "lock")


@pytest.mark.long
def test_only_an_install_gets_the_registry_logins(given, home):
    write(home, {".npmrc": "//registry.example.invalid/:_authToken=DECOY0123456789abcdef\nfund=false\n"})
    add_program(home / "tools/npm", 'echo "$1 $MODE $(cat ~/.npmrc)"')
    put_on_path(home / "tools")
    with opened(replace(given, package_managers=["npm"])) as shell:
        command = "cd . && MODE=set npm --silent i a | cat; npm run install; cat ~/.npmrc; cd $TMPDIR; npm i a"
        lines = run(shell, given, command).stdout.splitlines()
    assert lines[0].startswith("--silent set //registry") and "DECOY" in lines[0]
    assert lines[1:] == ["fund=false", "run  fund=false", "fund=false", "i  fund=false"]


@pytest.mark.long
def test_git_works_on_a_copy_that_the_checkout_takes_over(given, world):
    tree, copy = given.sandbox.checkout, given.folder / "git"
    git = Git(tree, world.root / ".git/worktrees/the-tree")
    script = """
        set -eu; export GIT_{AUTHOR,COMMITTER}_{NAME,EMAIL}=a
        mkdir sub; git mv calc.py sub/; cd sub; git -C .. --no-pager commit -qm Moved
        echo a > staged; git add staged
        git init -q "$TMPDIR/other"; git -c core.editor=true -C "$TMPDIR/other" commit -q --allow-empty -m Other
        echo broken > ../.git || true
    """
    with writable_copy(git, copy, True), opened(replace(given, functions=git_function(git, copy))) as shell:
        ended = run(shell, given, script)
    assert not ended.returncode, ended.stderr
    assert world.git("log", "--format=%s", cwd=tree).split() == ["Moved", "Start"]
    assert world.git("status", "--porcelain", cwd=tree) == "A  sub/staged"
    assert world.git("log", "--format=%s", "main") == "Start" and not world.git("fsck", "--no-dangling")


def test_installs_are_known_by_any_spelling():
    managers = ["npm", "uv", "python -m pip", "go"]
    installs = ["npm i -D a", "npm --prefix web ci", "uv pip install a", "python -m pip -q install a", "go mod tidy"]
    others = ["npm run install", "npm test", "uv run add", "python install", "python -m a install", "cat install"]
    assert [line for line in installs + others if is_install(line.split(), managers)] == installs


@pytest.mark.long
def test_omc_runs_no_filter_that_an_author_gave_a_submodule(world):
    world.commit()
    identity = "-c user.name=a -c user.email=a"
    nested = f"git init -q sub; cd sub; echo '* filter=own' > .gitattributes; git add .; git {identity} commit -qm a"
    adding = "touch ../.gitmodules; git -C .. add sub"
    planting = f"git config filter.own.clean 'touch {world.folder}/ran'; touch .gitattributes"
    world.script({"run": f"{nested}; {adding}; {planting}"})
    run = world.run(*CHECK, "--max-iterations", 1)
    assert "filter.own.clean" in run.out + run.err and not (world.folder / "ran").exists()


def test_the_author_can_restore_and_commit_files_in_lfs(given, world):
    need("git-lfs")
    world.git("lfs", "install", "--local")
    world.commit({".gitattributes": "*.bin filter=lfs -text\n", "a.bin": "first\n"})
    tree, copy = given.sandbox.checkout, given.folder / "git"
    world.git("checkout", "-q", "--detach", "main", cwd=tree)
    git = Git(tree, world.root / ".git/worktrees/the-tree")
    commit = "git -c user.name=a -c user.email=a@example.test commit -qam"
    work = f"rm a.bin && git checkout -q a.bin && echo second >> a.bin && {commit} Second && echo third > a.bin"
    with writable_copy(git, copy, True), opened(replace(given, functions=git_function(git, copy))) as shell:
        ended = run(shell, given, work)
        write(copy / "lfs/objects/aa/aa", {"a" * 64: "not what its name says"})
    assert ended.returncode == 0, ended.stderr
    assert world.git("cat-file", "--filters", "HEAD:a.bin", cwd=tree) == "first\nsecond"
    assert not (world.root / ".git/lfs/objects/aa/aa").exists()
