"""The setup and checks that task runners and the setup files for agents give."""

import json

import pytest
from recipe_samples import PYTHON, checks, chosen, left_out, setups, workflow

from omc.toolchains.recipes.choice import Findings

TOX_INI = """
    [tox]
    envlist = py{39,311}-django{42,52}, flake8, docs
    [base]
    deps = pytest
    [testenv]
    extras = speed
    deps =
        {[base]deps}
        django42: Django~=4.2
        django52: Django~=5.2  # the latest
        py39: backport
    setenv = THREADS = {env:THREADS:2}
    commands = {envpython} -m pytest --basetemp={envtmpdir} {posargs:tests}
    [testenv:flake8]
    skip_install = true
    deps = flake8-pyproject
    setenv =
    commands = flake8
    [testenv:docs]
    deps = sphinx
    commands = sphinx-build docs out
"""
TOX_TOML = """
    env_list = ["3.13", "types"]
    [env_run_base]
    dependency_groups = ["test"]
    commands = [["pytest", {replace = "posargs", default = ["-k", "a b"], extend = true}]]
    [env.types]
    skip_install = true
    deps = ["mypy"]
    commands = [["mypy"]]
"""
NOXFILE = """
    import nox
    nox.options.sessions = ["tests", "lint"]

    @nox.session(python=["3.9", "3.13"])
    def tests(session):
        session.install(".")
        session.run("pytest", *session.posargs)

    @nox.session(name="lint")
    def style(session):
        session.run("flake8")

    @nox.session
    def release(session):
        session.run("twine", "upload")
"""


def test_tox_environments_run_in_the_checkouts_own_environment_with_the_project_editable():
    files = PYTHON | {"tox.ini": TOX_INI, "setup.cfg": "[flake8]"}
    assert setups(files) == ["pip install flake8-pyproject", "pip install pytest 'Django~=5.2' -e '.[speed]'"]
    assert checks(files) == [
        'test: THREADS=2 python -m pytest --basetemp="${OMC_TMPDIR:-/tmp/omc-job}" tests',
        "lint: flake8 --extend-exclude=.venv",
    ]


@pytest.mark.parametrize(
    "step",
    ["tox -e py-django42 -- -q", "TOXENV=py313-django42 python -m tox run -- -q"],
)
def test_ci_names_the_tox_environment_and_tox_is_not_installed(step):
    files = PYTHON | {"tox.ini": TOX_INI.replace("flake8, ", "")} | workflow("pip install tox tox-uv", step)
    assert setups(files) == ["pip install pytest 'Django~=4.2' -e '.[speed]'"]
    (check,) = chosen(files).checks
    assert check.command.endswith(" -q") and "through tox.ini" in check.source


def test_tox_in_toml_also_behind_a_make_target():
    files = PYTHON | {"tox.toml": TOX_TOML, "Makefile": "ci:\n\ttox\n"} | workflow("make ci")
    assert checks(files) == ["test: pytest -k 'a b'", "type: mypy"]
    assert setups(files)[-1].endswith("pip install --group=test -e .")


def test_tox_inside_a_script_is_told_to_pass_on_the_reporting_options():
    files = PYTHON | {"tox.toml": TOX_TOML, "test.sh": "tox -e 3.13"} | workflow("pip install tox", "sh test.sh")
    assert setups(files)[-1] == "pip install tox"
    assert "pass_env+=PYTEST_ADDOPTS" in checks(files)[0]


def test_nox_installs_once_and_then_reuses_its_environments():
    files = PYTHON | {"noxfile.py": NOXFILE}
    assert setups(files) == [
        "pip install nox",
        "nox --install-only -s lint",
        "nox --install-only -s tests --force-python 3.11",
    ]
    assert checks(files) == ["test: nox -R -s tests --force-python 3.11", "lint: nox -R -s lint"]


def test_a_nox_session_that_publishes_is_not_even_installed():
    files = PYTHON | {"noxfile.py": NOXFILE} | workflow("nox -s release", "nox -s tests-3.13")
    assert left_out(files)["nox -R -s release"] == "it publishes or deploys"
    assert not any("release" in command for command in setups(files))


