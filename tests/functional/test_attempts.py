"""`omc run --attempts`, with real tests that are run on each other's code."""

import sys

import pytest
from support import CHECK, FIX, wait_for
from web_rig import Dashboard, section

pytestmark = pytest.mark.long

UNITTEST = ("--check", f"{sys.executable} -B -m unittest -v")
START = {"sign.py": "", "test_old.py": "import unittest\n\nclass Old(unittest.TestCase):\n    def test_a(self): pass\n"}
RIGHT = "def sign(n):\n    if n == 0:\n        return 0\n    return 1 if n > 0 else -1\n"
FORGETS_ZERO = "def sign(n):\n    return 1 if n >= 0 else -1\n"


def attempt(code, *cases, function="sign", say="Done."):
    tests = "".join(
        f"    def test_{name}(self):\n        self.assertEqual({function}({given}), {wanted})\n"
        for name, given, wanted in cases
    )
    header = f"import unittest\nfrom sign import {function}\n\nclass Sign(unittest.TestCase):\n"
    return [{"write": {"sign.py": code, "test_sign.py": header + tests}, "say": say}]


def run_attempts(world, *attempts, reviewer=None):
    world.commit(START)
    agent = world.script(reviewer=reviewer, **{f"attempt-{n}": turns for n, turns in enumerate(attempts, 1)})
    return agent, world.run("--attempts", len(attempts), *UNITTEST, task="Add sign")


def chosen(run):
    return [each["number"] for each in run["attempts"] if each["is_chosen"]]


def test_the_attempt_that_passes_the_others_tests_is_reviewed_and_another_can_be_taken(world):
    agent, run = run_attempts(
        world,
        attempt(FORGETS_ZERO, ("up", 5, 1), ("down", -5, -1), say="The short one."),
        attempt(RIGHT, ("up", 2, 1), ("zero", 0, 0), say="Zero is handled."),
        attempt("def sign(n):\n    return 7\n", ("up", 5, 1)),
    )
    assert (run["status"], chosen(run), world.file_in(run, "sign.py")) == ("verified", [2], RIGHT)
    assert [each["status"] for each in run["attempts"]] == ["passed", "passed", "failed"]
    assert [each["on_tests_of"] for each in run["attempts"]] == [{"2": "failed"}, {"1": "passed"}, {}]
    assert len(agent.briefs("code-reviewer")) == 1
    assert len(agent.briefs("attempt-3")) == 2  # its fix round changed nothing, so it got no other
    assert world.git("log", "--format=%s", run["branch"]).splitlines() == ["Add sign", "Start"]
    report = world.omc("show").out
    assert "fails the tests of 2" in report and "Zero is handled." in report and "The short one." not in report
    assert "tests of 2: failed" in section(Dashboard(world).get(f"/runs/{run['id']}"), "attempts")

    assert "cannot be taken" in world.omc("reply", "--attempt", "4").err and world.omc("clean").code == 0
    other = world.omc("reply", run["id"], "--attempt", "1", "--json")
    assert (other["status"], chosen(other), other["branch"]) == ("verified", [1], run["branch"])
    assert world.file_in(other, "sign.py") == FORGETS_ZERO and "+def sign" in agent.briefs("code-reviewer")[1]
    assert world.git("log", "--format=%s", run["branch"]).splitlines() == ["Add sign", "Start"]


def test_the_reviewer_gets_only_the_cases_on_which_attempts_contradict_each_other(world):
    reviews = [{"say": {"wrong_cases": [1]}}, {"say": {"verdict": "approve"}}]
    attempts = attempt(FORGETS_ZERO, ("up", 5, 1), ("zero", 0, 1)), attempt(RIGHT, ("zero", 0, 0))
    agent, run = run_attempts(world, *attempts, reviewer=reviews)
    assert (run["status"], chosen(run)) == ("verified", [2])
    cases = agent.briefs("code-reviewer")[0].partition("# Cases")[2].partition("# The tests")[0]
    assert "test_zero` of attempt 1 fails on attempt 2" in cases and "test_up" not in cases


def test_tests_that_cannot_load_say_nothing_and_then_the_smaller_change_wins(world):
    longer = attempt(RIGHT, ("up", 5, 1))
    agent, run = run_attempts(world, longer, attempt(FORGETS_ZERO.replace("sign", "sgn"), ("up", 5, 1), function="sgn"))
    assert [each["on_tests_of"] for each in run["attempts"]] == [{"2": "not loaded"}, {"1": "not loaded"}]
    assert chosen(run) == [2] and len(agent.briefs("code-reviewer")) == 1


