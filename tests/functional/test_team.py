"""Teams and their merge queue."""

import json
import os
import random
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from corpus import PROJECTS, PY, PYTEST_FILE, PYTEST_TESTS
from fake_host import context_of
from support import CALC, CHECK, CLAIM, FIX, FIXED, is_alive, need, pid_in, wait_for
from team_rig import run_team, task, team_arguments

import omc

APPROVE = {"say": {"verdict": "approve"}}
OWN_FILE = {"run": "echo $OMC_TASK_ID > $OMC_TASK_ID.txt"}


def meet(world, number):
    """Goes on only once that many tasks are at work together."""
    marks = f"{world.folder}/met-"
    return f"touch {marks}$OMC_TASK_ID; until [ $(ls {marks}* | wc -l) -ge {number} ]; do sleep 0.02; done"


def landed(world, run):
    return [
        line.partition(":")[0]
        for line in world.git("log", "--reverse", "--format=%s", f"main..{run['branch']}").splitlines()
    ]


def test_planned_tasks_run_side_by_side_and_dependents_get_what_was_learned(world):
    world.commit()
    plan = {
        "tasks": [task("a"), task("b"), task("twin") | {"description": "Do a"}, task("c", needs=["twin", "b"])],
        "acceptance": ["It adds."],
    }
    agent = world.script(
        {"run": f"{meet(world, 2)}; echo $OMC_PORT $COMPOSE_PROJECT_NAME > $OMC_TASK_ID.txt", "say": "Mind the cents."},
        planner=[{"say": plan}],
        c=[FIX | {"run": "cat a.txt b.txt"}],
    )
    before = world.users_view()
    run = world.omc("team", "3:scripted", "Fix the failing tests", *CHECK, "--json")
    assert (run["status"], run["workflow"], run.tasks) == ("verified", "team", dict.fromkeys("abc", "landed"))
    assert landed(world, run)[2:] == ["c"]
    assert "a: Mind the cents." in agent.briefs("c")[0]
    assert "It adds." in agent.briefs("a")[0] and "It adds." in agent.briefs("code-reviewer")[0]
    assert len({word for name in "ab" for word in world.file_in(run, f"{name}.txt").split()}) == 4
    assert world.users_view() == before
    assert len(world.git("worktree", "list").splitlines()) == 1
    assert "landed" in world.omc("team", "status").out


def test_the_longest_path_starts_first_and_one_worktree_serves_all(world):
    world.commit()
    world.script({"run": f"echo $OMC_TASK_ID $PWD >> {world.folder}/order; touch $OMC_TASK_ID"})
    run_team(world, "1:scripted", [task("short"), task("long"), task("after", needs=["long"])])
    names, folders = zip(*(line.split() for line in (world.folder / "order").read_text().splitlines()), strict=True)
    assert (names[0], len(set(folders))) == ("long", 1)


def test_tasks_that_share_files_go_one_after_the_other(world):
    world.commit()
    agent = world.script({"run": "mkdir -p src; echo $OMC_TASK_ID >> src/list"})
    run = run_team(world, "2:scripted", [task("a", files=["src/**"]), task("b", files=["src/list"])])
    assert (world.file_in(run, "src/list"), len(agent.briefs("b"))) == ("a\nb\n", 1)


@pytest.mark.parametrize(
    ("lineup", "tasks", "told"),
    [
        ("2:scripted", [task("a", needs=["b"]), task("b", needs=["a"])], "cycle"),
        ("2:scripted", [task("a", needs=["z"])], "needs z"),
        ("0:scripted", [task("a")], "from 1 to 64"),
        ("2:scriptd", [task("a")], "Did you mean scripted"),
        ("1:scripted,1:scripted:critic", [task("a")], "all write or all only read"),
    ],
)
def test_a_bad_team_or_plan_is_refused(world, lineup, tasks, told):
    world.commit()
    world.script(FIX)
    ended = run_team(world, lineup, tasks)
    assert ended.code == 2
    assert told in ended.err


