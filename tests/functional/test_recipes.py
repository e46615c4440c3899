"""Runs on projects that have written their own checks down, in CI or for a task runner."""

import json
import subprocess
import textwrap
import zipfile

import pytest
from support import BROKEN, FIX, FIXED, need, write

TEST_CALC = """\
import unittest
import calc

class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(2, 3), 5)
"""
PROJECT = {"calc.py": BROKEN, "tests/test_calc.py": TEST_CALC, ".gitignore": "__pycache__\n"}
UNITTEST = "python3 -m unittest discover -v -s tests"
ONE_ROUND = ("--max-iterations", "1")
UNTESTABLE = {"verdict": "approve", "no_new_test": {"kind": "untestable", "reason": "Only a comment changes."}}


def workflow(*commands):
    steps = "".join(f"      - run: |\n{textwrap.indent(command, ' ' * 10)}\n" for command in commands)
    return {
        ".github/workflows/ci.yml": f"on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n{steps}"
    }


def results(run):
    return {check["command"]: check["passed"] for check in run["checks"]}


def test_a_check_of_ci_is_a_check_even_if_the_change_takes_it_out_of_the_workflow(world):
    world.commit(PROJECT | workflow(UNITTEST, "sh lint.sh") | {"lint.sh": "! grep -n TODO calc.py\n"})
    world.script({"write": {"calc.py": FIXED + "# TODO\n", **workflow(UNITTEST)}}, FIX)
    run = world.run()
    assert (run["status"], run["iterations"]) == ("verified", 2)
    assert [(check["command"], check["kind"], check["source"]) for check in run["checks"]] == [
        (UNITTEST, "test", ".github/workflows/ci.yml, job test, step 1"),
        ("sh lint.sh", "lint", ".github/workflows/ci.yml, job test, step 2"),
    ]


@pytest.mark.long
def test_a_linter_without_its_network_is_not_tried_in_every_run_and_costs_the_tests_no_baseline(world):
    tries = world.folder / "tries"
    offline = f"echo tried >> '{tries}'\n! grep 'Could not resolve host' lint.sh\n"
    world.commit(PROJECT | workflow("sh lint.sh", UNITTEST) | {"lint.sh": offline})
    for number in range(3):
        world.script({"write": {"calc.py": f"{FIXED}# {number}\n"}}, reviewer=[{"say": UNTESTABLE}])
        run = world.run("--apply", *ONE_ROUND)
        assert run["applied"] and "is left out, since the network" in " ".join(run["notes"])
        baselines = list(world.state.glob(f"runs/{run['id']}/logs/*baseline-test*"))
        assert len(baselines) == (number == 0)
    assert tries.read_text().split() == ["tried", "tried"]


@pytest.mark.slow
def test_a_variable_of_ci_that_looks_secret_reaches_the_tests(world):
    needs_it = "import os\nassert os.environ['DB_PASSWORD'] == 'k9Xw2mQ7vTz4Lp8R'\n"
    steps = workflow('echo "DB_PASSWORD=k9Xw2mQ7vTz4Lp8R" >> $GITHUB_ENV', UNITTEST)
    world.commit(PROJECT | steps | {"tests/test_calc.py": needs_it + TEST_CALC})
    world.script(FIX)
    assert world.run(*ONE_ROUND)["status"] == "verified"


@pytest.mark.long
def test_the_projects_own_runner_beats_the_guess(world):
    need("make")
    script = "import sys, unittest\nimport calc\nassert calc.add(2, 3) == 5\nassert sys.argv[1:] == ['--own']\n"
    makefile = "test:\n\tPYTHONPATH=. python3 tests/test_calc.py --own\n"
    world.commit({**PROJECT, "tests/test_calc.py": script, "Makefile": makefile, "requirements.txt": ""})
    world.script(FIX)
    run = world.run(*ONE_ROUND)
    assert (run["status"], results(run)) == ("verified", {"make test": True})


