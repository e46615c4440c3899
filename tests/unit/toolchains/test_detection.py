"""Which packages, setup commands and checks are found in a project's files."""

import pytest
from project_samples import NODE_TEST_FILE, PROJECT, PYTEST_FILE, UNITTEST_FILE, Files, manifest

from omc.toolchains import detect


def checks(files, start="", touched=()):
    return [check.label for package in detect(Files(files), start, touched) for check in package.checks]


def setups(files, start="", touched=()):
    return [setup for package in detect(Files(files), start, touched) for setup in package.setup]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"README.md": ""}, []),
        ({"pyproject.toml": PROJECT}, []),
        ({"test_a.py": PYTEST_FILE}, ["pytest"]),
        ({"test_a.py": UNITTEST_FILE}, ["python3 -m unittest discover -v"]),
        ({"a_test.py": UNITTEST_FILE}, ["pytest"]),
        ({"test_a.py": UNITTEST_FILE, "test_b.py": PYTEST_FILE}, ["pytest"]),
        ({"test_a.py": UNITTEST_FILE, "conftest.py": ""}, ["pytest"]),
        ({"test_a.py": UNITTEST_FILE, "requirements-dev.txt": "pytest"}, ["pytest"]),
        ({"manage.py": "", "shop/tests.py": ""}, ["python3 manage.py test -v 2"]),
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
        ({"pom.xml": "", "mvnw": ""}, ["./mvnw -B test --fail-at-end -Dmaven.test.failure.ignore=true"]),
        ({"Makefile": ".PHONY: test\nlint := a\nall check: a"}, ["make check"]),
        ({"Makefile": "test:", "test_a.py": ""}, ["make test"]),
        ({"justfile": "@test *args:\nlint file:\ntypecheck := 'a'"}, ["just test"]),
        ({"justfile": "lint a=" + '"' * 200 + '\ntest a="b:c":\n'}, ["just test"]),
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


@pytest.mark.parametrize("members", ['"packages": ["my libs/*"]', "all: &all ['my libs/*']\npackages: *all"])
def test_a_pnpm_workspace_is_read_as_yaml(members):
    files = {"package.json": "{}", "pnpm-workspace.yaml": members, "my libs/a/package.json": manifest()}
    assert [(setup.cwd, setup.label) for setup in setups(files, "my libs/a")] == [("", "pnpm install")]