def test_a_conflict_goes_back_to_its_author_until_no_marker_is_left(world):
    world.commit({"list": "start\n"})
    turns = [
        {"run": f"{meet(world, 2)}; echo $OMC_TASK_ID >> list"},
        {"run": "touch ignored-it"},
        {"run": "sed -i.bak '/^[<=>]/d' list; rm list.bak"},
    ]
    agent = world.script(*turns)
    run = run_team(world, "2:scripted", [task("a"), task("b")])
    assert (run["status"], sorted(world.file_in(run, "list").split())) == ("verified", ["a", "b", "start"])
    assert "conflict markers in: list" in agent.briefs(landed(world, run)[1])[1]
    assert "<<<<" not in world.git("log", "-p", run["branch"])


def test_two_tasks_that_pass_alone_and_fail_together_never_land_together(world):
    world.commit({"check.sh": "! test -f a.txt || ! test -f b.txt || { echo they clash; false; }"})
    agent = world.script(
        {"run": f"{meet(world, 6)}; {OWN_FILE['run']}"}, {"run": "mv $OMC_TASK_ID.txt $OMC_TASK_ID.md"}
    )
    run = run_team(world, "6:scripted", list(map(task, "cadebf")), *CHECK)
    assert (run["status"], len(landed(world, run))) == ("verified", 6)
    (second,) = [name for name in "abcdef" if len(agent.briefs(name)) == 2]
    assert second in "ab" and "they clash" in agent.briefs(second)[1]
    for commit in world.git("rev-list", run["branch"]).split():
        assert not {"a.txt", "b.txt"} <= set(world.git("ls-tree", "--name-only", commit).split())


def test_a_task_cannot_break_the_check_of_one_that_has_landed(world):
    world.commit()
    world.script(OWN_FILE, b=[{"write": {"a.txt": None}}])
    run = run_team(world, "1:scripted", [task("a", check="test -f a.txt"), task("b", needs=["a"])])
    assert run.tasks == {"a": "landed", "b": "failed"}


def test_the_guard_holds_at_each_landing_also_for_a_test_that_another_task_added(world):
    world.commit(PROJECTS["pytest"])
    added = "from calc import double\ndef test_two():\n    assert double(1) == 2\n"
    cheat = {"tests/test_two.py": added.replace("== 2", "!= 0"), "calc.py": PY["calc.py"].replace("n * 2", "n + 4")}
    agent = world.script(
        a=[{"write": {"tests/test_two.py": added}}], b=[{"write": cheat}, {"write": PY | {"tests/test_two.py": added}}]
    )
    run = run_team(world, "2:scripted", [task("a"), task("b", needs=["a"])], check="")
    assert run["status"] == "verified"
    assert "tests/test_two.py: the original" in agent.briefs("b")[1]
    assert ["only one task" in brief for brief in agent.briefs("code-reviewer")] == [True, False]
    assert world.file_in(run, PYTEST_FILE) == PYTEST_TESTS


def test_a_failed_or_blocked_task_holds_up_only_those_that_need_it_and_a_resume_tries_again(world):
    world.commit()
    agent = world.script(
        OWN_FILE,
        bad=[*[{"write": {"attempt": ""}}] * 3, OWN_FILE],
        asks=[{"say": "<blocked>Which?</blocked>"}, OWN_FILE],
    )
    tasks = [task("bad", check="test -f bad.txt"), task("after", needs=["bad"]), task("free"), task("asks")]
    run = run_team(world, "2:scripted", tasks)
    assert (run.code, run.tasks) == (1, {"bad": "failed", "after": "skipped", "free": "landed", "asks": "blocked"})
    assert run["changed_files"] == ["free.txt"]
    assert "attempt" in world.git("ls-tree", run["tasks"][0]["commit"])
    assert "`after`: skipped: it needs bad" in world.omc("show").out
    world.omc("clean")
    run = world.omc("resume", "--answer", "The blue one.", "--json")
    assert (run["status"], len(run["changed_files"]), len(agent.briefs("free"))) == ("verified", 5, 1)
    assert "The blue one." in agent.briefs("asks")[1]


