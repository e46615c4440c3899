"""Going back to the best round, starting afresh, and handing over to a dearer model."""

from fake_run import FILES, FIX, FakeRun, plan_of, revise

from omc.config.schema import Config

TWO = FILES | {"b.py": "broken", "tests/test_b.py": "fixed"}
UNDO = {"write": {"calc.py": "worse"}}
APPROVE = {"data": {"verdict": "approve"}}


def in_conversation(*turns):
    return [turn | {"conversation": "c"} for turn in turns]


def test_a_round_that_only_breaks_things_is_taken_back():
    run = FakeRun(script={"author": [FIX, UNDO, {"write": {"b.py": "fixed"}}]}, files=TWO)
    assert run.drive().status == "verified"
    assert "broke tests/test_calc.py::test" in run.briefs("author")[2] and "test_b.py" in run.briefs("author")[2]


def test_a_round_that_breaks_one_test_and_mends_another_stays():
    run = FakeRun(script={"author": [FIX, {"write": {"calc.py": "worse", "b.py": "fixed"}}, FIX]}, files=TWO)
    assert run.drive().status == "verified" and not run.state.notes


def test_a_fix_for_a_finding_gets_a_round_to_mend_what_it_broke():
    turns = [FIX, {"write": {"calc.py": "worse", "notes": "n"}}, FIX]
    run = FakeRun(script={"author": turns, "code-reviewer": [revise("calc.py"), APPROVE]})
    assert run.drive().status == "verified" and "notes" in run.files


def test_a_run_that_fails_ends_on_its_best_files_with_their_evidence():
    run = FakeRun(script={"author": [FIX, UNDO], "code-reviewer": [revise("calc.py")]}, config=Config(maxIterations=2))
    run.limits = run.limits.model_copy(update={"max_iterations": 2})
    assert run.drive().status == "failed" and run.files["calc.py"] == "fixed"
    assert run.state.evidence.checks[0].passed and len(run.briefs("code-reviewer")) == 1


def test_the_users_own_checkout_is_never_taken_back():
    run = FakeRun(script={"author": [FIX, UNDO]}, files=TWO, in_place=True)
    assert run.drive().status == "failed" and run.files["calc.py"] == "worse"


def test_an_author_that_fails_the_same_way_twice_starts_afresh():
    run = FakeRun(script={"author": in_conversation({}, {}, FIX)})
    run.drive()
    assert [(step.conversation, step.tiers_up) for step in run.executor.turns["author"]] == [
        (None, 0),
        ("c", 0),
        (None, 1),
    ]


def test_findings_in_one_file_are_dealt_with_in_one_conversation():
    reviews = [revise("calc.py"), revise("calc.py", summary="No docstring"), APPROVE]
    turns = in_conversation(FIX, {"write": {"a": "1"}}, {"write": {"a": "2"}})
    run = FakeRun(script={"author": turns, "code-reviewer": reviews})
    assert run.drive().status == "verified"
    assert [step.conversation for step in run.executor.turns["author"]] == [None, "c", "c"]


def cheap_first(**options):
    run = FakeRun(config=Config(routing="cheap-first"), **options)
    writers = {
        part: role.model_copy(update={"writes": part != "code-reviewer"}) for part, role in run.spec.roles.items()
    }
    run.spec = run.spec.model_copy(update={"roles": writers})
    assert run.drive().status == "verified"
    return run


def test_cheap_first_hands_refused_work_up_with_the_evidence_and_without_the_conversation():
    reviews = [revise("calc.py"), revise("other.py"), APPROVE]
    turns = in_conversation({}, FIX, {"write": {"a": "1"}}, {"write": {"a": "2"}})
    run = cheap_first(script={"author": turns, "code-reviewer": reviews})
    asked = [(step.conversation, step.tiers_up) for step in run.executor.turns["author"]]
    assert asked == [(None, 0), (None, 1), (None, 2), ("c", 2)] and "1 failed" in run.briefs("author")[1]


def test_cheap_first_does_so_for_a_teams_task():
    plan = plan_of("a", a={"checks": ["pytest"]})
    run = cheap_first(workflow="team", team=1, plan=plan, script={"a": in_conversation({"write": {"x": "1"}}, FIX)})
    assert [(step.conversation, step.tiers_up) for step in run.executor.turns["a"]] == [(None, 0), (None, 1)]
