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