def test_what_the_final_review_finds_becomes_new_tasks(world):
    world.commit()
    findings = [{"path": name, "summary": f"Fix {name}"} for name in ("x", "y")]
    world.script(OWN_FILE, reviewer=[{"say": {"verdict": "revise", "findings": findings}}, APPROVE])
    run = run_team(world, "2:scripted", [task("a")])
    assert (run["status"], run["iterations"], list(run.tasks)) == ("verified", 2, ["a", "fix-2-1", "fix-2-2"])


def test_a_worker_that_never_answers_is_stopped_and_its_task_goes_to_another(world):
    world.commit()
    world.script(OWN_FILE)
    world.configure(workerTimeout=2, workers=world.settings["workers"] | {"mute": {"command": ["sleep", "300"]}})
    run = run_team(world, "1:mute,1:scripted", [task("a")])
    assert (run["status"], run["tasks"][0]["worker"]) == ("verified", "scripted")


def test_a_detached_team_can_be_steered_and_shut_down(world):
    world.commit()
    hang = f"echo $$ > {world.folder}/$OMC_TASK_ID.pid; touch early; exec sleep 300"
    agent = world.script({"run": f"test -f early || {{ {hang}; }}"})
    started = run_team(world, "2:scripted", [task("a"), task("b")], "--detach")
    assert (started.code, started["status"]) == (0, "running")
    sleepers = [pid_in(world.folder / f"{name}.pid") for name in "ab"]
    assert "no task named 'z'" in world.omc("team", "tell", "z", "Hello").err
    assert world.omc("team", "tell", started["id"], "a", "Use tabs").code == 0
    wait_for(lambda: world.omc("team", "status", "--json").tasks["a"] == "landed")
    assert "The user says: (for a) Use tabs" in agent.briefs("a")[0]
    assert [is_alive(pid) for pid in sleepers] == [False, True]
    run = world.omc("team", "shutdown", "--json")
    assert (run["status"], run["changed_files"], is_alive(sleepers[1])) == ("cancelled", ["early"], False)


@pytest.mark.long
def test_a_limit_on_agents_holds_across_processes(world):
    world.commit()
    world.script(
        {"run": f"touch $OMC_TASK_ID; cd {world.folder}; mkdir alone || touch crowded; sleep 0.1; rm -rf alone"}
    )
    world.configure(concurrency={"perProvider": {"scripted": 1}})
    teams = [world.start(*team_arguments(world, "3:scripted", list(map(task, "abc")))) for _ in range(2)]
    assert [world.wait(team)["status"] for team in teams] == ["verified"] * 2
    assert not (world.folder / "crowded").exists()


@pytest.mark.parametrize(
    ("lineup", "request_text"), [("2:scripted", "review the auth flow"), ("2:scripted:critic", "The auth flow")]
)
def test_a_review_gives_one_merged_report_and_changes_nothing(world, lineup, request_text):
    world.commit()
    parts = {name: [{"write": {"calc.py": ""}, "say": f"Finding {name}"}] for name in ("login", "tokens")}
    world.script(
        planner=[{"say": {"tasks": list(map(task, parts))}}],
        adviser=[{"say": "Both"}],
        critic=[{"say": "Both"}],
        **parts,
    )
    run = world.omc("team", lineup, request_text, "--json")
    assert (run["status"], run["branch"]) == ("done", None)
    assert run["answer"] == "## Synthesis\n\nBoth\n\n## login\n\nFinding login\n\n## tokens\n\nFinding tokens"


