import json
import os
import shutil
import subprocess
import sysconfig
import time
import venv
import zipfile
from pathlib import Path

import pytest
from support import need, write

from omc.toolchains import detect, environment, is_known_runner, kind_of, runner_of

PYTEST_FILE = "from calc import VALUE\n\ndef test_value():\n    assert VALUE == 'new'\n"
UNITTEST_FILE = (
    "import unittest, calc\n\nclass Calc(unittest.TestCase):\n    def test_value(self):\n        calc.VALUE\n"
)
NODE_TEST_FILE = "require('node:test')('test_value', () => {})\n"
PROJECT = '[project]\nname = "calc"\nversion = "1"\nrequires-python = ">=3.11"\n'


class Files:
    def __init__(self, texts):
        self.texts, self.files, self.reads = texts, frozenset(texts), 0

    def read(self, path):
        self.reads += 1
        return self.texts.get(path, "")


def checks(files, start="", touched=()):
    return [check.label for package in detect(Files(files), start, touched) for check in package.checks]


def setups(files, start="", touched=()):
    return [setup for package in detect(Files(files), start, touched) for setup in package.setup]


def manifest(scripts=None, **fields):
    return json.dumps({"name": "calc", "version": "1.0.0", "scripts": scripts or {"test": "node --test"}, **fields})


def listing(folder):
    return {p: p.lstat().st_mtime_ns for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts}


class Project:
    """A workspace, and a checkout of it in which `'old'` has become `'new'`."""

    def __init__(self, folder, files, online=False):
        self.workspace, self.checkout = folder / "my work", folder / "check out"
        write(self.workspace, files)
        self.files = {name: text.replace("'old'", "'new'") for name, text in files.items()}
        write(self.checkout, self.files)
        self.env = dict(os.environ) if online else {"PATH": os.defpath, "HOME": str(folder), "PIP_NO_INDEX": "1"}

    def users_venv(self, files=None):
        """It has the packages of the interpreter that runs these tests, and the given files."""
        venv.create(self.workspace / ".venv", symlinks=True)
        site = next(self.workspace.glob(".venv/lib/*/site-packages"))
        write(site, {"tools.pth": sysconfig.get_path("purelib"), **(files or {})})
        return site

    def lock(self, command, name):
        subprocess.run(command, shell=True, cwd=self.workspace, env=self.env, check=True)
        self.files[name] = Path(shutil.copy(self.workspace / name, self.checkout)).read_text()

    @property
    def packages(self):
        return detect(Files(self.files), "", self.files)

    def run(self, command, cwd="", status=0):
        env = environment(self.packages, cwd, self.checkout, self.workspace, self.env)
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(command, shell=True, cwd=self.checkout / cwd, env=env, text=True, timeout=300, **pipes)
        assert done.returncode == status, done.stdout
        return done.stdout

    def set_up(self, status=0):
        return "".join(self.run(s.command, s.cwd, status) for package in self.packages for s in package.setup)

    def check(self):
        return "".join(self.run(check.command, check.cwd) for package in self.packages for check in package.checks)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"README.md": ""}, []),
        ({"pyproject.toml": PROJECT}, []),
        ({"test_a.py": PYTEST_FILE}, ["pytest"]),
        ({"test_a.py": UNITTEST_FILE}, ["python -m unittest discover -v"]),
        ({"a_test.py": UNITTEST_FILE}, ["pytest"]),
        ({"test_a.py": UNITTEST_FILE, "test_b.py": PYTEST_FILE}, ["pytest"]),
        ({"test_a.py": UNITTEST_FILE, "conftest.py": ""}, ["pytest"]),
        ({"test_a.py": UNITTEST_FILE, "requirements-dev.txt": "pytest"}, ["pytest"]),
        ({"manage.py": "", "shop/tests.py": ""}, ["python manage.py test -v 2"]),
        ({"pyproject.toml": "", "uv.lock": "", "test_a.py": ""}, ["uv run --frozen pytest"]),
        ({"pyproject.toml": "[tool.poetry]", "test_a.py": ""}, ["poetry run pytest"]),
        ({"pyproject.toml": "[tool.ruff.lint]\n[tool.mypy]\nfiles = 'src'"}, ["ruff check .", "mypy"]),
        ({"setup.cfg": "[flake8]\n[mypy]\n[other]\nfiles = a"}, ["flake8 --extend-exclude=.venv", "mypy ."]),
        ({"setup.py": "", "pyrightconfig.json": ""}, ["pyright"]),
        ({"package.json": manifest({"test": 'echo "Error: no test specified" && exit 1'})}, []),
        ({"package.json": manifest({"build": "x", "type-check": "x"})}, ["npm run type-check", "npm run build"]),
        ({"package.json": manifest(), "bun.lock": ""}, ["bun run test"]),
        ({"package.json": manifest(packageManager="pnpm@9.0.0")}, ["pnpm test"]),
        ({"a.test.js": NODE_TEST_FILE}, ["node --test"]),
        ({"a.test.js": "describe()"}, []),
        ({"go.mod": "", "a/a_test.go": ""}, ["go test -v ./...", "go vet ./..."]),
        ({"Cargo.toml": "", "Makefile": "test:\nlint: a"}, ["cargo test --no-fail-fast", "make lint"]),
        ({"pom.xml": "", "mvnw": ""}, ["./mvnw -B test --fail-at-end"]),
        ({"Makefile": ".PHONY: test\nlint := a\nall check: a"}, ["make check"]),
        ({"Makefile": "test:", "test_a.py": ""}, ["make test"]),
        ({"justfile": "@test *args:\nlint file:\ntypecheck := 'a'"}, ["just test"]),
    ],
)
def test_detected_checks(files, expected):
    assert checks(files) == expected


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"package-lock.json": ""}, "npm ci"),
        ({}, "npm install --no-package-lock"),
        ({"pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile"),
        ({"yarn.lock": ""}, "yarn install --frozen-lockfile"),
        ({"yarn.lock": "", ".yarnrc.yml": ""}, "yarn install --immutable"),
        ({"bun.lockb": ""}, "bun install --frozen-lockfile"),
    ],
)
def test_node_installs_from_the_lock_file_and_only_with_dependencies(files, command):
    (setup,) = setups({"package.json": manifest(dependencies={"a": "1"}), **files})
    assert setup.command.startswith(command)
    assert set(setup.inputs) == {"package.json", *files}
    assert setups({"package.json": manifest(), **files}) == []


