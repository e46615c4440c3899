"""Loops in a host, through the installed hooks."""

import json
import signal
import sqlite3
import subprocess
import sys

import pytest
from fake_host import context_of
from support import CALC, FIX, FIXED, is_alive, pid_in, wait_for

pytestmark = pytest.mark.long

RALPH = "ralph: fix add --check 'sh check.sh'"
HOT_PATH_MAY_IMPORT = ("omc.core", "omc.hosts", "omc.knowledge", "omc.models")
SLOW_MODULES = {"typing", "dataclasses", "subprocess", "site", "pydantic", "psutil", "click", "rich", "yaml"}


@pytest.fixture
def looping(world, host):
    world.commit()
    world.script(FIX)
    assert "`cancelomc` stops it" in host.prompt(f"{RALPH} --max-iterations 3")["systemMessage"]
    return host


def test_a_limit_of_three_gives_three_and_ends_with_one_line(world, looping):
    assert looping.run["status"] == "running"
    replies = []
    for number in range(4):
        world.write({"notes": str(number)})
        replies.append(looping.stop())
    assert ["AssertionError" in context_of(reply) for reply in replies] == [True, True, False, False]
    assert "ralph failed: Not done after 3 iterations" in replies[2]["systemMessage"]
    assert "\n" not in replies[2]["systemMessage"] and replies[3] == {}
    assert "ralph failed" in context_of(looping.prompt("What happened?"))


def test_checks_run_in_the_users_checkout_and_what_they_make_is_no_part_of_the_work(world, host):
    world.commit(CALC | {".gitignore": "local-tool"})
    world.write({"local-tool": ""})
    world.script()
    host.prompt("ralph: fix add --check 'date > report.txt; test -f local-tool && sh check.sh'")
    world.write({"calc.py": FIXED})
    assert "ralph verified" in host.stop()["systemMessage"]
    assert host.run["changed_files"] == ["calc.py"]


def test_a_check_during_which_the_files_changed_does_not_count(world, host):
    world.commit()
    world.script()
    host.prompt(
        f"ralph: fix add --max-iterations 1 --check 'test -d .git && cp {world.folder}/fixed calc.py; sh check.sh'"
    )
    (world.folder / "fixed").write_text(FIXED)
    world.write({"notes": ""})
    assert "ralph failed" in host.stop()["systemMessage"]


def test_other_conversations_are_left_alone_and_keep_their_own_goals(world, looping):
    assert looping.stop(session="two") == looping.stop(session="") == {}
    world.write({"a/b/file": ""})
    looping.prompt("ralph: write notes --check 'test -f notes'", session="two", cwd="a/b")
    assert "test -f notes" in context_of(looping.stop(session="two", cwd="a"))
    assert "check.sh" in context_of(looping.stop())
    assert [(run["goal"], run["iterations"]) for run in world.omc("status", "--json").json] == [
        ("write notes", 2),
        ("fix add", 2),
    ]
    assert world.git("status", "--porcelain", "--ignored") == "?? a/"


@pytest.mark.parametrize("words", ["cancelomc", "ralph cancel"])
def test_cancelling_is_done_by_the_prompt_hook(world, looping, words):
    assert looping.prompt(words)["decision"] == "block"
    assert (looping.stop(), looping.run["status"]) == ({}, "cancelled")
    assert "No loop is running" in looping.prompt(words)["reason"]
    assert len(world.omc("status", "--json").json) == 1


@pytest.mark.parametrize("how", ["cancel", "escape"])
def test_stopping_while_the_stop_hook_is_at_work(world, host, how):
    world.commit()
    world.script()
    pid = world.folder / "pid"
    host.prompt(f"ralph: fix add --check 'test -f slow && echo $$ > {pid} && sleep 300; false'")
    world.write({"slow": ""})
    hook = host.begin("Stop")
    check = pid_in(pid)
    if how == "cancel":
        world.omc("cancel")
        assert not context_of(host.finish(hook))
    else:
        hook.terminate()
        hook.communicate()
    wait_for(lambda: not is_alive(check))
    assert not context_of(host.stop())
    assert wait_for(lambda: host.run["status"] != "running") and host.run["status"] == (
        "cancelled" if how == "cancel" else "paused"
    )