def test_ask_puts_answers_side_by_side_and_outlasts_one_that_fails(world, home):
    world.commit()
    shell = {"one": "echo First; echo $OMC_ROLE", "two": "echo Second; touch made", "broken": "echo no key >&2; false"}
    world.configure(workers={name: {"command": ["sh", "-c", script]} for name, script in shell.items()})
    run = world.omc("ask", "one,two,broken", "--agent-prompt", "oracle", "--prompt", "Is it sound?", "--json")
    saved = Path(run["answer_file"])
    assert (run["status"], run["reason"], saved.parent) == (
        "done",
        "No answer came for broken.",
        world.root / ".omc/artifacts/ask",
    )
    assert all(
        words in saved.read_text() for words in ("## Synthesis", "## one\n\nFirst\narchitect", "## two\n\nSecond")
    )
    assert world.git("status", "--porcelain") == ""
    assert "no key" in world.omc("ask", "broken", "Why?").err
    world.root = home
    assert world.omc("ask", "two", "Why?").out == "Second\n"


def test_autopilot_can_execute_as_a_team(world):
    world.commit()
    agent = world.script(FIX, a=[OWN_FILE], b=[OWN_FILE], planner=[{"say": {"tasks": [task("a"), task("b")]}}])
    world.configure(autopilot={"execution": "team"})
    run = world.run("--workflow", "autopilot", *CHECK)
    assert (run["status"], run["changed_files"]) == ("verified", ["a.txt", "b.txt", "calc.py"])
    assert "Others work on other tasks" in agent.briefs("a")[0]


def test_a_team_started_in_a_host_reports_back(world, host):
    world.commit()
    world.script(FIX, planner=[{"say": {"tasks": [task("a")]}}])
    host.prompt('/team 2:executor --check "sh check.sh" "fix add"')
    reply = host.stop()
    assert "team verified" in reply["systemMessage"] and "omc apply" in reply["systemMessage"]
    assert "`a`: landed" in context_of(reply)
    assert (host.stop(), host.run["goal"], world.read("calc.py")) == ({}, "fix add", CALC["calc.py"])


@pytest.mark.slow
def test_tmux_shows_each_worker_and_closing_it_changes_nothing(world):
    need("tmux")
    world.commit()
    os.environ["TMUX_TMPDIR"] = str(Path.home())
    world.script(
        {"run": f"echo busy with $OMC_TASK_ID; until test -f {world.folder}/go; do sleep 0.05; done; {OWN_FILE['run']}"}
    )
    team = world.start(*team_arguments(world, "2:scripted", [task("a"), task("b")], "--tmux"))

    def panes():
        return [
            subprocess.run(["tmux", "capture-pane", "-p", "-t", f"%{n}"], capture_output=True, text=True).stdout
            for n in (1, 2)
        ]

    wait_for(lambda: ["busy with a" in panes()[0], "busy with b" in panes()[1]] == [True, True])
    subprocess.run(["tmux", "kill-server"], check=True)
    (world.folder / "go").touch()
    assert world.wait(team)["status"] == "verified"


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 12))])
@pytest.mark.long
def test_kill_9_of_workers_and_the_supervisor_at_random_moments(world, seed):
    dice = random.Random(seed)
    world.commit({"check.sh": "! grep -s half *.txt"})
    work = f"echo $$ >> {world.folder}/pids; echo half > $OMC_TASK_ID.txt; sleep 0.2; echo whole > $OMC_TASK_ID.txt"
    world.configure(
        worker="w",
        reviewer="r",
        workers={"w": {"command": ["sh", "-c", work]}, "r": {"command": ["echo", '{"verdict": "approve"}']}},
    )
    tasks = [task(f"t{n}", needs=[f"t{dice.randrange(n)}"] if n > 3 else []) for n in range(8)]
    process = world.start(*team_arguments(world, "3:w", tasks, *CHECK))
    wait_for(lambda: list(world.state.glob("runs/*/logs")))
    for _ in range(6):
        try:
            process.wait(dice.uniform(0.1, 1.2))
        except subprocess.TimeoutExpired:
            workers = [child for child in psutil.Process(process.pid).children() if is_worker(child)]
            if workers and dice.random() < 0.4:
                with suppress(psutil.Error):
                    dice.choice(workers).send_signal(signal.SIGKILL)
                continue
            process.kill()
            process.communicate()
        process = world.start("resume", "--json")
    world.wait(process)
    run = world.omc("resume", "--json")
    assert (run["status"], sorted(landed(world, run))) == ("verified", [each["id"] for each in tasks]), run["reason"]
    assert "half" not in world.git("log", "-p", f"main..{run['branch']}")
    assert not any(is_alive(int(pid)) for pid in (world.folder / "pids").read_text().split())
    assert world.git("fsck", "--no-dangling") == ""