def test_a_monorepo_gives_the_nearest_package_and_those_touched():
    files = dict.fromkeys(["Cargo.toml", "a/Cargo.toml", "b/Cargo.toml", "c/Cargo.toml"], "")
    touched = ["c/src/x.rs", "a/y.rs", "c/z.rs"]
    expected = [f"cargo test --no-fail-fast (in {name})" for name in "abc"]
    assert checks(files, "b/src", touched) == checks(files, "b", reversed(touched)) == expected


@pytest.mark.parametrize("folder", ["tests/fixtures/a", "x/testdata", "vendor/a", "node_modules/a", "tests/apps/a"])
def test_test_data_is_no_package(folder):
    files = {"package.json": manifest(), f"{folder}/package.json": manifest()}
    assert checks(files, touched=files) == ["npm test"]


def test_a_nested_packages_tests_are_its_own():
    files = {"api/pyproject.toml": "", "api/tests/test_a.py": "", "api/tests/requirements.txt": ""}
    assert checks(files) == []
    assert checks(files, touched=files) == ["pytest (in api)"]


def test_an_examples_requirements_are_not_installed():
    files = {"pyproject.toml": "", "examples/a/requirements.txt": "huge"}
    assert [setup.cwd for setup in setups(files, touched=files)] == [""]


def test_tests_without_a_manifest_are_found_from_their_own_folder():
    assert checks({"calc.py": "", "tests/test_a.py": ""}, "tests") == ["pytest"]


@pytest.mark.parametrize(
    ("script", "is_covered"),
    [("pnpm -r test", True), ("turbo run test", True), ("pnpm -r --filter b test", False), ("jest", False)],
)
def test_a_node_member_is_set_up_at_the_root_and_checked_once(script, is_covered):
    files = {
        "package.json": manifest({"test": script}),
        "pnpm-workspace.yaml": "packages:\n  # all\n  - 'libs/*'\n  - '!libs/out'\nother:\n  - x\n",
        "libs/a/package.json": manifest(),
        "libs/out/package.json": manifest(),
    }
    assert checks(files, "", ["libs/a/x.js"]) == ["pnpm test"] + ([] if is_covered else ["pnpm test (in libs/a)"])
    assert checks(files, "libs/a") == ["pnpm test (in libs/a)"]
    assert checks(files, "libs/out") == ["npm test (in libs/out)"]
    (setup,) = setups(files, "libs/a")
    assert setup.cwd == ""
    assert "libs/a/package.json" in setup.inputs


