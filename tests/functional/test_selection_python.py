"""Narrows the real pytest, unittest and Django to some tests, through the commands that projects use."""

import os
import subprocess

import pytest
from selection_rig import Suite, named
from support import PATH, need, scratch_environment

long, slow = pytest.mark.long, pytest.mark.slow

MARKS_ITS_LOADING = "open('loaded', 'w').close()\n"
PYTEST_FILES = {
    "tests/test_a.py": """import pytest
def test_fails(): assert False
def test_one(): pass
@pytest.mark.parametrize("text", ["$(touch hacked) ' or not", "b"])
def test_text(text): pass
class TestGroup:
    def test_method(self): pass
""",
    "tests/test_b.py": "def test_two(): pass\ndef test_three(): pass\n",
    "tests/more [x]/test_c.py": MARKS_ITS_LOADING + "def test_four(): pass\n",
    "Makefile": "test:\n\tpython -m pytest -q\nown-path:\n\tPYTHONPATH=src pytest\n",
    "calc.py": "def never_called():\n    return 1\n",
}
UNITTEST_FILES = {
    "tests/__init__.py": "",
    "tests/test_a.py": """import unittest
class A(unittest.TestCase):
    def test_fails(self): self.fail()
    def test_one(self):
        "Has a docstring."
        print("and prints")
    def test_other(self): pass
""",
    "tests/test_b.py": MARKS_ITS_LOADING + "import unittest\nclass B(unittest.TestCase):\n  def test_two(self): pass\n",
    "Makefile": "test:\n\tpython -m unittest discover -s tests\n",
    "manage.py": """import sys
from django.conf import settings
from django.core.management import execute_from_command_line
settings.configure()
execute_from_command_line(sys.argv)
""",
}


@pytest.fixture(scope="module")
def python_runners(tmp_path_factory):
    """The variables that select a virtual environment with coverage, Django and tox."""
    need("uv")
    folder = tmp_path_factory.mktemp("runners")
    install = "uv venv -q && uv pip install -q pytest pytest-cov coverage django tblib tox"
    subprocess.run(install, shell=True, cwd=folder, env=scratch_environment(folder), check=True)
    return {"VIRTUAL_ENV": str(folder / ".venv"), "PATH": os.pathsep.join([str(folder / ".venv/bin"), PATH])}


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("pytest tests", marks=slow),
        "make test",
        pytest.param("PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest", marks=long),
        pytest.param("python -m pytest -n 2", marks=slow),
        pytest.param("pytest tests/test_b.py && pytest tests", marks=long),
    ],
)
def test_pytest_runs_only_the_selected_cases_and_loads_only_their_files(tmp_path, command):
    suite = Suite(tmp_path, PYTEST_FILES, command)
    cases = suite.all_cases()
    wanted = named(cases, "test_method") | {case for case in cases if "hacked" in case.id}
    (suite.root / "loaded").unlink()

    assert suite.ran(cases=wanted) == wanted
    assert not (suite.root / "loaded").exists() and not (suite.root / "hacked").exists()
    assert "workers" not in suite.output


@long
def test_pytest_runs_whole_files_and_does_not_stop_at_a_failure(tmp_path):
    suite = Suite(tmp_path, PYTEST_FILES, "ruff check nothing.py && pytest -x")
    assert len(suite.ran(files=["tests/test_a.py", "tests/more [x]/test_c.py"])) == 6


@long
def test_a_script_with_its_own_python_path_still_runs_only_the_files_of_the_cases(tmp_path):
    suite = Suite(tmp_path, PYTEST_FILES, "make own-path")
    cases = suite.all_cases()
    assert suite.ran(cases=named(cases, "test_two")) == named(cases, "test_two", "test_three")


@pytest.mark.parametrize("command", ["python -m unittest", pytest.param("make test", marks=long)])
def test_unittest_names_all_tests_unasked_and_runs_only_the_selected(tmp_path, command):
    suite = Suite(tmp_path, UNITTEST_FILES, command)
    cases = suite.all_cases()
    (suite.root / "loaded").unlink()

    assert suite.ran(cases=named(cases, "test_one", "test_fails")) == named(cases, "test_one", "test_fails")
    assert not (suite.root / "loaded").exists()
    assert suite.ran(files=["tests/test_b.py"]) == named(cases, "test_two")


def test_the_projects_own_sitecustomize_loads_and_its_tests_see_their_own_python_path(tmp_path):
    test = """import os, sitecustomize, unittest
class A(unittest.TestCase):
    def test_it(self):
        self.assertEqual((sitecustomize.OWN, os.environ["PYTHONPATH"]), (1, "lib"))
"""
    files = {"lib/sitecustomize.py": "OWN = 1\n", "test_a.py": test}
    suite = Suite(tmp_path, files, "python -m unittest", PYTHONPATH="lib")
    assert [case.status for case in suite.ran(files=["test_a.py"])] == ["passed"], suite.output


@slow
@pytest.mark.parametrize(
    "command",
    [
        "pytest --cov=. --cov-fail-under=100",
        "coverage run --source=. -m pytest && coverage report --fail-under=100",
        "make covered",
        "uv run --no-project pytest tests -q",
    ],
)
def test_coverage_thresholds_do_not_fail_a_narrowed_run(tmp_path, command, python_runners):
    makefile = "covered:\n\tcoverage run --source=. -m pytest\n\tpython -m coverage report --fail-under=100\n"
    suite = Suite(tmp_path, PYTEST_FILES | {"Makefile": makefile}, command, **python_runners)
    wanted = named(suite.all_cases(), "test_one")
    assert suite.ran(cases=wanted) == wanted


@slow
@pytest.mark.parametrize("command", ["python manage.py test", "coverage run manage.py test tests --parallel 2"])
def test_django(tmp_path, command, python_runners):
    suite = Suite(tmp_path, UNITTEST_FILES, command, **python_runners)
    wanted = named(suite.all_cases(), "test_one")
    assert suite.ran(cases=wanted) == wanted


@slow
@pytest.mark.parametrize(("files", "runner"), [(PYTEST_FILES, "pytest -q"), (UNITTEST_FILES, "python -m unittest")])
def test_tox(tmp_path, files, runner, python_runners):
    settings = f"""[testenv]
skip_install = true
passenv = KEPT
allowlist_externals = *
commands =
    python -c 'import os; os.environ["KEPT"]; assert "sources" not in os.environ.get("PYTHONPATH", "")'
    {runner}
"""
    suite = Suite(
        tmp_path, files | {"tox.ini": settings}, "tox -e py", KEPT="1", PYTHONPATH="sources", **python_runners
    )
    wanted = named(suite.all_cases(), "test_one")
    assert suite.ran(cases=wanted) == wanted