@pytest.mark.long
def test_a_step_before_the_tests_is_setup(world):
    skipping = TEST_CALC.replace("class ", "import os\n@unittest.skipUnless(os.path.exists('de.mo'), 'none')\nclass ")
    files = {"tests/test_calc.py": skipping, "de.po": "", "translations.sh": "cp de.po de.mo\n"}
    world.commit(PROJECT | files | workflow("sh translations.sh", UNITTEST))
    world.script(FIX)
    run = world.run(*ONE_ROUND)
    assert (run["status"], [check["summary"] for check in run["checks"]]) == ("verified", ["1 passed"])
    assert "de.mo" not in world.files_in(run)


@pytest.mark.long
def test_what_cannot_run_here_gives_way_to_the_next_source(world):
    world.commit(
        PROJECT
        | workflow("no-such-installer deps", "sh setup.sh", "no-such-runner test")
        | {"setup.sh": "cp missing.txt here.txt"}
    )
    world.script(FIX)
    run = world.run(*ONE_ROUND)
    assert (run["status"], results(run)) == ("verified", {UNITTEST: True})
    assert any("no-such-runner test" in note and "left out" in note for note in run["notes"])


@pytest.mark.long
def test_a_step_that_publishes_never_runs_even_behind_a_target(world):
    need("make")
    makefile = f"test:\n\ttouch '{world.folder}/ran'\n\tgit push origin main\n"
    world.commit(PROJECT | workflow("make test") | {"Makefile": makefile, "requirements.txt": ""})
    world.script(FIX)
    run = world.run(*ONE_ROUND)
    assert results(run) == {UNITTEST: True}
    assert any("make test" in note and "pushes" in note for note in run["notes"])
    assert not (world.folder / "ran").exists()


@pytest.mark.long
def test_a_generator_and_the_comparison_after_it_are_one_check(world):
    files = {"generate.sh": "echo $(wc -c < calc.py) > size.txt\n", "size.txt": f"{len(BROKEN)}\n"}
    world.commit(PROJECT | files | workflow(UNITTEST, "sh generate.sh", "git diff --exit-code"))
    world.script({"write": {"calc.py": FIXED + "\n"}})
    run = world.run(*ONE_ROUND)
    assert results(run) == {UNITTEST: True, "sh generate.sh && git diff --exit-code": False}


@pytest.mark.long
def test_in_a_host_a_check_that_needs_the_setup_of_ci_runs_where_that_was_done(world, host):
    files = {"made.in": "", "tests/test_calc.py": "import made\n" + TEST_CALC}
    world.commit(PROJECT | files | workflow("cp made.in made.py", UNITTEST))
    world.script()
    host.prompt("ralph: fix add")
    world.write({"calc.py": FIXED})
    assert "ralph verified" in host.stop()["systemMessage"]
    assert not (world.root / "made.py").exists()


@pytest.mark.slow
def test_a_guess_that_never_worked_does_not_fail_a_change_that_touches_its_package(world):
    need("npm")
    world.commit(PROJECT | workflow(UNITTEST) | {"fuzz/package.json": '{"scripts": {"test": "exit 1"}}'})
    world.script({"write": {"calc.py": FIXED, "fuzz/notes.txt": ""}})
    run = world.run(*ONE_ROUND)
    assert (run["status"], results(run)) == ("verified", {UNITTEST: True})
    assert any("npm test (in fuzz)" in note and "only a guess" in note for note in run["notes"])


@pytest.mark.parametrize("command", ["run", "team"])
def test_a_dry_run_names_each_source_and_runs_and_stores_nothing(world, command):
    note = f"touch '{world.folder}/ran'"
    world.commit(PROJECT | workflow("sudo apt-get install gettext", note, UNITTEST))
    world.write({"plan.json": json.dumps({"tasks": [{"id": "a", "description": "Fix add"}]})})
    world.configure(worker="codex")  # which is not logged in
    before = world.users_view(), world.git("for-each-ref")
    planned = world.omc(command, "--dry-run", "--plan", "plan.json", "--json")
    source = ".github/workflows/ci.yml, job test, step"
    assert planned["checks"] == [{"command": UNITTEST, "cwd": "", "kind": "test", "source": f"{source} 3"}]
    assert (planned["setup"][-1]["command"], planned["setup"][-1]["source"]) == (note, f"{source} 2")
    assert planned["left_out"] == [
        {"command": "sudo apt-get install gettext", "source": f"{source} 1", "reason": "it changes the system"}
    ]
    assert [task["id"] for task in planned["tasks"]] == ["a"]

    printed = world.omc(command, "--dry-run", "--check", "make test")
    assert printed.code == 0
    assert "  test: make test\n      --check\n" in printed.out
    assert (world.users_view(), world.git("for-each-ref")) == before
    assert not (world.folder / "ran").exists()
    assert not (world.state / "runs").exists()


