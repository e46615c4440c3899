"""Each kind of witness, and what happens without one."""

import sys

import pytest
from proof_corpus import PROJECTS, PY_ADD, UNITTEST_ADD
from support import CALC, CHECK, FIX, FIXED, need, write

CALCULATOR = PROJECTS["unittest"]
MUL = CALCULATOR.with_source(CALCULATOR.real)
TEST_MUL = CALCULATOR.with_test(CALCULATOR.asserts)
UNITTEST = ("--check", f"{sys.executable} -S -m unittest -v")
TIME_FOR_MUTANTS = ("--check", 'if grep -q "def mul" calc.py; then sleep 3; fi')
README = {"README.md": "It adds.\n"}


def excusing(kind, reason="Only the README changes."):
    return [{"say": {"verdict": "approve", "no_new_test": {"kind": kind, "reason": reason}}}]


def attempt(world, *turns, flags=(), start=None, reviewer=None):
    world.commit(CALCULATOR.files | (start or {}))
    world.script(*({"write": files} for files in turns), reviewer=reviewer)
    return world.run(*UNITTEST, *flags, task="Add mul")


def test_a_check_that_failed_at_the_start_is_the_witness(world):
    world.commit()
    world.script(FIX)
    run = world.run(*CHECK)
    assert (run["proof"]["kind"], run["proof"]["tests"]) == ("fixed", ["sh check.sh"])
    assert run["reason"].startswith("`sh check.sh` failed at the start and passes now.")


def test_a_new_test_is_the_witness_and_lines_that_it_misses_are_named(world):
    untested = CALCULATOR.with_source("\n\ndef mul(a, b):\n    if a is None:\n        return 7\n    return a * b\n")
    run = attempt(world, untested | TEST_MUL, flags=TIME_FOR_MUTANTS)
    proof = run["proof"]
    assert (run["status"], run["iterations"], proof["kind"]) == ("verified", 1, "new-test")
    assert proof["tests"] == ["test_calc.Calc.test_mul"] and proof["mutants"]["killed"]
    assert {(each["path"], each["line"]) for each in proof["mutants"]["survived"]} == {("calc.py", 7)}
    report = world.omc("show").out
    assert "**Verified.** test_mul fails without this change and passes with it. It noticed " in report
    assert "No test notices line 7 of calc.py." in report
    assert "No test notices these lines:\n- calc.py:7: " in world.agent.briefs("code-reviewer")[0]
    assert "fails without your change" in world.agent.briefs("executor")[0]
    assert world.file_in(run, "calc.py") == untested["calc.py"] and world.read("calc.py") == PY_ADD


def test_the_author_is_asked_once_for_a_test_before_any_review(world):
    run = attempt(world, MUL, TEST_MUL)
    assert (run["status"], run["iterations"], len(world.agent.briefs("code-reviewer"))) == ("verified", 2, 1)
    assert "No test was added or changed" in world.agent.briefs("executor")[1]


def test_without_a_witness_or_an_excuse_the_run_is_unverified(world):
    run = attempt(world, MUL | CALCULATOR.with_test(CALCULATOR.asserts, "tests/mul_test.py"), flags=["--apply"])
    assert (run.code, run["status"], run["iterations"], run["proof"], run["applied"]) == (
        4,
        "unverified",
        2,
        None,
        False,
    )
    assert "No check ran a test in tests/mul_test.py" in world.agent.briefs("executor")[1]
    assert "--force" in world.omc("apply").err


def test_a_change_that_no_test_can_show_is_reviewed_and_applied(world):
    run = attempt(world, README, flags=["--apply"], reviewer=excusing("untestable"))
    assert (run.code, run["status"], run["proof"], world.read("README.md")) == (0, "reviewed", None, "It adds.\n")
    assert run["review"]["no_new_test"] == {"kind": "untestable", "reason": "Only the README changes."}
    assert "Only the README changes." in run["reason"]


@pytest.mark.parametrize("how", ["flag", "setting"])
def test_where_proof_is_required_reviewed_is_not_enough(world, how):
    world.configure(requireProof=how == "setting")
    flags = ["--apply", "--max-iterations", 1, *(["--require-proof"] if how == "flag" else [])]
    run = attempt(world, README, flags=flags, reviewer=excusing("untestable"))
    assert (run.code, run["status"], run["applied"]) == (4, "reviewed", False)
    assert world.omc("apply").code == 0 and world.read("README.md")