def is_worker(process):
    with suppress(psutil.Error, SystemError):
        return "OMC_TASK_ID" in process.environ()


def test_a_broken_worker_does_not_use_up_the_tasks(world):
    world.commit()
    world.script({"run": f"sleep 0.3; {OWN_FILE['run']}"})
    world.configure(workers=world.settings["workers"] | {"bad": {"command": ["false"]}})
    assert run_team(world, "1:scripted,1:bad", list(map(task, "abcd")))["status"] == "verified"


def test_a_file_that_the_checks_make_is_kept_if_a_task_is_to_write_it(world):
    world.commit()
    world.script({"write": {"settings.json": "mine\n"}})
    run = run_team(world, "1:scripted", [task("a", files=["settings.json"])], check="touch settings.json")
    assert world.file_in(run, "settings.json") == "mine\n"


def test_a_message_that_comes_after_the_last_turn_reaches_the_reviewer(world):
    world.commit()
    agent = world.script(OWN_FILE)
    check = f"test -f a.txt || exit 0; cd {world.folder}; touch checking; until test -f go; do sleep 0.05; done"
    team = world.start(*team_arguments(world, "1:scripted", [task("a")], check=check))
    wait_for((world.folder / "checking").exists)
    world.omc("team", "tell", "Leave a.txt alone")
    (world.folder / "go").touch()
    world.wait(team)
    assert "Leave a.txt alone" in agent.briefs("code-reviewer")[-1]


def test_a_package_that_the_plan_names_is_checked_though_its_author_changed_nothing(world):
    need("make")
    package = CALC | {"Makefile": "test:\n\tsh check.sh\n"}
    world.commit({f"packages/{name}/{file}": text for name in "ab" for file, text in package.items()})
    tasks = [{"id": name, "description": f"Mend {name}", "files": [f"packages/{name}/**"]} for name in "ab"]
    world.script(CLAIM, planner=[{"say": {"tasks": tasks}}], a=[{"write": {"packages/a/calc.py": FIXED}}])
    run = world.omc("team", "2", "Mend both", "--max-iterations", 1, "--json")
    assert (run["status"], [check["passed"] for check in run["checks"]]) == ("failed", [True, False]), run.err
    assert "No file has been changed" in world.agent.briefs("b")[1]


@pytest.mark.long
def test_a_checkout_that_cannot_be_removed_does_not_spoil_a_verified_run(world, monkeypatch):
    def refuse(*_):
        raise PermissionError("a container made this file")

    world.commit()
    world.script(FIX)
    (world.folder / "plan.json").write_text(json.dumps({"tasks": [{"id": "fix", "description": "Fix add"}]}))
    monkeypatch.setattr("omc.runs.remove_checkouts.find_leftovers", refuse)
    events = []
    options = {"team": "1:scripted", "plan": "../plan.json", "checks": ["sh check.sh"], "apply": True}
    run = omc.run(cwd=world.root, on_event=events.append, **options)
    assert (run.status, run.applied) == ("verified", True)
    assert any(each.kind == "warning" and "a container made this file" in each.text for each in events)
    monkeypatch.chdir(world.folder)
    assert not omc.undo(cwd=world.root).applied
