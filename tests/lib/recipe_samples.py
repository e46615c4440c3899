"""Helpers for testing what omc makes of a project's CI and task files."""

import json
import textwrap

from project_samples import Files

from omc.toolchains import detect
from omc.toolchains.recipes.choice import Findings, choose
from omc.toolchains.recipes.installs import VENV_LABEL
from omc.toolchains.recipes.sources import read_recipes

CI = ".github/workflows/ci.yml"
PYTHON = {"pyproject.toml": '[project]\nname = "calc"\n', "tests/test_a.py": "def test_a(): pass\n"}


def workflow(*steps, **job):
    """A workflow with one job. A step is a script or a mapping."""
    written = [{"run": step} if isinstance(step, str) else step for step in steps]
    jobs = {"test": {"runs-on": "ubuntu-latest", "steps": written, **job}}
    return {CI: json.dumps({"on": "pull_request", "jobs": jobs})}


def chosen(files, start="", touched=(), found=None):
    tree = Files({name: textwrap.dedent(text) for name, text in files.items()})
    guessed = detect(tree, start, touched)
    return choose(read_recipes(tree, start, touched, guessed), guessed, found or Findings())


def checks(files, **where):
    return [f"{check.kind}: {check.label}" for check in chosen(files, **where).checks]


def setups(files):
    """The commands that the project has written down."""
    return [setup.command for setup in chosen(files).setups if setup.source and setup.label != VENV_LABEL]


def left_out(files):
    return {each.command: each.reason for each in chosen(files).left_out}


# A project in which CI calls every task runner, so that each of its files is read.
EVERY_FILE = {
    CI: """\
on: {pull_request: {paths: ["**.py", "!docs/**"]}}
env: {MODE: "${{ format('a{0}', vars.B) || 'c' }}"}
jobs:
  test:
    runs-on: ${{ matrix.os }}
    strategy: {matrix: {os: [ubuntu], python: ["3.9"], include: [{python: "3.9", lint: true}]}}
    steps:
      - uses: astral-sh/ruff-action@v3
        with: {version: 0.6.1}
      - if: matrix.lint && !contains(fromJSON('["a"]'), matrix.os)
        run: |
          echo "A=$MODE" >> $GITHUB_ENV
          if [ -f tox.ini ]; then pip install -U tox '.[a]'; else exit 1; fi
          cd tests && B=1 coverage run -m pytest | tee log
      - run: tox; nox; hatch run test; make test; just test; npm test; mise run test; pre-commit run
""",
    ".gitlab-ci.yml": """\
variables: {A: "$B", B: {value: b}}
.base: &base {before_script: [pip install -e .], rules: [{if: $A =~ /^b/i && ($C || $A != null), changes: ["**/*"]}]}
build: {stage: build, script: make, artifacts: {paths: [a]}, only: {refs: [branches]}}
test:
  <<: *base
  extends: [.base]
  parallel: {matrix: [{PYTHON: ["3.9", "3.11"]}]}
  script: [!reference [.base, before_script], mypy $A]
""",
    "tox.ini": """\
[tox]
envlist = py3{9-11}-a{1,2}, lint
[testenv]
deps = a1: one
  -r{toxinidir}/requirements.txt
setenv = A = {env:B:{envname}}
commands = pytest {posargs:-k "a b"}
[testenv:lint]
commands = - {[testenv]commands}
  flake8 \\
    src
""",
    "noxfile.py": "import nox\n@nox.session(python=['3.9'], name='a')\ndef b(s):\n    c = ['pytest']\n    s.run(*c)\n",
    "hatch.toml": '[envs.default]\nfeatures = ["a"]\nscripts = {test = ["pytest {args:{root}}", "b"], b = "mypy"}\n',
    "Makefile": "A ?= $(shell which pytest)\ndefine B\n\tflake8\nendef\ntest: lint\n\t@$(A) $$X\nlint: ; $(call B)\n",
    "justfile": "a := 'pytest'\nalias t := test\ntest *b='x': lint\n  {{a}} {{ b }}\nlint:\n  #!/bin/sh\n  mypy\n",
    "package.json": '{"scripts": {"pretest": "run-s lint:*", "lint:a": "yarn eslint", "test": "pnpm -r test && ava"}}',
    "mise.toml": '[tasks.test]\ndepends = ["lint:*"]\nrun = "pytest"\n[tasks."lint:a"]\nrun = "mypy"\ndir = "tests"\n',
    ".pre-commit-config.yaml": "repos:\n- {repo: a, rev: v1.0, hooks: [{id: ruff, args: [--fix], exclude: a}]}\n",
    ".devcontainer.json": '{"postCreateCommand": {"a": ["pip", "install", "a"], "b": "npm ci"}}',
}
