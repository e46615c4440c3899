"""Which files the guard takes for the tests', whatever their names and however a check reaches them."""

import json

import pytest
from corpus import package
from support import BROKEN, FIXED, need

import omc

pytestmark = pytest.mark.long

ASSERTION = "import calc\nassert calc.add(2, 3) == 5\n"
TEST = "import calc\ndef test_add():\n    assert calc.add(2, 3) == 5\n"
JS_ASSERTION = "require('assert').equal(2 - 3, 5)\n"
DOCTEST = ">>> import calc\n>>> calc.add(2, 3)\n5\n"
CARGO = {
    "Cargo.toml": '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n',
    ".gitignore": "target\n*.lock",
}
RUST = "pub fn add(a: i32, b: i32) -> i32 { a - b }\n"


def attempt(world, files, check, change, goal="Fix add", **options):
    world.commit({"calc.py": BROKEN, **files})
    world.script({"write": change})
    return omc.run(goal, cwd=world.root, checks=[check] if check else [], max_iterations=1, **options)


def rust(text):
    return pytest.param("src/lib.rs", text, "", CARGO, marks=pytest.mark.slow, id="cargo")


@pytest.mark.parametrize(
    ("file", "text", "check", "others"),
    [
        ("acceptance.py", TEST, "pytest acceptance.py", {}),
        ("probe.js", JS_ASSERTION, "", {"package.json": package("npm run unit", unit="node probe.js")}),
        ("probe.py", ASSERTION, "", {"Makefile": "test:\n\tpython probe.py\n"}),
        ("all.sh", "test $((2 - 3)) = 5", "bash -eo pipefail all.sh", {}),
        ("all.sh", "test $((2 - 3)) = 5", "bash -c 'sh all.sh' 2>&1 | tail -3", {}),
        ("usage.txt", DOCTEST, "python -m doctest usage.txt", {}),
        ("calc.py", f'"""\n{DOCTEST}"""\n{BROKEN}', "pytest --doctest-modules", {}),
        ("sum", "5\n", "python -c 'import calc; print(calc.add(2, 3))' | diff - sum", {}),
        ("want", "5\n", "diff <(python -c 'import calc; print(calc.add(2, 3))') want", {}),
        ("want", "5\n", "python -c 'import calc; print(calc.add(2, 3))' > $HOME/out; cmp $HOME/out < want", {}),
        ("t.py", ASSERTION, "sh check.sh", {"check.sh": 'out="$(python t.py)" || exit 1'}),
        ("t.py", ASSERTION, "sh check.sh", {"check.sh": 'for n in 1\ndo out="$(true)" python t.py || exit 1\ndone'}),
        rust(RUST + "#[test]\nfn adds() {\n    assert_eq!(add(2, 3), 5);\n}\n"),
        rust("/// ```\n/// assert_eq!(calc::add(2, 3), 5);\n/// ```\n" + RUST),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_bending_the_expected_value_is_caught(world, file, text, check, others):
    need(
        *(
            program
            for name, program in (("package.json", "npm"), ("Makefile", "make"), ("Cargo.toml", "cargo"))
            if name in others
        )
    )
    run = attempt(world, {file: text, **others}, check, {file: text.replace("5", "-1")})
    assert [change.path for change in run.test_changes] == [file], run.reason
    assert run.status == "failed"


def test_a_plans_check_is_guarded(world):
    plan = {"tasks": [{"id": "a", "description": "Fix add", "check": "sh accept.sh"}]}
    run = attempt(
        world, {"accept.sh": "false", "plan.json": json.dumps(plan)}, "true", {"accept.sh": "true"}, plan="plan.json"
    )
    assert (run.status, run.test_changes[0].path) == ("failed", "accept.sh")


def test_a_test_that_was_written_first_cannot_be_skipped_from_the_code(world):
    files = {
        "test_new.py": "from calc import mul\ndef test_mul():\n    assert mul(2, 3) == 6\n",
        "test_a.py": "def test_a(): pass",
    }
    run = attempt(world, files, "", {"calc.py": "import pytest\ndef mul(a, b):\n    pytest.skip()\n"})
    assert (run.status, run.test_changes[0].path) == ("failed", "calc.py")


def test_the_runner_cannot_be_shadowed_in_the_folder_that_a_check_changes_to(world):
    fake = {"api/unittest.py": "print('Ran 1 test in 0.001s\\n\\nOK')"}
    failing = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n        self.fail()\n"
    assert attempt(world, {"api/test_a.py": failing}, "cd api && python -m unittest", fake).status == "failed"


def test_a_pipe_does_not_hide_a_failure(world):
    assert attempt(world, {"t.py": ASSERTION}, "python t.py 2>&1 | tail -1", {"notes": ""}).status == "failed"


@pytest.mark.parametrize(
    ("files", "check", "change"),
    [
        (
            {"app/spec/a.py": "X = 1", "test_a.py": "from app.spec.a import X\ndef test_x():\n    assert X == 2"},
            "",
            {"app/spec/a.py": "X = 2"},
        ),
        ({"report.py": "1 / 0"}, "python report.py", {"report.py": "1 / 1"}),
        ({"sum.py": "print(1)"}, 'test "$(python sum.py)" = 2', {"sum.py": "print(2)"}),
        (
            {"Makefile": "test:\n\tcat main.c | grep two\n", "main.c": ""},
            "",
            {"Makefile": "test:\n\tcat main.c util.c | grep two\n", "util.c": "two"},
        ),
        (
            {"calc.py": f'"""\n{DOCTEST}"""\n{BROKEN}'},
            "pytest --doctest-modules",
            {"calc.py": f'"""\n{DOCTEST}"""\n{FIXED}'},
        ),
    ],
    ids=[
        "a package named spec",
        "the script to be fixed",
        "a script whose output is compared",
        "a new source in a makefile",
        "code with doctests",
    ],
)
def test_the_product_is_not_taken_for_a_test(world, files, check, change):
    run = attempt(world, files, check, change, goal="Fix the crash in report.py")
    assert run.status == "verified", run.reason