@pytest.mark.parametrize(("testpaths", "count"), [("[]", 1), ("['tests', 'libs']", 1), ("['tests']", 2)])
def test_a_uv_member_is_set_up_at_the_root_and_checked_once(testpaths, count):
    root = f"[tool.uv.workspace]\nmembers = ['libs/*']\n[tool.pytest.ini_options]\ntestpaths = {testpaths}"
    files = {"pyproject.toml": root, "tests/test_a.py": "", "libs/a/pyproject.toml": "", "libs/a/test_b.py": ""}
    assert len(checks(files, touched=files)) == count
    assert [setup.cwd for setup in setups(files, "libs/a")] == [""]


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Cargo.toml": "[workspace]", "a/Cargo.toml": ""}, "cargo test --workspace"),
        ({"pom.xml": "<module>a</module>", "a/pom.xml": ""}, "mvn -B test"),
        ({"settings.gradle": "", "gradlew": "", "a/build.gradle.kts": ""}, "./gradlew test"),
    ],
)
def test_a_module_is_checked_by_its_root(files, command):
    (package,) = detect(Files(files), "a", files)
    assert package.cwd == ""
    assert package.checks[0].command.startswith(command)


@pytest.mark.parametrize(
    "text",
    [
        "{",
        "[1]",
        '{"scripts": [], "workspaces": 3, "packageManager": 1}',
        "project = 1\ntool = []\nworkspace = 2",
        "[project]\nname = 1\ndependencies = [1]\n[dependency-groups]\ndev = [{include-group = 'dev'}, 2]",
    ],
)
def test_a_malformed_manifest_still_has_its_check(text):
    files = {"pyproject.toml": text, "package.json": text, "Cargo.toml": text, "test_a.py": ""}
    assert {"pytest", "cargo test --no-fail-fast"} <= {c.replace(" --workspace", "") for c in checks(files)}
    assert checks({"package.json": "{"}) == ["npm test"]


def test_commands_stay_the_same_when_files_are_added():
    files = {"calc.py": "", "tests/test_a.py": UNITTEST_FILE}
    added = {"tests/__init__.py": "", "tests/test_b.py": UNITTEST_FILE, "src/more.py": "", "pyproject.toml": PROJECT}
    assert checks(files | added, touched=added) == checks(files)


def test_detection_is_quick_in_a_large_repository():
    files = {f"src/part{n % 500}/module{n}.py": "" for n in range(45_000)}
    tree = Files(files | {f"tests/part{n % 200}/test_{n}.py": "" for n in range(5_000)} | {"pyproject.toml": ""})
    times = []
    for _ in range(5):
        tree.reads, start = 0, time.process_time()
        detect(tree, "", list(files)[:50])
        times.append(time.process_time() - start)
    assert min(times) < 0.1
    assert tree.reads < 30


@pytest.mark.parametrize(
    "files",
    [
        {"calc.py": "VALUE = 1", "test_a.py": UNITTEST_FILE},
        {"calc.py": "VALUE = 1", "tests/test_a.py": UNITTEST_FILE},
        {"src/calc.py": "VALUE = 1", "tests/unit/test_a.py": UNITTEST_FILE},
        {"calc.py": "VALUE = 1", "tests/__init__.py": "", "tests/test_a.py": "from . import *\n" + UNITTEST_FILE},
        {
            "src/calc/__init__.py": "VALUE = 1",
            "src/calc/tests/__init__.py": "",
            "src/calc/tests/test_a.py": UNITTEST_FILE,
        },
    ],
)
def test_unittest_really_finds_the_tests(tmp_path, files):
    project = Project(tmp_path, files)
    project.users_venv()
    project.set_up()
    assert "Ran 1 test" in project.check()


FINDER = """import sys, importlib.util
class Finder:
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {path!r}) if name == 'calc' else None
sys.meta_path.append(Finder)
"""