@pytest.mark.parametrize(("event", "why"), [("Interrupt", "interrupted"), ("StopFailure", "rate_limit")])
def test_after_esc_or_an_api_failure_nothing_is_pushed_until_the_user_says_so(world, looping, event, why):
    looping.fire(event, error="rate_limit")
    assert why in looping.prompt("Something else")["systemMessage"]
    assert looping.stop() == {}
    assert looping.run["status"] == "paused"
    assert "still open" in world.omc("resume").err
    assert "fix add" in context_of(looping.prompt("ralph"))
    world.write({"calc.py": FIXED})
    assert "verified" in looping.stop()["systemMessage"]
    assert looping.run["iterations"] == 1


@pytest.mark.parametrize(
    ("event", "code", "status"),
    [
        ("StopFailure", 0, "paused"),
        ("Interrupt", 0, "paused"),
        ("SessionEnd", 0, "interrupted"),
        ("Stop", -signal.SIGTERM, "running"),
    ],
)
def test_an_exiting_hosts_sigterm_stops_no_hook_that_records_the_end(world, looping, event, code, status):
    given = {"hook_event_name": event, "session_id": "one", "cwd": str(world.root), "error": "rate_limit"}
    with subprocess.Popen(looping.hook_command, cwd=world.root, stdin=subprocess.PIPE) as hook:
        hook.stdin.write(b" " * 2**21)  # more than a pipe holds, so the hook has begun to read
        hook.terminate()
        hook.stdin.write(json.dumps(given).encode())
    assert hook.returncode == code
    wait_for(lambda: looping.run["status"] == status)  # the driver may still be at its first step


def test_a_lock_that_a_killed_git_left_does_not_hold_up_a_loop(world, looping):
    looping.stop()
    world.write({f".git/refs/omc/{looping.run['id']}/latest.lock": "", "calc.py": FIXED})
    assert "verified" in looping.stop()["systemMessage"]


def test_a_loop_whose_host_has_gone_can_be_finished_headless(world, looping):
    looping.stop()
    looping.fire("SessionEnd")
    assert looping.run["status"] == "interrupted"
    assert (world.omc("resume", "--json")["status"], world.read("calc.py")) == ("verified", FIXED)


def test_the_goal_comes_back_after_a_compaction(looping):
    assert "The goal: fix add" in context_of(looping.fire("SessionStart", source="compact"))


def test_near_the_hosts_cap_the_loop_is_neither_running_nor_verified(looping):
    env = {"CLAUDE_CODE_STOP_HOOK_BLOCK_CAP": "2"}
    assert context_of(looping.stop(env=env))
    assert "paused" in looping.stop(env=env, stop_hook_active=True)["systemMessage"]
    assert looping.run["status"] == "paused"


def test_the_stop_passes_while_background_agents_work_but_not_for_a_dev_server(looping):
    assert looping.stop(background_tasks=[{"type": "subagent", "status": "running"}]) == {}
    assert context_of(looping.stop(background_tasks=[{"type": "shell", "status": "running"}]))


def test_a_completion_phrase_asks_for_the_gate_and_never_replaces_it(world, host):
    world.commit()
    world.script()
    host.prompt("fix add, ulw --completion-signal 'ALL GOOD' --check 'sh check.sh'")
    assert "say: ALL GOOD" in context_of(host.stop())
    assert "AssertionError" in context_of(host.stop("ALL GOOD"))


@pytest.mark.parametrize(
    ("prompt", "env"),
    [
        ("<task-notification>\nralph: fix it, ulw", {}),
        (RALPH, {"OMC_ROLE": "executor"}),
        (RALPH, {"OMC_OFF": "1"}),
        ("/ralph the user's own skill", {}),
        ("autopilot: build it", {}),
    ],
)
def test_what_starts_no_loop(world, host, prompt, env):
    world.commit(
        CALC | {".claude/skills/ralph/SKILL.md": "Mine.", ".omc/config.jsonc": '{"disabledSkills": ["autopilot"]}'}
    )
    world.script()
    assert host.prompt(prompt, env=env) == {}
    assert world.omc("status", "--json").json == []