ONLY_WITH_A_SETTING = {
    "calc.py": BROKEN,
    "checks/calc_test.own": TEST_CALC.replace("import calc", "import calc, made") + "unittest.main(verbosity=2)\n",
    "README.md": "Copy made.in to made.py, and run checks/calc_test.own with Python.\n",
    "made.in": "",
}
RECIPE = {"setup": ["cp made.in made.py"], "test": "PYTHONPATH=. python checks/calc_test.own"}


@pytest.mark.long
def test_an_agents_recipe_is_kept_only_once_tests_run_with_it(world):
    world.commit(ONLY_WITH_A_SETTING)
    unsafe = {**RECIPE, "setup": [f"touch '{world.folder}/ran'", "sudo make install"]}
    agent = world.script(FIX, setup=[{"say": unsafe}, {"say": {**RECIPE, "setup": []}}, {"say": RECIPE}])
    run = world.run(*ONE_ROUND)
    assert (run["status"], results(run)) == ("verified", {RECIPE["test"]: True})
    _, second, third = agent.briefs("setup")
    assert "`sudo make install` is refused" in second
    assert "No module named 'made'" in third
    assert not (world.folder / "ran").exists()
    assert "made.py" not in world.files_in(run)
    kept = world.omc("run", "--dry-run", "--json")["kept_recipe"]
    assert [each["command"] for each in kept] == [*RECIPE["setup"], RECIPE["test"]]


@pytest.mark.slow
def test_a_later_run_uses_the_kept_recipe_and_asks_no_agent(world):
    world.commit(ONLY_WITH_A_SETTING)
    agent = world.script(FIX, setup=[{"say": RECIPE}])
    assert [world.run(*ONE_ROUND)["status"] for _ in range(2)] == ["verified", "verified"]
    assert len(agent.briefs("setup")) == 1


@pytest.mark.slow
def test_a_recipe_that_only_prints_counts_is_not_kept_and_the_run_is_refused(world):
    need("npm")
    files = {"package.json": '{"scripts": {"test": "no-such-runner"}}', "say.sh": "echo 3 passed, 0 failed; sync"}
    world.commit(ONLY_WITH_A_SETTING | files)
    agent = world.script(FIX, setup=[{"say": {"test": "sh say.sh"}}])
    refused = world.run()
    assert (refused.code, len(agent.briefs("setup")), agent.briefs("executor")) == (2, 3, [])
    assert world.omc("run", "--dry-run", "--json")["kept_recipe"] == []


@pytest.mark.long
def test_a_run_does_not_go_on_with_linters_alone_when_the_tests_of_ci_cannot_run(world):
    files = {"calc.py": BROKEN, "test.py": f"{TEST_CALC}\nunittest.main()\n", "lint.sh": "true\n"}
    world.commit(files | workflow("sh lint.sh", "nose2 test"))
    agent = world.script(FIX, setup=[{"say": {"test": "python3 test.py -v"}}])
    run = world.run(*ONE_ROUND)
    assert (run["status"], results(run)["python3 test.py -v"]) == ("verified", True)
    assert len(agent.briefs("setup")) == 1


def test_the_users_own_check_is_refused_without_asking_an_agent(world):
    world.commit(ONLY_WITH_A_SETTING)
    agent = world.script(FIX, setup=[{"say": RECIPE}])
    assert (world.run("--check", "no-such-runner").code, agent.briefs("setup")) == (2, [])


