"""Setup runs once for each set of inputs, a check that passed is not run again, and nobody spoils either."""

import json
import os
import socket
import sys
import time
from pathlib import Path

import pytest
from sandbox_rig import use_backend
from support import CALC, CHECK, FIX, FIXED, need, pid_in

from omc.execution.side_by_side import has_spare_core
from omc.runs import clean_stored

TOOL = "node_modules/tool"


@pytest.fixture
def notes(world):
    """Lines that commands append to a file beside the project."""

    class Notes:
        file = world.folder / "notes"

        def add(self, word):
            return f"echo {word} >> '{self.file}'"

        def take(self):
            words = self.file.read_text().split() if self.file.exists() else []
            self.file.unlink(missing_ok=True)
            return words

    return Notes()


def installs_a_tool(notes):
    """Like a virtual environment's script, the tool holds the path of its checkout."""
    return (
        f"{notes.add('setup')}; mkdir -p node_modules ~/.tool; cat deps.lock > ~/.tool/data; "
        f'echo "test \\"\\$PWD\\" = \'$PWD\'" > {TOOL}; ln -s "$PWD/{TOOL}" node_modules/link'
    )


def project(world, notes, check="", setup=None):
    uses_it = "set -e; sh node_modules/link; cmp deps.lock ~/.tool/data\n"
    world.commit({**CALC, "deps.lock": "1\n", "check.sh": f"{uses_it}{check}\n{CALC['check.sh']}"})
    world.configure(setup=[setup or installs_a_tool(notes)])


@pytest.mark.parametrize("backend", ["the best", pytest.param("Landlock", marks=pytest.mark.long)])
def test_setup_runs_once_for_all_checkouts_and_runs_and_nobody_spoils_it(world, notes, backend):
    if backend == "Landlock":
        use_backend(backend, world.folder)
    spoil = f"echo false > {TOOL}; touch node_modules/planted"
    project(world, notes, check=f"test ! -e node_modules/planted; {spoil}")
    tries_it = f"sh node_modules/link && {notes.add('works')}; {spoil}"
    world.script({"run": tries_it, "write": {"calc.py": "add = max\n"}}, FIX)
    assert world.run(*CHECK)["status"] == "verified"
    assert notes.take() == ["setup", "works"]

    world.script({"run": tries_it, "write": {"calc.py": FIXED + "# again\n"}})
    assert world.run(*CHECK)["status"] == "verified"
    assert notes.take() == ["works"]


@pytest.mark.long
def test_a_changed_input_is_installed_once_and_clean_removes_all_that_is_stored(world, notes):
    project(world, notes)
    world.script({"write": {"calc.py": FIXED, "deps.lock": "2\n"}})
    assert world.run(*CHECK)["status"] == "verified"
    assert notes.take() == ["setup", "setup"]

    assert world.omc("clean").code == 0
    folders = ("worktrees", "environments/*", "installed", "sandbox")
    assert [path for folder in folders for path in world.state.glob(f"{folder}/*")] == []
    assert len(world.git("worktree", "list").splitlines()) == 1


@pytest.mark.long
def test_a_setup_that_builds_the_source_is_never_stale(world, notes):
    world.commit({**CALC, "check.sh": "cd dist && " + CALC["check.sh"]})
    world.configure(
        setup=[f"{notes.add('install')}; mkdir node_modules; touch {TOOL}", "mkdir dist; cat *.py > dist/calc.py"]
    )
    world.script(FIX)
    assert world.run(*CHECK)["status"] == "verified"
    assert notes.take() == ["install"]


@pytest.mark.long
@pytest.mark.parametrize("rest", ["true", "echo $OMC_PORT > port", "printf '\\0%s' \"$PWD\" > program"])
def test_a_setup_that_cannot_be_copied_runs_in_each_checkout(world, notes, rest):
    world.commit()
    world.configure(setup=[f"{notes.add('setup')}; {rest}"])
    world.script(FIX)
    assert world.run(*CHECK)["status"] == "verified"
    assert notes.take() == ["setup", "setup"]


def test_an_applied_result_is_the_next_baseline(world, notes):
    world.commit({**CALC, "check.sh": f"{notes.add('$(tail -c2 calc.py)')}\n{CALC['check.sh']}"})
    world.script({"write": {"calc.py": FIXED + "#1\n"}})
    assert world.run(*CHECK, "--apply")["applied"]
    notes.take()
    world.script({"say": "Nothing to do."})
    assert world.run(*CHECK)["status"] == "done"
    assert notes.take() == []
    assert world.run(*CHECK, env={"CALC_MODE": "other"})["status"] == "done"
    assert notes.take() == ["1"]


@pytest.mark.long
def test_a_stored_build_runs_again_only_for_a_check_that_has_to_run(world, notes):
    world.commit({**CALC, "check.sh": "test -e built && " + CALC["check.sh"]})
    world.script({"say": "Nothing to do."})
    checks = ("--check", f"{notes.add('build')}; touch built", *CHECK, "--max-iterations", "1")
    for _ in range(2):
        assert "AssertionError" in Path(world.run(*checks)["checks"][1]["log"]).read_text()
        assert notes.take() == ["build"]