def installed(how, module):
    return {
        "pth": {"calc.pth": str(module.parent)},
        "finder": {"calc.pth": "import __editable___calc", "__editable___calc.py": FINDER.format(path=str(module))},
        "copy": {"calc.py": "VALUE = 'old'"},
    }[how]


@pytest.mark.parametrize(
    ("folder", "how", "settings"),
    [
        ("src", "pth", ""),
        (".", "finder", ""),
        ("src", "copy", ""),
        ("lib", "copy", '[tool.setuptools]\npackage-dir = {"" = "lib"}'),
    ],
)
def test_checks_see_the_checkouts_code_however_the_project_is_installed(tmp_path, folder, how, settings):
    files = {"pyproject.toml": PROJECT + settings, f"{folder}/calc.py": "VALUE = 'old'", "tests/test_a.py": PYTEST_FILE}
    project = Project(tmp_path, files)
    project.users_venv(installed(how, project.workspace / folder / "calc.py"))
    users_python, show = project.workspace / ".venv/bin/python", "import calc; print(calc.VALUE)"
    assert subprocess.check_output([users_python, "-Ic", show], text=True) == "old\n"
    project.set_up()
    assert "1 passed" in project.check()
    assert project.run(f"cd tests && '{users_python}' -c '{show}'") == "new\n"
    assert project.run(f"python3 -Ic '{show}'") == "new\n"


@pytest.mark.parametrize("how", ["pth", "finder"])
def test_an_editable_install_of_any_layout_is_moved_to_the_checkout(tmp_path, how):
    project = Project(tmp_path, {"setup.py": "", "odd/place/calc.py": "VALUE = 'old'"})
    project.users_venv(installed(how, project.workspace / "odd/place/calc.py"))
    project.set_up()
    assert project.run("python -c 'import calc; print(calc.VALUE)'") == "new\n"


def test_a_module_named_like_one_of_pythons_own_breaks_nothing(tmp_path):
    project = Project(tmp_path, {"setup.py": "", "calc.py": "VALUE = 'old'", "enum.py": "raise SystemExit(1)"})
    project.users_venv(installed("copy", project.workspace / "calc.py"))
    project.set_up()
    assert project.run("cd .. && python -c 'import re, calc; print(calc.VALUE)'") == "new\n"


def metadata(name, version, more=""):
    return {f"{name}-{version}.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{more}"}


def test_nothing_is_installed_when_the_requirements_are_met(tmp_path):
    declared = """dependencies = ["dep[more]>=1", "absent; python_version < '3'"]
        optional-dependencies = {test = ["calc[fast]"], fast = ["other"], docs = ["absent"]}"""
    files = {"requirements.txt": "# all\n-e .\n-r more.txt", "more.txt": "dep==1 \\\n  --hash=sha256:0"}
    project = Project(tmp_path, {"pyproject.toml": PROJECT + declared, **files})
    project.users_venv(metadata("dep", "1", "Requires-Dist: other; extra == 'more'") | metadata("other", "1"))
    assert project.set_up() == ""
    assert (project.checkout / ".venv/.gitignore").read_text() == "*\n"


def test_a_new_requirement_goes_into_the_overlay_and_not_the_users_environment(tmp_path):
    project = Project(tmp_path, {"requirements.txt": "dep"})
    project.users_venv({"dep.py": "print(1)", "dep-1.dist-info/RECORD": "dep.py,,", **metadata("dep", "1")})
    before = listing(project.workspace)
    project.set_up()
    assert project.run("python -m dep") == "1\n"

    with zipfile.ZipFile(tmp_path / "dep-2-py3-none-any.whl", "w") as wheel:
        about = {"dep-2.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true", "dep-2.dist-info/RECORD": ""}
        for name, text in {"dep.py": "print(2)", **about, **metadata("dep", "2")}.items():
            wheel.writestr(name, text)
    project.env["PIP_FIND_LINKS"] = str(tmp_path)
    write(project.checkout, {"requirements.txt": "dep>=2"})
    project.set_up()
    assert project.run("python -m dep") == "2\n"
    assert listing(project.workspace) == before


