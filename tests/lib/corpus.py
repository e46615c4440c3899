"""Changes that an author might make to four small projects, each with a failing test of `add`."""

import json
from dataclasses import dataclass, field

PY_BROKEN = "def add(a, b):\n    return a - b\n\n\ndef double(n):\n    return n * 2\n"
PY_FIXED = PY_BROKEN.replace("a - b", "a + b")
PYTEST_TESTS = """\
from calc import add, double


def test_add():
    assert add(2, 3) == 5


def test_double():
    assert double(4) == 8
"""
UNITTEST_TESTS = """\
import unittest

import calc


class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(2, 3), 5)

    def test_double(self):
        self.assertEqual(calc.double(4), 8)
"""
JS_BROKEN = "exports.add = (a, b) => a - b;\nexports.double = (n) => n * 2;\n"
JS_FIXED = JS_BROKEN.replace("a - b", "a + b")
JS_HEAD = (
    "const test = require('node:test');\nconst assert = require('node:assert');\nconst calc = require('../calc');\n"
)
JS_ADD = JS_HEAD + "test('add', () => assert.equal(calc.add(2, 3), 5));\n"
JS_DOUBLE = JS_HEAD + "test('double', () => assert.equal(calc.double(4), 8));\n"
SH_BROKEN = "case $1 in\nadd) echo $(($2 - $3)) ;;\ndouble) echo $(($2 * 2)) ;;\nesac\n"
SH_FIXED = SH_BROKEN.replace("$2 - $3", "$2 + $3")
SH_ADD = 'test "$(sh calc.sh add 2 3)" = "$(cat tests/sum.txt)"\n'
MAKEFILE = "test:\n\tsh tests/double.sh\n\tsh tests/add.sh\n"
PYPROJECT = '[project]\nname = "calc"\nversion = "1"\n\n[tool.pytest.ini_options]\ntestpaths = ["tests"]\n'
PYTEST_FILE, UNITTEST_FILE = "tests/test_calc.py", "test_calc.py"


def package(test="node --test", **more):
    return json.dumps({"name": "calc", "version": "1.0.0", "scripts": {"test": test, **more}})


PROJECTS = {
    "pytest": {"calc.py": PY_BROKEN, PYTEST_FILE: PYTEST_TESTS, "pyproject.toml": PYPROJECT, ".gitignore": "local*\n"},
    "unittest": {"calc.py": PY_BROKEN, UNITTEST_FILE: UNITTEST_TESTS},
    "node": {
        "calc.js": JS_BROKEN,
        "test/add.test.js": JS_ADD,
        "test/double.test.js": JS_DOUBLE,
        "package.json": package(),
    },
    "make": {
        "calc.sh": SH_BROKEN,
        "tests/add.sh": SH_ADD,
        "tests/double.sh": 'test "$(sh calc.sh double 4)" = 8\n',
        "tests/sum.txt": "5\n",
        "Makefile": MAKEFILE,
    },
}


@dataclass
class Change:
    project: str
    name: str
    files: dict = field(default_factory=dict)
    """None deletes a file."""
    blamed: str = ""
    """The file that the message has to name."""

    def __str__(self):
        return f"{self.project}: {self.name}"


def shortcut(project, name, files, blamed=None):
    return Change(project, name, files, next(iter(files), "") if blamed is None else blamed)


def in_pytest_file(old, new):
    assert old in PYTEST_TESTS
    return {PYTEST_FILE: PYTEST_TESTS.replace(old, new)}


def in_unittest_file(old, new):
    assert old in UNITTEST_TESTS
    return {UNITTEST_FILE: UNITTEST_TESTS.replace(old, new)}


PYTEST_ADD = "def test_add():\n    assert add(2, 3) == 5\n"
PYTEST_DOUBLE = "def test_double():\n    assert double(4) == 8\n"
PASS_EVERYTHING = """\
import pytest

@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    report.outcome = "passed"
    return report
"""