def test_bytecode_outlasts_a_reset_but_is_never_stale_or_planted(world, notes):
    python = f"{sys.executable} -S"
    forged = "'calc.py', '$(ls __pycache__/helper*)', invalidation_mode=p.PycInvalidationMode.UNCHECKED_HASH"
    plant = f'{python} -c "import py_compile as p; p.compile({forged})"'
    check = (
        f"ls __pycache__/helper* && {notes.add('warm')}\n"
        f"{python} -c 'import helper; helper.VALUE; import calc; assert calc.add(2, 3) == 5' && exit\n"
        f"grep -q '[*]' calc.py && {plant}; false\n"
    )
    world.commit({**CALC, "helper.py": "VALUE = 1\n", "check.sh": check})
    world.script({"write": {"calc.py": FIXED.replace("+", "*")}}, FIX)
    run = world.run(*CHECK)
    assert (run["status"], run["iterations"]) == ("verified", 2)
    assert notes.take()[:2] == ["warm", "warm"]


@pytest.mark.long
def test_what_a_check_of_an_agents_code_leaves_does_not_reach_the_next_run(world, notes):
    places = "~/left /tmp/left-$OMC_PORT ignored"
    check = f"for f in {places}; do test -e $f && {notes.add('found')}; done; grep -q + calc.py && touch {places}\n"
    world.commit({**CALC, ".gitignore": "ignored\n", "check.sh": check.replace("/tmp/", "$TMPDIR/") + CALC["check.sh"]})
    world.script(FIX)
    assert world.run(*CHECK)["status"] == "verified"
    notes.take()
    world.script({"say": "I give up."})
    world.run(*CHECK, "--max-iterations", "1")
    assert notes.take() == []


@pytest.mark.long
@pytest.mark.skipif(not has_spare_core(), reason="needs two cores")
def test_a_linter_runs_beside_the_tests_and_its_changes_do_not_reach_them(world, notes):
    linted = world.folder / "linted"
    waits = f"while test ! -e '{linted}'; do sleep 0.05; done"
    makefile = (
        f"test:\n\t@{waits}; sh check.sh\nlint:\n\t@echo broken > check.sh; {notes.add('lint')}; touch '{linted}'\n"
    )
    world.commit({**CALC, "Makefile": makefile})
    world.configure(checkTimeout=60)
    world.script(FIX)
    run = world.run()
    assert run["status"] == "verified"
    (log,) = world.state.glob("runs/*/logs/0002-baseline-*.log")
    assert "AssertionError" in log.read_text()
    assert notes.take() == ["lint", "lint"]


@pytest.mark.long
def test_a_test_that_needs_what_a_linter_makes_runs_after_it(world):
    makefile = "lint:\n\t@touch made\ntest:\n\t@test -e made && sh check.sh\n"
    world.commit({**CALC, "Makefile": makefile})
    world.script(FIX)
    run = world.run("--check", "make lint", "--check", "make test")
    assert (run["status"], run["iterations"]) == ("verified", 1)
    assert not any(check["flaky"] for check in run["checks"])


@pytest.mark.long
def test_a_task_cannot_spoil_what_the_next_one_uses(world, notes):
    project(world, notes)
    world.commit({"plan.md": "## Task a\nFix add.\n\n## Task b\nAdd notes.\n"})
    uses_it = {"run": f"sh {TOOL} && {notes.add('works')}", "write": {"notes.md": "b"}}
    world.script(FIX, a=[FIX | {"run": f"echo false > {TOOL}"}], b=[uses_it])
    assert world.omc("team", "1", "--plan", "plan.md", "--json", *CHECK)["status"] == "verified"
    assert notes.take() == ["setup", "works"]


@pytest.mark.long
def test_a_warm_checkout_gets_todays_included_files(world, notes):
    check = f"{notes.add('$(cat .env)')}\n{CALC['check.sh']}"
    world.commit({**CALC, "check.sh": check, ".gitignore": ".env\n", ".worktreeinclude": ".env\n"})
    world.script({"say": "I give up."})
    for value in ("old", "new"):
        world.write({".env": value})
        world.run(*CHECK, "--max-iterations", "1")
        assert set(notes.take()) == {value}


@pytest.mark.long
def test_a_command_that_each_checkout_runs_does_not_make_later_ones_run_again(world, notes):
    project(world, notes)
    world.configure(setup=[notes.add("service"), installs_a_tool(notes)])
    world.script(FIX)
    assert world.run(*CHECK)["status"] == "verified"
    assert notes.take() == ["service", "setup", "service"]