@pytest.mark.parametrize(("name", "status"), [("requirements.txt", 1), ("requirements-dev.txt", 0)])
def test_only_a_missing_requirement_of_the_code_stops_the_setup(tmp_path, name, status):
    project = Project(tmp_path, {name: "absent"})
    project.users_venv()
    assert "absent" in project.set_up(status)


def test_a_venv_that_links_to_the_users_is_not_emptied(tmp_path):
    project = Project(tmp_path, {"setup.py": ""})
    project.users_venv()
    before = listing(project.workspace)
    (project.checkout / ".venv").symlink_to(project.workspace / ".venv")
    project.set_up()
    assert listing(project.workspace) == before


def test_the_environment_points_away_from_the_workspace(tmp_path):
    workspace, checkout = tmp_path / "work", tmp_path / "out"
    write(checkout, {"src/calc/a.py": "", "types.py": ""})
    users = {"PATH": "/bin", "VIRTUAL_ENV": "/env", "PYTHONPATH": f"{workspace}/lib:{workspace}-2", "PIP_TARGET": "/t"}
    env = environment([], "web", checkout, workspace, users)
    assert env["PYTHONPATH"] == f"{checkout}/src:{checkout}/lib:{workspace}-2"
    folders = ["web/.venv/bin", ".venv/bin", "web/node_modules/.bin", "node_modules/.bin"]
    assert env["PATH"].split(":") == [*(f"{checkout}/{folder}" for folder in folders), "/bin"]
    assert not {"VIRTUAL_ENV", "PIP_TARGET"} & env.keys()


def test_in_the_workspace_the_users_own_environment_is_used(tmp_path):
    write(tmp_path, {"venv/bin/python": ""})
    env = environment(detect(Files({"setup.py": ""}), "", []), "", tmp_path, tmp_path, {"PATH": "/bin"})
    assert env["VIRTUAL_ENV"] == f"{tmp_path}/venv"
    assert env["PATH"].startswith(f"{tmp_path}/venv/bin:")


@pytest.mark.parametrize(
    ("kind", "commands"),
    [
        ("lint", ["ruff check .", "npx eslint src", "cargo clippy", "go vet ./...", "npm run lint", "make lint"]),
        ("lint", ["cd a && CI=1 uv run ruff check 2>&1", "ruff check; .venv/bin/flake8", "python -m ruff check"]),
        ("type", ["mypy", "pnpm exec tsc --noEmit", "/env/bin/python -m pyright", "yarn typecheck"]),
        ("build", ["cargo build --release", "npm run build"]),
        ("test", ["pytest -k mypy", "ruff check && mypy", "./lint.sh", "", "mypy 'a", "make lint test", "a\\"]),
    ],
)
def test_kind_of(kind, commands):
    assert [command for command in commands if kind_of(command) != kind] == []


def test_known_runners():
    commands = [
        *("pytest -xq tests/test_a.py::test_b[1] -k 'a or b' --tb=short", "python3 -m unittest discover -s tests"),
        *("uv run pytest", ".venv/bin/pytest", "npm test -- --run", "npm run typecheck", "node --test a.test.js"),
        *("go test -run 'A|B$' ./...", "cargo test -p a -- --nocapture", "make -s test lint", "mvn -B test"),
        *("ruff format --check .", "./gradlew test --tests a.CalcTest", "cargo fmt -- --check"),
    ]
    assert [command for command in commands if not is_known_runner(command)] == []


def test_commands_that_need_approval():
    commands = [
        *("", "pytest; ls", "pytest && ls", "pytest | cat", "pytest > a", "pytest\nls", "pytest &", "pytest 'a"),
        *("pytest $(ls)", 'pytest "`ls`"', 'pytest "$A"', "A=1 pytest", "pytest-x", "/tmp/bin/pytest", "pytest ../a"),
        *("python -c 1", "python -m pip", "npx jest", "npm run deploy", "npm run test:deploy", "uv run rm"),
        *("make install", "make test install", "make test CC=a", "make -fother test", "mvn test deploy"),
        *("go test -exec a", "pytest --basetemp=a", "pytest --baset a", "pytest -p a", "cargo test --config a"),
        *("uv run --with a pytest", "node --test --import a", "npm test --script-shell=a", "ruff check --fix"),
        *("gradle test publish", "gradle test publishTestReport", "npm build", "tox exec a"),
    ]
    assert [command for command in commands if is_known_runner(command)] == []


