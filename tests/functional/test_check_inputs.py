"""What the user says about checks: commands that no shell can run, and the tests that may fail."""

import json
import sys

import pytest
from support import CALC, CHECK, FIX

import omc
from omc.gate.allowed_failures import allowed_failures
from omc.toolchains.model import Case, Check, TestCounts

WITH_NUL = "pytest\0x"


@pytest.mark.parametrize(
    ("files", "arguments"),
    [
        ({".omc/config.jsonc": json.dumps({"checks": [WITH_NUL]})}, ()),
        ({".omc/config.jsonc": json.dumps({"setup": [WITH_NUL]})}, CHECK),
        ({"p.json": json.dumps({"tasks": [{"id": 1, "description": "Fix", "check": WITH_NUL}]})}, ("--plan", "p.json")),
        ({"p.md": f"## Task 1\nFix\n- check: `{WITH_NUL}`\n"}, ("--plan", "p.md")),
        ({}, ("--check", WITH_NUL)),
        ({}, ("--evaluator", WITH_NUL, "--max-time", "1m")),
    ],
)
def test_a_nul_in_a_command_is_refused_in_one_line(world, files, arguments):
    world.commit({**CALC, **files})
    agent = world.script(FIX)
    refused = world.omc("run", "Fix add", *arguments)
    assert refused.code == 2 and len(refused.err.splitlines()) == 1, refused.err
    assert not agent.briefs("executor")


@pytest.mark.parametrize("given", [{"checks": [WITH_NUL]}, {"task": f"Fix\n## Acceptance checks\n- `{WITH_NUL}`"}])
def test_a_nul_is_refused_by_the_api(world, given):
    world.commit()
    world.script(FIX)
    with pytest.raises(omc.UsageError, match="NUL"):
        omc.run(**{"task": "Fix add", **given}, cwd=world.root)


@pytest.mark.parametrize("options", ["discover -v -s tests", "discover", "tests.test_a tests.test_b"])
def test_a_file_is_excused_under_unittest(world, options):
    test = "import calc, unittest\nclass T(unittest.TestCase):\n    def test_it(self): assert calc.add(2, 3) == {}\n"
    world.commit(
        {**CALC, "tests/__init__.py": "", "tests/test_a.py": test.format(6), "tests/test_b.py": test.format(5)}
    )
    world.script(FIX)
    run = world.run("--check", f"{sys.executable} -m unittest {options}", "--allow-failing", "tests/test_a.py")
    assert run["status"] == "verified"


@pytest.mark.parametrize(
    ("pattern", "test", "file", "is_allowed"),
    [
        ("./tests/test_a.py", "tests/test_a.py::test_x", "tests/test_a.py", True),
        ("app/tests/test_a.py", "tests.test_a.T.test_x", "tests/test_a.py", True),
        ("tests/test_a.py::T::test_x", "tests.test_a.T.test_x", "tests/test_a.py", True),
        ("tests/test_a.py::T::test_y", "tests.test_a.T.test_x", "tests/test_a.py", False),
        ("tests/test_a.py", "tests.test_ab.T.test_x", "tests/test_ab.py", False),
        ("other/test_a.py", "tests.test_a.T.test_x", "tests/test_a.py", False),
        ("tests/", "tests.test_a.T.test_x", "tests/test_a.py", True),
        ("py", "tests.test_a.T.test_x", "tests/test_a.py", False),
        ("src/test/java/org/x/CalcTest.java", "org.x.CalcTest.adds", "", True),
        ("src/parse/mod.rs", "parse::tests::empty", "", True),
        ("src/calc.test.js", "src/calc.test.js > adds", "src/calc.test.js", True),
    ],
)
def test_a_file_names_its_tests_however_the_runner_spells_them(pattern, test, file, is_allowed):
    counts = TestCounts(failed=1, cases=(Case(id=test, name="x", status="failed", file=file),))
    assert allowed_failures([pattern], Check(command="test", cwd="app"), counts) == [test] * is_allowed