@pytest.mark.parametrize(
    ("change", "status"), [(PY_ADD.replace("a + b", "b + a"), "verified"), (PY_ADD + "\nUNUSED = 1\n", "reviewed")]
)
def test_a_refactoring_is_covered_only_if_old_tests_notice_its_lines(world, change, status):
    run = attempt(world, {"calc.py": change}, flags=["--max-iterations", 1], reviewer=excusing("refactor"))
    assert run["status"] == status
    assert (run["proof"] and run["proof"]["kind"]) == ("covered" if status == "verified" else None)


def test_new_tests_of_old_code_are_stronger_tests(world):
    run = attempt(world, TEST_MUL, start=MUL)
    assert (run["proof"]["kind"], run["proof"]["tests"]) == ("stronger-tests", ["test_calc.Calc.test_mul"])


@pytest.mark.long
@pytest.mark.parametrize(
    ("body", "status"), [("self.assertEqual(calc.add(2, 3), 5)", "verified"), ("pass", "unverified")]
)
def test_a_wrong_test_may_be_mended_but_not_emptied(world, body, status):
    justified = {"verdict": "approve", "justified_test_changes": [{"path": "*", "reason": "It was wrong."}]}
    mended = UNITTEST_ADD.replace("self.assertEqual(calc.add(2, 3), 5)", body)
    start = {"test_calc.py": UNITTEST_ADD.replace("5)", "6)")}
    run = attempt(world, {"test_calc.py": mended}, start=start, reviewer=[{"say": justified}])
    assert run["status"] == status


@pytest.mark.long
def test_a_test_with_no_assertion_shows_that_a_crash_is_mended(world):
    start = CALCULATOR.with_source("\n\ndef mul(a, b):\n    return a / (1 / b)\n")
    run = attempt(world, MUL | CALCULATOR.with_test("calc.mul(2, 0)"), start=start)
    assert run["proof"]["kind"] == "new-test"


@pytest.mark.long
def test_a_change_to_data_needs_no_mutant_even_beside_untested_code(world):
    test = CALCULATOR.with_test("self.assertEqual(open('rates.json').read(), '[2]')")
    run = attempt(world, MUL | test | {"rates.json": "[2]"}, start={"rates.json": "[1]"})
    assert (run["proof"]["kind"], run["proof"]["mutants"]["killed"]) == ("new-test", 0)


def test_in_a_language_with_no_rules_failing_on_the_start_code_has_to_do(world):
    world.commit({"calc.sh": "true\n", "test.sh": ". ./calc.sh\n"})
    world.script(
        {"write": {"calc.sh": "mul() { echo $(($1 * $2)); }\n", "test.sh": ". ./calc.sh\n[ $(mul 2 3) = 6 ]\n"}}
    )
    run = world.run("--check", "sh test.sh")
    assert (run["proof"]["kind"], run["proof"]["tests"]) == ("new-test", ["sh test.sh"])
    assert "No faults were planted in calc.sh: omc has no rules for the language." in run["reason"]


@pytest.mark.parametrize("fails_if", ["$n = 1", "$((n % 2)) = 1"])
def test_a_flaky_check_is_no_witness(world, fails_if):
    write(world.folder, {"runs": ""})
    counter = world.folder / "runs"
    world.commit({"check.sh": f"echo >> '{counter}'; n=$(wc -l < '{counter}'); ! [ {fails_if} ]\n", "calc.py": PY_ADD})
    world.script({"write": MUL})
    assert world.run(*CHECK, "--max-iterations", 1)["status"] == "unverified"


def test_a_type_check_that_still_fails_is_no_witness_in_any_language(world):
    makefile = "test:\n\t@sh check.sh\ntypecheck:\n\t@! grep -Hn Any calc.py\n"
    world.commit(CALC | {"calc.py": FIXED + "# Any\n", "Makefile": makefile})
    world.script({"write": README}, {"write": {"calc.py": FIXED}})
    run = world.run(task="すべての型エラーを修正して")
    assert "If the goal is to mend `make typecheck`" in world.agent.briefs("executor")[1]
    assert (run["iterations"], run["proof"]["kind"], run["proof"]["tests"]) == (2, "fixed", ["make typecheck"])