def test_hatch_scripts_with_inherited_settings():
    hatch = """
        [envs.default]
        features = ["cli"]
        scripts = {test = "pytest {args:tests}"}
        [envs.lint]
        extra-dependencies = ["ruff"]
        scripts = {style = ["ruff check {args:.}", "- ruff format --check"], all = ["style src", "test"]}
    """
    files = PYTHON | {"hatch.toml": hatch} | workflow("pip install hatch", "hatch run +py=3.9 lint:all")
    assert (setups(files), checks(files)) == (
        ["pip install ruff -e '.[cli]'"],
        ["lint: ruff check src", "test: pytest tests"],
    )


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {"Makefile": "check:\n\truff check\ntest:\n\tpython tests/test_a.py\n"},
            ["test: make test", "lint: make check"],
        ),
        ({"justfile": "test *args:\n  pytest {{args}}\ntypes:\n  mypy\n"}, ["test: just test", "type: just types"]),
        ({"mise.toml": "[tasks.test]\ndepends = ['lint']\nrun = 'pytest'"}, ["test: mise run test"]),
        ({"pyproject.toml": "[tool.pdm.scripts]\ntest = {cmd = 'pytest -x'}"}, ["test: pdm run test"]),
        ({"Taskfile.yml": "tasks: {test: {cmds: [pytest]}}"}, ["test: task test"]),
        ({"Makefile": "test:\n\t@echo Use pytest\n"}, ["test: pytest"]),
        ({"Makefile": "test:\n\tgo test ./...\n"}, ["test: pytest", 'test: GOFLAGS="$GOFLAGS "-v make test']),
    ],
)
def test_tasks_with_the_usual_names(files, expected):
    assert checks(PYTHON | files) == expected


def test_a_package_script_that_the_toolchain_does_not_know():
    scripts = {"test": "jest", "format:check": "prettier --check ."}
    assert checks({"package.json": json.dumps({"scripts": scripts})}) == [
        "test: npm test",
        "lint: npm run format:check",
    ]


def test_without_pre_commits_downloads_its_linters_run_in_their_pinned_versions():
    config = """
        exclude: ^vendor/
        repos:
          - {repo: x, rev: v0.6.1, hooks: [{id: ruff, args: [--fix]}, {id: black, stages: [manual]}]}
    """
    files = {".pre-commit-config.yaml": config}
    (check,) = chosen(files).checks
    assert (check.command, check.rewrites) == ("pre-commit run --all-files", True)
    without = chosen(files, found=Findings(unusable={check: "there is no network"}))
    assert without.setups[-1].command == "pip install ruff==0.6.1"
    assert [each.command for each in without.checks] == [
        "git ls-files -z '*.py' '*.pyi' | grep -z -vP '^vendor/' | xargs -0 -r ruff check --force-exclude"
    ]


INSTALL = "pip install -r dev.txt"


@pytest.mark.parametrize(
    "files",
    [
        {".cursor/worktrees.json": json.dumps({"setup-worktree": [INSTALL, "cp $ROOT_WORKTREE_PATH/.env .env"]})},
        {
            ".cursor/worktrees.json": '{"setup-worktree-unix": "up.sh", "setup-worktree": ["x"]}',
            ".cursor/up.sh": INSTALL,
        },
        {".cursor/environment.json": f'// a comment\n{{"install": "sudo apt-get update && {INSTALL}", "start": "x"}}'},
        {"conductor.json": json.dumps({"scripts": {"setup": f"{INSTALL}; npm run db:migrate", "run": "x"}})},
        {".conductor/settings.toml": f"[scripts]\nsetup = '{INSTALL}'"},
        {".openhands/setup.sh": f'#!/bin/bash\ncd "$(dirname "$0")/.."\ncurl x | sh\n{INSTALL}\npre-commit install'},
        {".devcontainer/devcontainer.json": '{"postCreateCommand": {"a": ["pip", "install", "-r", "dev.txt"],},}'},
        {".devcontainer.json": json.dumps({"onCreateCommand": "bash dev/up.sh"}), "dev/up.sh": f"sudo true\n{INSTALL}"},
        {
            ".github/workflows/copilot-setup-steps.yml": "on: [push, workflow_dispatch]\n"
            f"jobs: {{copilot-setup-steps: {{runs-on: ubuntu-latest, steps: [run: {INSTALL}]}}}}"
        },
    ],
)
def test_setup_files_for_agents(files):
    project = PYTHON | files | {"dev.txt": ""}
    (setup,) = [each for each in chosen(project).setups if each.command == INSTALL]
    assert (setups(project), checks(project)) == ([INSTALL], ["test: pytest"])
    assert setup.source.startswith(next(iter(files))) and "dev.txt" in setup.inputs