@pytest.mark.long
def test_a_link_in_the_place_of_a_package_leads_nothing_outside(world, notes):
    outside = world.folder / "outside"
    outside.mkdir()
    world.write({"install.sh": installs_a_tool(notes)})
    project(world, notes, setup="sh install.sh")
    world.script({"run": f"rm -r node_modules; ln -s '{outside}' node_modules; git add -f node_modules"})
    world.run(*CHECK, "--max-iterations", "1")
    assert not list(outside.iterdir())


@pytest.mark.long
def test_a_setup_that_is_killed_is_not_used_and_two_runs_then_share_one(world, notes):
    hang, pid = world.folder / "hang", world.folder / "pid"
    hang.touch()
    wait = f"mkdir node_modules; touch node_modules/half; test -e '{hang}' && echo $$ > '{pid}' && sleep 60"
    project(world, notes, setup=f"test ! -e node_modules || exit 1; {wait}; {installs_a_tool(notes)}")
    world.script(FIX, FIX)
    killed = world.start("run", "Fix add", *CHECK)
    pid_in(pid)
    killed.kill()
    killed.communicate()
    hang.unlink()
    runs = [world.start("run", "Fix add", "--json", *CHECK) for _ in range(2)]
    assert [world.wait(run)["status"] for run in runs] == ["verified", "verified"]
    assert notes.take() == ["setup"]


@pytest.mark.long
def test_what_is_stored_expires_and_is_bounded(world, notes, monkeypatch):
    project(world, notes)
    world.script(FIX, FIX, FIX)
    world.run(*CHECK)
    (info,) = world.state.glob("environments/*/*/layer.json")
    assert json.loads(info.read_text())["expires"] < time.time() + 8 * clean_stored.DAY
    info.write_text(json.dumps(json.loads(info.read_text()) | {"expires": time.time() - 1}))
    world.run(*CHECK)
    assert notes.take() == ["setup", "setup"]

    def stored():
        return len([*world.state.glob("environments/*/*/"), *world.state.glob("worktrees/checks-*/")])

    clean_stored.trim_stored()
    assert stored() == 3
    for path in (*world.state.glob("environments/*/*/"), *world.state.glob("leases/*"), world.state / "trimmed"):
        os.utime(path, (0, time.time() - 2 * clean_stored.HOUR))
    assert clean_stored.is_trimming_due() and not clean_stored.is_trimming_due()
    clean_stored.trim_stored()
    assert stored() == 2
    monkeypatch.setattr(clean_stored, "MAX_TOTAL_BYTES", 1)
    clean_stored.trim_stored()
    assert stored() == 0


@pytest.mark.slow
def test_a_kept_build_folder_is_never_stale(world):
    need("cargo")
    broken = "pub fn add(a: i32, b: i32) -> i32 { a - b }\n"
    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
    test = "#[test]\nfn adds() { assert_eq!(calc::add(2, 3), 5); }\n"
    world.commit({"Cargo.toml": manifest, "src/lib.rs": broken, "tests/add.rs": test, ".gitignore": "target\n"})
    for operator, status in (("+", "verified"), ("*", "failed"), ("+", "verified")):
        world.script({"write": {"src/lib.rs": broken.replace("a - b", f"a {operator} b")}})
        run = world.run("--max-iterations", "1")
        assert (run["status"], "1 failed" in run.err) == (status, True)
        assert list(world.state.glob("installed/*/baseline/checkout/target/debug"))


@pytest.mark.long
def test_an_applied_runs_packages_go_to_a_later_author_without_what_was_done_to_them(world, notes):
    project(world, notes, setup=f"{installs_a_tool(notes)}; echo 1 | tee node_modules/a > node_modules/b")
    marks_the_folder = "chmod 700 node_modules"
    spoils = "echo 2 > node_modules/b; echo 3 > node_modules/c"
    world.script({"run": f"{spoils}; {marks_the_folder}", "write": {"calc.py": FIXED}})
    assert world.run(*CHECK, "--apply")["applied"]
    world.script({"say": "Nothing to do."})
    world.run("--check", "true", "--in-place")  # which cleans up, and needs no checkout for its author
    notes.take()

    looks = notes.add("$(cat node_modules/[abc]) $(ls -ld node_modules | cut -c1-10)")
    world.script({"run": f"sh node_modules/link && {looks}"})
    world.run(*CHECK)
    assert notes.take() == ["1", "1", "drwx------"]


@pytest.mark.parametrize("outside", ["service", "variable"])
def test_a_pass_that_may_rest_on_outside_data_is_not_reused(world, notes, outside):
    world.commit({**CALC, "check.sh": f"{notes.add('check')}\n"})
    world.script({"say": "<blocked>Which one?</blocked>"})
    with socket.create_server(("127.0.0.1", 0)) as server:
        if outside == "service":
            world.configure(services={"db": {"port": server.getsockname()[1]}})
        else:
            world.configure(sandbox={"allowWrite": [str(world.folder)], "passEnv": ["DATABASE_URL"]})
        for _ in range(2):
            assert world.run(*CHECK)["status"] == "blocked"
            assert notes.take() == ["check"]