def test_a_bad_request_is_refused_before_the_model_is_called_and_the_old_loop_stays(looping):
    assert "--max-iterations should be" in looping.prompt("ralph: other --max-iterations many")["reason"]
    assert (looping.run["goal"], looping.run["status"]) == ("fix add", "running")


def test_only_the_user_can_replace_a_loop(world, looping):
    call = {"tool_name": "Skill", "tool_input": {"skill": "omc:ralph", "args": "something easier"}}
    assert "No loop was started" in context_of(looping.fire("PostToolUse", **call))
    looping.prompt("ralph: write docs")
    assert [(run["goal"], run["status"]) for run in world.omc("status", "--json").json] == [
        ("write docs", "running"),
        ("fix add", "cancelled"),
    ]


def test_a_model_cannot_name_just_any_command_as_a_check(world, host):
    world.commit()
    call = {"tool_name": "Skill", "tool_input": {"skill": "omc:ralph", "args": "go --check 'touch pwned'"}}
    assert "not a known test runner" in context_of(host.fire("PostToolUse", **call))


def test_the_reviewer_hears_what_led_to_the_goal_and_what_the_user_added(world, host):
    world.commit()
    agent = world.script()
    transcript = world.folder / "transcript.jsonl"
    transcript.write_text('{"type": "user", "message": {"content": "add() subtracts 日本語 🙂"}}\n{"type": "other"}\n')
    host.prompt(
        "ralph: do that 🙂 --check 'sh check.sh'",
        transcript_path=str(transcript),
        env={"LC_ALL": "C", "PYTHONIOENCODING": "cp1252"},
    )
    host.prompt("And keep it short")
    world.write({"calc.py": FIXED})
    host.stop()
    assert all(
        words in agent.briefs("code-reviewer")[0]
        for words in ("do that 🙂", "subtracts 日本語 🙂", "And keep it short")
    )


@pytest.mark.slow
@pytest.mark.smoke
def test_ralplan_then_start_work_then_verify(world, host):
    world.commit()
    world.script(planner=[{"say": {"tasks": [{"id": "fix", "description": "Use a plus"}]}}])
    world.configure(checks=["sh check.sh"])
    assert "End your turn" in context_of(host.prompt("ralplan this fix of add"))
    assert "ralplan done" in host.stop()["systemMessage"]
    host.prompt("/start-work")
    assert "Use a plus" in context_of(host.stop())
    world.write({"calc.py": FIXED})
    assert "execute verified" in host.stop()["systemMessage"]
    host.prompt("/omc-verify")
    assert "verify verified" in host.stop()["systemMessage"]


def test_a_fault_in_the_driver_lets_the_host_go_on_and_verifies_nothing(world, looping):
    wait_for(lambda: looping.run["iterations"])
    with sqlite3.connect(world.state / "omc.db") as database:
        database.execute("UPDATE runs SET spec = '{}'")
    world.write({"calc.py": FIXED})
    assert "its driver failed" in looping.stop()["systemMessage"]
    assert looping.run["status"] == "paused"


def test_hints_and_switches(world, host):
    assert "omc:explore" in context_of(host.prompt("deepsearch for auth middleware"))
    assert "omc: agent" in context_of(host.fire("SessionStart", source="startup"))
    assert host.fire("SessionStart", source="resume") == {}
    world.configure(disabledHooks=["hints", "delegation"], disabledAgents=["writer"])
    assert host.prompt("ultrathink about this") == host.fire("SessionStart", session="two") == {}
    assert not (host.plugin / "agents/writer.md").exists()


@pytest.mark.parametrize(
    ("job", "event"), [("hook", "UserPromptSubmit"), ("hook", "Stop"), ("hook", "SessionStart"), ("hud", "")]
)
def test_the_hot_path_imports_little(world, host, job, event):
    world.commit()
    host.fire("SessionStart")
    argv = [sys.executable, "-X", "importtime", *host.hook_command[1:-1], job]
    given = f'{{"session_id": "one", "hook_event_name": "{event}", "prompt": "hello", "cwd": "{world.root}"}}'
    lines = subprocess.run(argv, input=given, capture_output=True, text=True).stderr.splitlines()
    modules = {line.rpartition("|")[2].strip() for line in lines[1:]}
    assert "omc.hosts.entry" in modules
    assert not modules & SLOW_MODULES
    assert all(
        name == "omc" or name.startswith(HOT_PATH_MAY_IMPORT) or name.split(".")[0] in sys.stdlib_module_names
        for name in modules
    )