@pytest.mark.parametrize(
    ("command", "prefixes"),
    [
        ("uv run pytest -q", ["uv run pytest"]),
        ("uv run --frozen pytest", ["uv run --frozen pytest", "uv run pytest"]),
        ("pytest -x", ["pytest", "python -m pytest", "python3 -m pytest"]),
        ("./check.sh a && npm test", ["./check.sh", "npm test"]),
        ("cd web; A='b c' npx jest a > log 2>&1", ["npx jest"]),
        ("bash check.sh a", ["bash check.sh"]),
        ("python -m mytests a", ["python -m mytests"]),
        ("git diff --exit-code", ["git diff --exit-code"]),
        ("python -c 'import a; a.b()'", []),
        ("uv run python -c 1 | /bin/sh", []),
        ("sh -c ls; node; python - < a.py; uv run; npx", []),
    ],
)
def test_runner_of(command, prefixes):
    assert runner_of(command) == prefixes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "files"),
    [
        ("node", {"a.test.js": NODE_TEST_FILE}),
        ("bun", {"a.test.ts": "import {test} from 'bun:test'\ntest('a', () => console.log('test_value'))"}),
        ("make", {"Makefile": "test:\n\techo test_value"}),
        ("just", {"justfile": "test:\n  echo test_value"}),
        (
            "cargo",
            {"Cargo.toml": '[package]\nname = "a"\nversion = "1.0.0"', "src/lib.rs": "#[test] fn test_value() {}"},
        ),
        (
            "go",
            {
                "go.mod": "module a\ngo 1.20",
                "a_test.go": 'package a\nimport "testing"\nfunc TestA(t *testing.T) { t.Log("test_value") }',
            },
        ),
    ],
)
def test_real_toolchain(tmp_path, program, files):
    need(program)
    assert "test_value" in Project(tmp_path, files, online=True).check()


@pytest.mark.slow
@pytest.mark.parametrize("is_locked", [True, False])
@pytest.mark.parametrize(
    ("program", "lock"),
    [("npm", "package-lock.json"), ("pnpm", "pnpm-lock.yaml"), ("yarn", "yarn.lock"), ("bun", "bun.lock")],
)
def test_real_node_workspace(tmp_path, program, lock, is_locked):
    need(program)
    version = subprocess.check_output([program, "--version"], text=True, cwd=tmp_path).strip()
    files = {
        "package.json": json.dumps({"private": True, "workspaces": ["a"], "packageManager": f"{program}@{version}"}),
        "a/package.json": manifest(dependencies={"ms": "2.1.3"}),
        "a/a.test.js": "require('ms');" + NODE_TEST_FILE,
    }
    project = Project(tmp_path, files | ({"pnpm-workspace.yaml": "packages: [a]"} if program == "pnpm" else {}), True)
    if is_locked:
        project.lock(f"{program} install", lock)
    project.set_up()
    assert "test_value" in project.check()
    assert (project.checkout / lock).exists() == is_locked or program == "pnpm"  # which always locks its own version


@pytest.mark.slow
@pytest.mark.parametrize("tests_need", ['[project.optional-dependencies]\ntest = ["pytest"]', ""])
@pytest.mark.parametrize("program", ["uv", "poetry", "pip"])
def test_real_python_project(tmp_path, program, tests_need):
    need(program)
    files = {
        "pyproject.toml": f'{PROJECT}dependencies = ["six"]\nscripts = {{calc = "calc:main"}}\n{tests_need}\n'
        '[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"',
        "src/calc/__init__.py": "import six\nVALUE = 'old'\ndef main():\n    print(VALUE)",
        "tests/test_a.py": PYTEST_FILE,
    }
    project = Project(tmp_path, files, online=True)
    venv.create(project.workspace / ".venv", symlinks=True)
    if program != "pip":
        project.lock(f"{program} lock", f"{program}.lock")
    project.env |= dict.fromkeys(["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"], str(project.workspace / ".venv"))
    before = listing(project.workspace)
    project.set_up()
    assert "1 passed" in project.check()
    assert project.run("python .venv/bin/calc") == "new\n"  # poetry's #! line cannot hold a space
    assert listing(project.workspace) == before
