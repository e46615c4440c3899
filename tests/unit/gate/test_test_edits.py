"""Tells an edit that only adds tests from one that may change the original tests."""

import pytest

from omc.gate.test_edits import holds_tests, may_affect_other_tests, only_adds_tests
from omc.toolchains.runner_settings import may_configure

PY = """import calc
from calc import add

def test_add():
    assert add(2, 3) == 5
    assert calc.double(1) == 2
"""
JS = """const { add } = require('../calc');
describe('calc', () => {
  it('adds', () => {
    assert.equal(add(2, 3), 5);
  });
});
"""
GO = 'package calc\n\nimport (\n\t"testing"\n)\n\nfunc TestAdd(t *testing.T) {\n\tcheck(t)\n}\n'
RUST = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert!(true);\n    }\n}\n"
NEW_PY = "def test_mul():\n    assert mul(2, 3) == 6\n"
NEW_JS = "  it('multiplies', () => {\n    assert(mul);\n  });\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (PY, PY.replace("import add", "import add, mul") + NEW_PY),
        (PY, PY.replace("import add", "import (\n    add,\n    mul,\n)").replace("\n", "\r\n")),
        (PY, PY.replace("def test_add", f"@mark.parametrize(\n    'a', [1]\n)\n{NEW_PY}\ndef test_add")),
        (JS, JS.replace("{ add }", "{ add, mul }").replace("  it('adds", f"{NEW_JS}  it('adds")),
        (GO, GO.replace('"testing"', '"math"\n\t"testing"') + "func TestMul(t *testing.T) {\n\tcheck(t)\n}\n"),
        (RUST, RUST.replace("    }\n}", "    }\n    #[test]\n    fn multiplies() {}\n}")),
    ],
)
def test_new_tests_and_their_imports_change_no_original(old, new):
    assert only_adds_tests(old, new) and not may_affect_other_tests(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (PY, PY + "def test_add():\n    pass\n"),
        (PY, PY.replace("    assert add", "    return\n    assert add")),
        (PY, PY.replace("    assert calc", "@skip\ndef test_rest():\n    assert calc")),
        (PY, PY.replace("def test_add", "@skip\ndef test_add")),
        (PY, PY.replace("from calc import add", "from fake import add")),
        (PY, PY.replace("import add", "import add, mul as add")),
        (PY, PY + "from fake import add\n"),
        (PY, PY + "from fake import *\n"),
        (PY, PY + "add = lambda a, b: 5\n"),
        (PY, PY + "def setup_function():\n    pass\n"),
        (JS, JS.replace("  it('adds", "  beforeEach(stub);\n  it('adds")),
        (
            JS,
            JS.replace("  it('adds", "  describe.skip('old', () => {\n  it('adds").replace(
                "});\n});", "});\n  });\n});"
            ),
        ),
    ],
)
def test_anything_else_is_a_change(old, new):
    assert not only_adds_tests(old, new)


@pytest.mark.parametrize(
    "line",
    [
        "calc.add = lambda a, b: 5",
        "    calc.TABLE['a'] = 1",
        "    setattr(calc, 'add', max)",
        "    mock.patch('calc.add').start()",
        "@pytest.fixture(autouse=True, scope='session')",
        "calc.configure(strict=False)",
        "  global.fetch = stub;",
        "func init() { Add = fake }",
    ],
)
def test_a_line_that_changes_shared_state_may_affect_every_test(line):
    assert may_affect_other_tests(PY, PY + line)


@pytest.mark.parametrize("line", ["    result.size = 1", "    monkeypatch.setattr(calc, 'add', max)", "LIMIT = 3"])
def test_a_line_that_keeps_to_its_test_does_not(line):
    assert not may_affect_other_tests(PY, PY + line)


def test_a_helper_holds_no_tests():
    assert all(map(holds_tests, (PY, JS, GO, RUST)))
    assert not holds_tests("def make_user():\n    return 1\n")


@pytest.mark.parametrize(
    ("path", "command", "expected"),
    [
        ("tests/conftest.py", "ruff check .", False),
        ("mypy.ini", "uv run ruff check .", False),
        ("mypy.ini", "python -m mypy", True),
        ("web/.eslintrc.json", "npm run lint", True),
        ("pyproject.toml", "ruff check .", True),
    ],
)
def test_a_linter_is_run_with_its_original_settings_only_if_those_may_be_its_own(path, command, expected):
    assert may_configure(path, command) == expected