def test_code_that_the_author_hides_from_git_does_not_count(world, host):
    world.commit({"check.sh": ". ./hidden.sh || exit 1"})
    world.script()
    host.prompt("ralph: fix it --max-iterations 1 --check 'sh check.sh'")
    world.write({"hidden.sh": "true", ".gitignore": "hidden.sh"})
    assert "ralph failed" in host.stop()["systemMessage"]


def test_a_models_check_is_added_to_the_projects(world, host):
    world.commit()
    world.script()
    world.configure(checks=["sh check.sh"])
    call = {"tool_name": "Skill", "tool_input": {"skill": "omc:ralph", "args": "fix add --check 'make lint'"}}
    assert "`sh check.sh`, `make lint`" in context_of(host.fire("PostToolUse", **call))


def test_a_keyword_counts_after_an_editors_note_and_not_inside_it(world, host):
    world.commit()
    world.script()
    note = f"<ide_selection>The user selected:\n{RALPH}\n</ide_selection>\n"
    assert host.prompt(f"{note}What is this?") == host.prompt(note) == {}
    assert "up to 3 rounds" in host.prompt(f"{note}{RALPH} --max-iterations 3")["systemMessage"]
    assert host.run["goal"] == "fix add"


LIMIT_HAS_RESET = "Your claude.ai usage limit has reset. Continue the task you were working on."


@pytest.mark.parametrize("words", [LIMIT_HAS_RESET, pytest.param("continue", marks=pytest.mark.long)])
def test_a_loop_that_a_usage_limit_paused_goes_on_with_the_host(world, looping, words):
    looping.fire("StopFailure", error="rate_limit")
    assert looping.prompt(words)["systemMessage"] == "omc: The loop goes on. `cancelomc` stops it."
    world.write({"calc.py": FIXED})
    assert "verified" in looping.stop()["systemMessage"]
    assert words not in world.agent.briefs("code-reviewer")[0]


def test_the_end_of_a_usage_limit_does_not_undo_the_users_pause(looping):
    looping.fire("Interrupt")
    assert looping.prompt(LIMIT_HAS_RESET) == {}
    assert looping.run["status"] == "paused"


def test_the_user_sees_which_check_is_running_and_how_each_ended(world, host):
    world.commit()
    world.script()
    world.configure(checks=["true", "test -f slow && until test -f ../go; do sleep .1; done; false"])
    host.prompt("ralph: fix add")
    world.write({"slow": ""})
    hook = host.begin("Stop")
    wait_for(lambda: "ralph 1/10 ▸ test -f slow" in host.status_line())
    (world.folder / "go").touch()
    failed = "✗ test -f slow && until test -f .…: exit 1"
    assert host.finish(hook)["systemMessage"] == f"omc: {failed} · ✓ true"
    assert host.status_line().endswith(f"ralph 2/10 {failed}")


def test_only_a_loops_task_tools_are_spared_the_permission_prompt(looping):
    def decision(name, **fields):
        reply = looping.fire("PreToolUse", tool_name=name, **fields)
        return reply.get("hookSpecificOutput", {}).get("permissionDecision")

    assert decision("mcp__plugin_omc_omc__TaskCreate") == "allow"
    assert decision("mcp__plugin_omc_omc__TaskCreate", session="two") is None
    assert {decision(name) for name in ("mcp__plugin_omc_omc__task", "mcp__other__TaskCreate", "Bash")} == {None}


def test_a_detected_check_that_cleans_the_repository_spares_the_users_ignored_files(world, host):
    world.commit(CALC | {"Makefile": "test:\n\tgit clean -xdf\n\tsh check.sh\n", ".gitignore": "notes.txt\n"})
    world.write({"notes.txt": "Mine"})
    world.script(FIX)
    host.prompt("ralph: fix add")
    world.write({"calc.py": FIXED})
    assert "verified" in host.stop()["systemMessage"]
    assert world.read("notes.txt") == "Mine"