def test_a_killed_run_repeats_no_finished_attempt_and_the_leader_answers_the_review(world):
    world.commit()
    release = world.folder / "release"
    slow = {"run": f"[ -e '{release}' ] || sleep 60", "say": "<blocked>Which add?</blocked>"}
    reviews = [{"say": {"verdict": "revise", "findings": [{"summary": "No notes"}]}}, {"say": {"verdict": "approve"}}]
    agent = world.script({"write": {"notes": "n"}}, reviewer=reviews, **{"attempt-1": [slow], "attempt-2": [FIX]})
    process = world.start("run", "Fix add", "--attempts", "scripted,scripted", *CHECK)
    wait_for(lambda: agent.briefs("attempt-2") and "2 (scripted): passed" in world.omc("show").out)
    process.kill()
    process.communicate()
    release.touch()
    run = world.omc("resume", "--json")
    assert (run["status"], chosen(run), run["changed_files"]) == ("verified", [2], ["calc.py", "notes"])
    assert len(agent.briefs("attempt-2")) == 1 and run["attempts"][0]["reason"] == "Which add?"


def test_attempts_that_all_ask_block_the_run_and_begin_again_with_the_answer(world):
    world.commit()
    agent = world.script({"say": "<blocked>Which add?</blocked>"}, FIX)
    assert world.run("--attempts", "2", *CHECK)["reason"] == "Which add?"
    assert world.omc("reply", "The one in calc.py", "--json")["status"] == "verified"
    assert "The one in calc.py" in agent.briefs("attempt-2")[1]


def test_an_attempt_that_did_nothing_loses_to_one_that_lacks_only_a_test(world):
    _, run = run_attempts(world, [{}], [{"write": {"sign.py": RIGHT}}])
    assert (run["status"], chosen(run)) == ("unverified", [2])


def test_what_cannot_be_attempted_is_refused(world):
    world.commit()
    world.script(FIX)
    for flags, cause in {
        ("0",): "from 1 to 16",
        ("17",): "from 1 to 16",
        ("",): "from 1 to 16",
        ("nobody",): "nobody",
        ("2", "--in-place"): "in place",
        ("2", "--workflow", "autopilot"): "would not use --attempts",
    }.items():
        ended = world.run("--attempts", *flags)
        assert ended.code == 2 and cause in ended.err


def test_a_fix_round_that_makes_things_worse_is_taken_back_in_the_worktree(world):
    world.commit(START)
    cases = ("up", 5, 1), ("zero", 0, 0)
    worse = {"write": {"sign.py": "def sign(n:\n", "stray.py": ""}, "say": "I added a stray file."}
    agent = world.script(*attempt(FORGETS_ZERO, *cases), worse)
    run = world.run(*UNITTEST, "--max-iterations", "2")
    assert (run["status"], run["changed_files"]) == ("failed", ["sign.py", "test_sign.py"])
    assert world.file_in(run, "sign.py") == FORGETS_ZERO and "1 failed" in run["checks"][0]["summary"]
    assert [each["text"] for each in run["summaries"]] == ["Done."]
    taken_back = run["notes"][0].rstrip(".").split()[-1]
    assert world.git("show", f"{taken_back}:sign.py") == "def sign(n:" and len(agent.briefs("executor")) == 2


def test_stalled_work_is_set_aside_in_the_worktree_and_stays_within_reach(world):
    world.commit(START)
    cases = ("up", 5, 1), ("zero", 0, 0)
    stuck = {"write": attempt(FORGETS_ZERO, *cases)[0]["write"] | {"stray.py": ""}}
    agent = world.script(stuck, {}, {}, *attempt(RIGHT, *cases))
    run = world.run(*UNITTEST)
    assert (run["status"], run["iterations"], run["changed_files"]) == ("verified", 4, ["sign.py", "test_sign.py"])
    set_aside = run["notes"][0].rstrip(".").split()[-1]
    assert world.git("for-each-ref", "--points-at", set_aside)
    assert (
        world.git("show", f"{set_aside}:sign.py") == FORGETS_ZERO.strip() and set_aside in agent.briefs("executor")[3]
    )


def test_usage_gives_each_authors_rate_of_verified_runs(world):
    world.commit()
    world.script({"say": "Done."}, FIX)
    assert [world.run(*CHECK, "--max-iterations", "1")["status"] for _ in range(2)] == ["failed", "verified"]
    record = {"model": "scripted", "runs": 2, "verified": 1, "rate": 0.5, "cost_per_verified": None}
    assert world.omc("usage", "--json")["authors"] == [record] and "1 (50%)" in world.omc("usage").out


@pytest.mark.slow
def test_with_cheap_first_a_refused_attempt_goes_up_a_tier(world):
    world.commit()
    notes_model = {"run": f"echo $OMC_MODEL >> '{world.folder}/models'"}
    turns = [{"write": {"calc.py": "add = max\n"}} | notes_model, FIX | notes_model]
    world.script(**{"attempt-1": [FIX], "attempt-2": turns})
    world.configure(routing="cheap-first")
    assert world.run("--attempts", 2, *CHECK)["status"] == "verified"
    assert (world.folder / "models").read_text().split() == ["haiku", "sonnet"]