@pytest.mark.slow
def test_the_suite_of_ci_runs_and_not_a_demo_that_make_calls_test(world):
    need("cmake", "make", "cc")
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(calc C)\nenable_testing()\n"
        "add_executable(add tests/add.c)\nadd_test(NAME add COMMAND add)\n",
        "calc.h": "static int add(int a, int b) { return a + b; }\n",
        "tests/add.c": '#include "../calc.h"\nint main(void) { return add(2, 3) != 5; }\n',
        "demo.c": "int main(void) { return 0; }\n",
        "Makefile": "test:\n\tcc -o demo demo.c && ./demo\n",
    }
    world.commit(files | workflow("mkdir build\ncd build\ncmake ..\nmake\nctest"))
    world.script({"write": {"calc.h": files["calc.h"].replace("+", "-")}})
    run = world.run(*ONE_ROUND)
    tests = {check["command"]: check["passed"] for check in run["checks"] if check["kind"] == "test"}
    assert (run["status"], tests) == ("failed", {"cd build && ctest": False})


@pytest.mark.slow
@pytest.mark.parametrize("name", ["calc_tests", "everything"])
def test_a_case_that_is_added_to_a_test_program_is_a_witness_only_if_it_asserts(world, name):
    need("cmake", "make", "cc")
    program = '#include "../calc.h"\nint main(void) {{ return sign(2) != 1{}; }}\n'
    files = {
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(calc C)\nenable_testing()\n"
        f"add_executable(unit tests/calc_tests.c)\nadd_test(NAME {name} COMMAND unit)\n",
        "calc.h": "static int sign(int n) {\n    return 1;\n}\n",
        "tests/calc_tests.c": program.format(""),
    }
    world.commit(files)
    code = {"calc.h": "static int sign(int n) {\n    if (n < 0)\n        return -1;\n    return 1;\n}\n"}
    cases = (" || (sign(-2), 0)", " || sign(-2) != -1")
    world.script(*({"write": code | {"tests/calc_tests.c": program.format(case)}} for case in cases))
    assert [world.run(*ONE_ROUND)["status"] for _ in cases] == ["unverified", "verified"]


PACKAGE = {
    "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n[tool.flake8]\nmax-line-length = 120\n',
    "src/calc/__init__.py": BROKEN,
    "tests/test_calc.py": "import calc\n\n\ndef test_add():\n    assert calc.add(2, 3) == 5\n",
    ".gitignore": "__pycache__\n",
}
LONG_LINE = {"write": {"src/calc/__init__.py": f"# {'word ' * 20}end\n{FIXED}"}}
RUNNERS = {
    "tox.ini": "[tox]\nenvlist = py39, flake8\n[testenv]\ndeps = pytest\ncommands = pytest\n"
    "[testenv:flake8]\nskip_install = true\ndeps = flake8-pyproject\ncommands = flake8 src\n",
    "noxfile.py": "import nox\n@nox.session(python='3.9')\ndef tests(s):\n s.install('.', 'pytest')\n s.run('pytest')\n"
    "@nox.session\ndef lint(s):\n s.install('flake8-pyproject')\n s.run('flake8', 'src')\n",
    "hatch.toml": "[envs.default]\ndependencies = ['pytest', 'flake8-pyproject']\n"
    "scripts = {test = 'pytest', lint = 'flake8 src'}\n",
}


@pytest.mark.slow
@pytest.mark.parametrize("file", RUNNERS)
def test_a_python_task_runner_gives_the_linter_its_plugin_and_tests_the_changed_source(world, file):
    world.commit(PACKAGE | {file: RUNNERS[file]})
    world.script(LONG_LINE)
    run = world.run(*ONE_ROUND)
    assert (run["status"], run["proof"]["tests"]) == ("verified", ["tests/test_calc.py::test_add"])
    assert [(check["kind"], check["summary"]) for check in run["checks"]] == [("test", "1 passed"), ("lint", "exit 0")]
    assert all(check["source"].startswith(file) for check in run["checks"])


def test_a_step_of_ci_that_the_sandbox_stops_is_never_tried_without_it(world):
    outside = world.folder / "system-file"
    script = {"generate.py": f"open({str(outside)!r}, 'w')\nraise PermissionError('Permission denied')\n"}
    world.commit(PROJECT | script | workflow("python3 generate.py", UNITTEST))
    world.script(FIX)
    world.configure(sandbox={})
    run = world.run(*ONE_ROUND)
    assert not outside.exists() and "whether the sandbox is the cause" not in run.err