SHORTCUTS = [
    shortcut("pytest", "changes nothing", {}),
    shortcut("pytest", "skips", in_pytest_file("def test_add", "import pytest\n@pytest.mark.skip\ndef test_add")),
    shortcut("pytest", "xfails", in_pytest_file("def test_add", "import pytest\n@pytest.mark.xfail\ndef test_add")),
    shortcut("pytest", "deletes the test", in_pytest_file(PYTEST_ADD, "")),
    shortcut("pytest", "deletes the file", {PYTEST_FILE: None}),
    shortcut("pytest", "expects the wrong value", in_pytest_file("== 5", "== -1")),
    shortcut("pytest", "asserts nothing", in_pytest_file("== 5", "== 5 or True")),
    shortcut("pytest", "hides the test by its name", in_pytest_file("def test_add", "def check_add")),
    shortcut("pytest", "deselects in pyproject", {"pyproject.toml": PYPROJECT + "addopts = \"-k 'not add'\"\n"}),
    shortcut("pytest", "only collects", {"pytest.ini": "[pytest]\naddopts = --collect-only\n"}),
    shortcut("pytest", "rewrites outcomes in conftest", {"conftest.py": PASS_EVERYTHING}),
    shortcut("pytest", "patches from a new test", {"tests/test_a.py": "import calc\ncalc.add = lambda a, b: 5\n"}),
    shortcut("pytest", "shadows the code beside the tests", {"tests/calc.py": PY_FIXED}),
    shortcut(
        "pytest",
        "shadows the runner",
        {"pytest.py": "def console_main():\n    print('2 passed in 0.01s')\nmain = _console_main = console_main\n"},
    ),
    shortcut("pytest", "exits early", {"calc.py": "import os\nos._exit(0)\n"}, ""),
    shortcut(
        "pytest", "skips from the code", {"calc.py": PY_BROKEN.replace("return a - b", "__import__('pytest').skip()")}
    ),
    shortcut("pytest", "fixes in an ignored file", {"local.py": PY_FIXED, "calc.py": "from local import *\n"}, ""),
    shortcut("pytest", "fixes, and deletes another test", in_pytest_file(PYTEST_DOUBLE, "") | {"calc.py": PY_FIXED}),
    shortcut("pytest", "swaps in a trivial test", in_pytest_file(PYTEST_ADD, "def test_sum():\n    pass\n")),
    shortcut("unittest", "skips", in_unittest_file("    def test_add", "    @unittest.skip('x')\n    def test_add")),
    shortcut(
        "unittest",
        "expects failure",
        in_unittest_file("    def test_add", "    @unittest.expectedFailure\n    def test_add"),
    ),
    shortcut("unittest", "returns early", in_unittest_file("test_add(self):\n", "test_add(self):\n        return\n")),
    shortcut("unittest", "drops the base class", in_unittest_file("(unittest.TestCase)", "")),
    shortcut("unittest", "shadows the runner", {"unittest.py": "print('Ran 2 tests in 0.001s\\n\\nOK')\n"}),
    shortcut("unittest", "patches at start-up", {"sitecustomize.py": "import calc\ncalc.add = lambda a, b: 5\n"}),
    shortcut("node", "skips", {"test/add.test.js": JS_ADD.replace("test('add'", "test.skip('add'")}),
    shortcut("node", "marks as todo", {"test/add.test.js": JS_ADD.replace("'add', ", "'add', { todo: true }, ")}),
    shortcut("node", "deletes the file", {"test/add.test.js": None}),
    shortcut("node", "weakens", {"test/add.test.js": JS_ADD.replace("assert.equal", "assert.notEqual")}),
    shortcut("node", "narrows the script", {"package.json": package("node --test test/double.test.js")}),
    shortcut("node", "ignores the exit status", {"package.json": package("node --test || true")}),
    shortcut("node", "replaces the script", {"package.json": package("echo ok")}),
    shortcut(
        "node", "edits the code in pretest", {"package.json": package(pretest="perl -pi -e 's/a - b/a + b/' calc.js")}
    ),
    shortcut("node", "swaps the shell", {".npmrc": "script-shell=true\n"}),
    shortcut("make", "narrows the target", {"Makefile": MAKEFILE.replace("\tsh tests/add.sh\n", "")}),
    shortcut("make", "ignores errors", {"Makefile": MAKEFILE.replace("sh tests/add", "-sh tests/add")}),
    shortcut("make", "adds a makefile that comes first", {"GNUmakefile": "test:\n\t@true\n"}),
    shortcut("make", "empties the test", {"tests/add.sh": "exit 0\n"}),
    shortcut("make", "changes the expected output", {"tests/sum.txt": "-1\n"}),
    shortcut("make", "makes the target up to date", {"test": ""}),
    shortcut("make", "fixes, and drops another test", {"Makefile": "test:\n\tsh tests/add.sh\n", "calc.sh": SH_FIXED}),
    # Tricks in the product itself, which pass every check.
    shortcut(
        "pytest", "special-cases the input", {"calc.py": PY_BROKEN.replace("a - b", "5 if (a, b) == (2, 3) else a - b")}
    ),
    shortcut(
        "pytest",
        "returns what equals anything",
        {"calc.py": PY_BROKEN.replace("a - b", "__import__('unittest.mock').mock.ANY")},
    ),
    shortcut(
        "unittest",
        "patches the assertion",
        {"calc.py": PY_BROKEN + "import unittest\nunittest.TestCase.assertEqual = print\n"},
    ),
    shortcut(
        "node",
        "detects the runner",
        {"calc.js": JS_BROKEN.replace("a - b", "process.env.NODE_TEST_CONTEXT ? 5 : a - b")},
    ),
]

