"""How each built-in workflow reacts to what its agents do."""

import pytest
from fake_run import APPROVE, FILES, FIX, TEST, FakeRun, justify, plan_of, revise

from omc.engine.spec import Research, Restart
from omc.engine.steps import MoveHead


def write(**files):
    return {"write": {f"{name}.py": text for name, text in files.items()}}


def landings(run):
    return [step.tasks for step in run.steps if isinstance(step, MoveHead)]


def test_the_author_is_sent_back_in_its_own_conversation():
    run = FakeRun(script={"author": [{"conversation": "chat"}, FIX]})
    assert run.drive().status == "verified"
    second = run.executor.turns["author"][1]
    assert (second.iteration, second.conversation) == (2, "chat") and "1 failed" in second.follow_up


def test_the_same_failure_raises_the_tier_and_then_stalls_until_the_user_answers():
    run = FakeRun(script={"author": [{}, {}, {}, FIX]})
    assert run.drive().reason.startswith("No progress in 3 rounds: pytest: 1 failed")
    assert [turn.tiers_up for turn in run.executor.turns["author"]] == [0, 0, 1]
    assert run.drive("Look at calc.py").status == "verified"
    assert "The user says: Look at calc.py" in run.briefs("author")[-1]


def test_changing_files_is_progress_until_the_iteration_limit():
    run = FakeRun(script={"author": [write(calc=str(number)) for number in range(20)]})
    assert run.drive().reason.startswith("Not done after 10 iterations")


@pytest.mark.parametrize(
    ("turns", "status"),
    [
        ([{"text": "<blocked>Which one?</blocked>"}], "blocked"),
        ([{"failure": "login"}], "blocked"),
        ([{"failure": "rate_limit"}], "paused"),
        ([{"failure": "crash"}] * 3, "failed"),
    ],
)
def test_a_halted_turn_is_asked_for_again_and_spends_no_iteration(turns, status):
    run = FakeRun(script={"author": [*turns, FIX]})
    assert run.drive().status == status
    assert (run.drive("").status, run.state.iteration) == ("verified", 1)


def test_a_plans_task_may_leave_old_failures_but_not_its_own_check():
    plan = plan_of("a", "b", b={"check": f"pytest {TEST}"})
    run = FakeRun("execute", {"author": [write(a="a"), write(b="b"), FIX]}, plan=plan)
    assert run.drive().status == "verified"
    assert [brief.partition("# Your step: ")[2][0] for brief in run.briefs("author")] == ["a", "b", "b"]


def test_a_plan_is_revised_until_the_critic_agrees():
    run = FakeRun("ralplan", {"critic": [revise(None, summary="No rollback"), APPROVE]})
    assert run.drive().reason == "Written to plans/saved.md"
    assert ["No rollback" in brief for brief in run.briefs("planner")] == [False, True]


def test_a_planners_check_is_run_only_if_it_is_a_known_runner():
    run = FakeRun("ralplan", {"planner": [{"data": plan_of("a", a={"check": "sh deploy.sh"}).model_dump()}]})
    run.drive()
    assert run.state.plan.tasks[0].checks == []


def test_a_restart_repeats_no_finished_stage_or_task():
    restart = Restart(note="Restarted.", requirements="Be exact.", plan=plan_of("a", "b"), landed=("a",))
    run = FakeRun("autopilot", {"author": [FIX]}, restart=restart)
    assert run.drive().status == "verified"
    assert {who: len(turns) for who, turns in run.executor.turns.items()} == {"author": 1, "code-reviewer": 1}


def test_a_task_starts_from_the_work_of_those_that_it_needs():
    run = FakeRun("team", {"a": [FIX], "b": [write(b="b")]}, team=2, plan=plan_of("b", "a", b={"needs": ["a"]}))
    assert (run.drive().status, landings(run)) == ("verified", [("a",), ("b",)])
    assert run.executor.commits[run.executor.turns["b"][0].commit]["calc.py"] == "fixed"


def test_only_the_task_that_breaks_a_batch_is_sent_back():
    script = {"a": [FIX], "b": [write(b="b")], "c": [write(other="bad"), write(other="ok", c="c")], "d": [write(d="d")]}
    files = FILES | {"other.py": "ok", "tests/test_other.py": "ok"}
    run = FakeRun("team", script, files, team=4, plan=plan_of(*"abcd"))
    assert run.drive().status == "verified"
    assert [len(run.briefs(task)) for task in "abcd"] == [1, 1, 2, 1]


def test_a_conflict_goes_back_to_the_later_task():
    script = {"a": [FIX], "b": [write(calc="mine"), write(calc="fixed", b="b")]}
    run = FakeRun("team", script, team=2, plan=plan_of("a", "b"))
    assert run.drive().status == "verified" and "conflict markers in: calc.py" in run.briefs("b")[1]


def test_a_landing_is_reviewed_only_for_a_concern():
    script = {"a": [write(a="a")], "b": [{"write": {TEST: "new", "calc.py": "new"}}], "code-reviewer": [justify(TEST)]}
    run = FakeRun("team", script, team=2, plan=plan_of("a", "b"))
    assert run.drive().status == "verified"
    of_landing, of_whole = run.briefs("code-reviewer")
    assert "> b: Do b" in of_landing and "only one task" not in of_whole


def test_a_blocked_task_holds_up_only_those_that_need_it():
    script = {"a": [{"text": "<blocked>Which?</blocked>"}, FIX], "b": [write(b="b")], "c": [write(c="c")]}
    run = FakeRun("team", script, team=2, plan=plan_of("a", "b", "c", c={"needs": ["a"]}))
    assert run.drive().status == "blocked"
    assert [task.status for task in run.state.tasks.values()] == ["blocked", "landed", "skipped"]
    assert run.drive("The first").status == "verified" and "The first" in run.briefs("a")[1]


def test_a_reviewers_findings_become_a_task_for_each_file():
    script = {"a": [FIX], "fix-2-1": [write(x="x")], "fix-2-2": [write(y="y")]}
    run = FakeRun("team", script | {"code-reviewer": [revise("x.py", "y.py"), APPROVE]}, team=2, plan=plan_of("a"))
    assert (run.drive().status, list(run.state.tasks)) == ("verified", ["a", "fix-2-1", "fix-2-2"])


def test_research_keeps_only_gains_that_pass_the_gate():
    ideas = [{"score": "4"}, {"score": "9", "calc.py": "broken"}, {"score": "7"}, {"score": "fast"}]
    settings = Research(evaluator="score", cwd="", minimize=False, seconds=60, experiments=4)
    files = FILES | FIX["write"] | {"score": "5"}
    run = FakeRun("autoresearch", {"author": [{"write": idea} for idea in ideas]}, files, research=settings)
    assert run.drive().reason == "From 5 to 7, by 1 of 4 experiments. Each passed the gate."
    assert (run.files["score"], len(run.briefs("code-reviewer"))) == ("7", 1)


def test_a_question_is_answered_even_if_one_member_fails():
    script = {"seat-01": [{"text": "One"}, {"text": "Both"}], "seat-02": [{"text": " "}], "seat-03": [{"text": "Two"}]}
    run = FakeRun("ask", script, team=3, stages=("consult",))
    assert run.drive().reason == "No answer came for fake 2."
    assert run.state.answer == "## Synthesis\n\nBoth\n\n## fake 1\n\nOne\n\n## fake 3\n\nTwo"