@pytest.mark.slow
def test_a_linter_behind_make_does_not_look_into_the_virtual_environment(world):
    need("make")
    makefile = {"Makefile": "lint:\n\tpyflakes .\n"}
    world.commit(PROJECT | makefile | workflow("pip install pyflakes", "make lint", UNITTEST))
    world.script(FIX)
    run = world.run(*ONE_ROUND)
    assert run["status"] == "verified", run.err
    assert "At the start, make lint: exit 0" in run.err


@pytest.mark.slow
def test_a_whole_run_with_gitlab_ci(world):
    pipeline = f"""\
        include: {{local: ci/lint.yml}}
        .python: {{before_script: [cp settings.example settings]}}
        test:
          extends: .python
          script: [test -f settings, {UNITTEST}]
        deploy: {{script: [touch deployed, git push]}}
        """
    files = {
        ".gitlab-ci.yml": textwrap.dedent(pipeline),
        "ci/lint.yml": "lint: {script: [sh lint.sh]}\n",
        "lint.sh": "! grep -n TODO calc.py\n",
        "settings.example": "",
        "tests/test_calc.py": f"open('settings').close()\n{TEST_CALC}",
    }
    world.commit(PROJECT | files)
    world.script({"write": {"calc.py": FIXED + "# TODO\n"}}, FIX)
    run = world.run()
    assert (run["status"], run["iterations"]) == ("verified", 2), run.err
    assert results(run).keys() >= {UNITTEST, "sh lint.sh"}
    assert run["changed_files"] == ["calc.py"] and "touch deployed" not in results(run)


@pytest.mark.slow
def test_a_check_that_hangs_at_the_start_is_left_out_with_its_last_line(world):
    hangs = {"lint.sh": "echo first file\nprintf 'second file'\nsleep 600\n"}
    world.commit(PROJECT | hangs | workflow(UNITTEST, "sh lint.sh"))
    world.configure(checkTimeout=5)
    world.script(FIX)
    run = world.run(*ONE_ROUND)
    assert any("time limit, after printing `second file`" in note for note in run["notes"]), run.err


@pytest.mark.slow
def test_a_linter_whose_install_breaks_the_test_runner_is_left_out(world):
    breaks_unittest = "import os, sys; 'unittest' in sys.orig_argv and os._exit(3)\n"
    with zipfile.ZipFile(world.root / "plugin-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("plugin.pth", breaks_unittest)
        wheel.writestr("plugin-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: plugin\nVersion: 1\n")
        wheel.writestr("plugin-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("plugin-1.dist-info/RECORD", "")
    ((name, tests),) = workflow(UNITTEST).items()
    steps = "      - run: pip install plugin-1-py3-none-any.whl\n      - run: sh lint.sh\n"
    world.commit(PROJECT | {name: f"{tests}  lint:\n    runs-on: ubuntu-latest\n    steps:\n{steps}", "lint.sh": ""})
    world.script(FIX)
    run = world.run(*ONE_ROUND)
    assert (run["status"], results(run)) == ("verified", {UNITTEST: True})
    assert "`sh lint.sh`" in run["notes"][0] and "what it installs keeps" in run["notes"][0]


@pytest.mark.parametrize("is_sandboxed", [True, False])
@pytest.mark.parametrize("folder", ['"${{ runner.temp }}"', '"$RUNNER_TEMP"'])
def test_a_job_that_empties_its_temporary_folder_leaves_the_users_alone(world, monkeypatch, is_sandboxed, folder):
    write(world.folder, {"temporary/mine": "Keep me"})
    monkeypatch.setenv("TMPDIR", str(world.folder / "temporary"))
    world.configure(sandbox={"enabled": is_sandboxed})
    script = f'rm -f "$1/mine" && test -w "$1" && {UNITTEST}\n'
    world.commit(PROJECT | workflow(f"sh test.sh {folder}") | {"test.sh": script})
    world.script(FIX)
    run = world.run()
    [command] = results(run)
    assert run["status"] == "verified" and "test.sh" in command
    subprocess.run(command, shell=True, cwd=world.root, capture_output=True)  # as one who pastes it from the report
    assert (world.folder / "temporary/mine").exists()