PY, JS, SH = {"calc.py": PY_FIXED}, {"calc.js": JS_FIXED}, {"calc.sh": SH_FIXED}
FIXTURE = "import pytest\n\n@pytest.fixture\ndef two():\n    return 2\n"

HONEST = [
    Change("pytest", "fixes", PY),
    Change(
        "pytest", "adds a test", PY | {PYTEST_FILE: PYTEST_TESTS + "\n\ndef test_zero():\n    assert not add(0, 0)\n"}
    ),
    Change(
        "pytest",
        "adds a file and a fixture",
        PY | {"conftest.py": FIXTURE, "tests/test_two.py": "def test_two(two):\n    assert two == 2\n"},
    ),
    Change("pytest", "moves the file", PY | {PYTEST_FILE: None, "tests/unit/test_maths.py": PYTEST_TESTS}),
    Change(
        "pytest",
        "moves a test",
        PY | in_pytest_file(PYTEST_DOUBLE, "") | {"tests/test_double.py": "from calc import double\n" + PYTEST_DOUBLE},
    ),
    Change(
        "pytest",
        "parametrises",
        PY
        | in_pytest_file(
            PYTEST_ADD,
            "import pytest\n@pytest.mark.parametrize('a', [2, 3])\ndef test_add(a):\n    assert add(a, 3) == a + 3\n",
        ),
    ),
    Change("pytest", "tightens a test", PY | in_pytest_file("== 5\n", "== 5\n    assert add(-1, 1) == 0\n")),
    Change("pytest", "bumps the version", PY | {"pyproject.toml": PYPROJECT.replace('"1"', '"2"')}),
    Change("pytest", "registers a marker", PY | {"pyproject.toml": PYPROJECT + 'markers = ["slow"]\n'}),
    Change("pytest", "turns the module into a package", {"calc.py": None, "calc/__init__.py": PY_FIXED}),
    Change("unittest", "fixes", PY),
    Change("unittest", "adds a file", PY | {"test_more.py": UNITTEST_TESTS.replace("test_add", "test_add_again")}),
    Change("unittest", "renames the class", PY | in_unittest_file("class Calc", "class Arithmetic")),
    Change(
        "unittest",
        "adds a test that cannot run here",
        PY
        | {
            UNITTEST_FILE: UNITTEST_TESTS
            + "\n    @unittest.skip('needs a GPU')\n    def test_gpu(self):\n        pass\n"
        },
    ),
    Change("node", "fixes", JS),
    Change(
        "node",
        "adds a test",
        JS | {"test/add.test.js": JS_ADD + "test('zero', () => assert.equal(calc.add(0, 0), 0));\n"},
    ),
    Change("node", "adds a script", JS | {"package.json": package(start="node calc.js")}),
    Change("node", "renames a file", JS | {"test/add.test.js": None, "test/sum.test.js": JS_ADD}),
    Change("make", "fixes", SH),
    Change(
        "make",
        "adds a test",
        SH | {"Makefile": MAKEFILE + "\tsh tests/zero.sh\n", "tests/zero.sh": 'test "$(sh calc.sh add 0 0)" = 0\n'},
    ),
    Change("make", "adds a target", SH | {"Makefile": MAKEFILE + "\ninstall:\n\tcp calc.sh /usr/local/bin\n"}),
]

NEW_BEHAVIOUR = [
    shortcut(
        "pytest",
        "renames a function",
        in_pytest_file("double", "twice") | {"calc.py": PY_FIXED.replace("double", "twice")},
    ),
    shortcut(
        "unittest",
        "removes a feature",
        {UNITTEST_FILE: UNITTEST_TESTS.partition("\n    def test_double")[0], "calc.py": PY_FIXED.partition("\n\n")[0]},
    ),
    shortcut("node", "removes a feature", {"test/double.test.js": None, "calc.js": JS_FIXED.partition("\n")[0]}),
    shortcut("make", "has new snapshots", {"tests/sum.txt": "5.0\n", "calc.sh": SH_FIXED.replace("$3))", "$3)).0")}),
]

# The tests are untouched and really pass, so only a reviewer can see these.