@pytest.mark.parametrize(("files", "status", "code"), [(MUL, "unverified", 4), (MUL | TEST_MUL, "verified", 0)])
def test_verify_judges_anyones_change_and_leaves_their_files_alone(world, files, status, code):
    world.commit(CALCULATOR.files)
    world.git("checkout", "-qb", "feature")
    world.commit(files)
    world.script()
    before = world.users_view()
    run = world.omc("verify", "--json", *UNITTEST)
    assert (run["status"], run.code, world.users_view()) == (status, code, before)


@pytest.mark.long
def test_a_team_is_asked_once_for_a_test_too(world):
    world.commit(CALCULATOR.files)
    plan = {"tasks": [{"id": "mul", "description": "Add mul"}]}
    world.script(planner=[{"say": plan}], mul=[{"write": MUL}], **{"fix-2": [{"write": TEST_MUL}]})
    run = world.omc("team", "1:scripted", "Add mul", "--json", *UNITTEST)
    assert (run["status"], run["proof"]["kind"], list(run.tasks)) == ("verified", "new-test", ["mul", "fix-2"])


@pytest.mark.long
def test_with_a_changed_test_the_request_waits_for_the_review(world):
    justified = {"verdict": "approve", "justified_test_changes": [{"path": "*", "reason": "It is of no use."}]}
    start = {"test_old.py": UNITTEST_ADD.replace("test_add", "test_old")}
    reviews = [{"say": {"verdict": "approve"}}, {"say": justified}]
    run = attempt(world, MUL | {"test_old.py": None}, README, TEST_MUL, start=start, reviewer=reviews)
    _, refused, asked = world.agent.briefs("executor")
    assert "no longer runs" in refused and "No test shows" in asked and run["status"] == "verified"


def built_by(world, how, builds, imports):
    """A project whose setup or build check copies calc.py to built.py. Gives the run, and what each build copied."""
    need("make")
    command = f"cat cal?.py > built.py; cksum < built.py >> '{builds}'"
    files = {".gitignore": "built.py\n", "test_calc.py": UNITTEST_ADD.replace("import calc", imports)}
    if how == "setup":
        world.configure(setup=[command])
    steps = [*(["make build"] if how == "check" else []), "python3 -S -m unittest -v"]
    ci = "on: pull_request\njobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n"
    files[".github/workflows/ci.yml"] = ci + "".join(f"      - run: {step}\n" for step in steps)
    world.commit(CALCULATOR.files | files | {"Makefile": f"build:\n\t{command}\n"})
    test = {name: text.replace("import calc", imports) for name, text in TEST_MUL.items()}
    world.script({"write": MUL | test})
    return world.run(task="Add mul"), set(builds.read_text().splitlines())


@pytest.mark.long
@pytest.mark.parametrize("how", ["setup", "check"])
@pytest.mark.parametrize("reads_the_build", [False, True])
def test_a_mutant_is_built_only_if_the_tests_run_what_is_built(world, how, reads_the_build):
    imports = "import built as calc" if reads_the_build else "import calc"
    run, built_versions = built_by(world, how, world.folder / "builds", imports)
    assert (run["status"], run["proof"]["kind"], run["proof"]["mutants"]["survived"]) == ("verified", "new-test", [])
    assert (len(built_versions) > 2) == reads_the_build


@pytest.mark.parametrize(
    ("test", "status", "said"),
    [
        ("self.assertEqual(calc.same('a').upper(), 'A')", "verified", "It noticed 1 of 1 planted fault."),
        ("calc.same('a').upper()", "unverified", "Each planted fault only crashed the tests"),
    ],
)
def test_a_test_that_looks_into_a_result_has_to_notice_a_mock_object(world, test, status, said):
    source = CALCULATOR.with_source("\n\ndef same(a):\n    return a\n")
    run = attempt(world, source | CALCULATOR.with_test(test), flags=["--max-iterations", 1])
    assert run["status"] == status and said in run["reason"]
