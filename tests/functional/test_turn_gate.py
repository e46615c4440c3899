"""`gateTurns`: every turn that changed code is gated, with no keyword. Through the installed hooks."""

import os
import pty
import shutil
import subprocess

import pytest
from corpus import PROJECTS, PY_FIXED, UNITTEST_FILE, UNITTEST_TESTS
from fake_host import context_of
from support import BROKEN, CALC, FIXED, is_alive, pid_in, wait_for, write

long = pytest.mark.long


class Conversation:
    """Fires the hooks around each thing that the model does."""

    def __init__(self, host, session="one"):
        self.host, self.world, self.session = host, host.world, session

    def prompt(self, text="Fix add", **fields):
        return self.host.prompt(text, session=self.session, **fields)

    def call(self, tool, arguments, **fields):
        return self.host.fire("PreToolUse", session=self.session, tool_name=tool, tool_input=arguments, **fields)

    def edit(self, files):
        for name, text in files.items():
            self.call("Write", {"file_path": str(self.world.root / name)})
            self.world.write({name: text})

    def shell(self, files, **fields):
        self.call("Bash", {"command": "make it"}, **fields)
        self.world.write(files)

    def stop(self, said="Done.", **fields):
        return self.host.stop(said, session=self.session, **fields)


@pytest.fixture
def chat(world, host):
    world.configure(gateTurns="checks", checks=["sh check.sh"])
    return Conversation(host)


def runs(world):
    return world.omc("status", "--json").json


@long
def test_a_break_through_the_shell_is_sent_back_and_the_users_edits_are_not_the_models(world, chat):
    world.commit(CALC | {"calc.py": FIXED})
    world.write({"mine.py": "def unfinished(:"})
    chat.prompt()
    chat.shell({"calc.py": BROKEN, "new.py": ""})
    reply = chat.stop()
    assert "AssertionError" in context_of(reply) and reply["systemMessage"] == "omc: ✗ sh check.sh: exit 1"
    chat.edit({"calc.py": FIXED})
    assert "turn unverified" in chat.stop("Is that enough?")["systemMessage"]
    (run,) = runs(world)
    assert (run["goal"], run["changed_files"], run["branch"], run["review"]) == ("Fix add", ["new.py"], None, None)
    assert world.git("branch") == "* main"


def test_a_turn_that_only_reads_starts_no_program(world, chat, home):
    world.commit()
    chat.prompt("Hello")
    write(home, {"bin/git": f"#!/bin/sh\ntouch {home}/ran"})
    (home / "bin/git").chmod(0o755)
    os.environ["PATH"] = f"{home}/bin:{os.environ['PATH']}"
    assert chat.prompt("Why does add subtract?") == chat.call("Bash", {"command": "git log -3 | head"}) == {}
    assert chat.call("mcp__plugin_omc_omc__lsp_symbols", {"file_path": "calc.py"}) == {}
    world.write({"calc.py": "by the user, meanwhile"})
    assert chat.stop() == {} and not (home / "ran").exists()


def test_after_a_command_that_changed_nothing_the_stop_runs_one_git_status(world, chat, home):
    world.commit()
    world.write({"calc.py": "uncommitted", "new file.py": ""})
    chat.prompt()
    chat.shell({})
    write(home, {"bin/git": f'#!/bin/sh\necho "$@" >> {home}/ran; exec {shutil.which("git")} "$@"'})
    (home / "bin/git").chmod(0o755)
    assert chat.stop(env={"PATH": f"{home}/bin:{os.environ['PATH']}"}) == {}
    (command,) = (home / "ran").read_text().splitlines()
    assert " status " in command


@long
def test_a_second_edit_of_an_uncommitted_file_is_noticed(world, chat):
    world.commit()
    world.write({"calc.py": FIXED})
    chat.prompt()
    chat.shell({"calc.py": BROKEN.replace("-", "*")})
    assert "AssertionError" in context_of(chat.stop())


@long
def test_turns_that_change_no_code_pass_silently(world, chat):
    world.commit()
    world.git("checkout", "-qb", "other")
    world.commit({"theirs.py": "x = 1"})
    world.git("checkout", "-q", "main")
    for files in ({}, {"README.md": "Docs", ".claude/settings.local.json": "{}", "test.log": "output"}):
        chat.prompt()
        chat.shell(files)
        assert chat.stop() == {}
    for command in (["merge", "-q", "other"], ["stash"]):
        world.write({"calc.py": "# the user's"})
        chat.prompt()
        chat.shell({})
        world.git(*command)
        assert chat.stop() == {}
    chat.prompt()
    chat.edit({"calc.py": "half done("})
    assert chat.stop(permission_mode="plan") == {}
    assert runs(world) == []


@long
def test_a_fix_is_checked_even_if_it_is_committed_and_a_weakened_test_reaches_the_user(world, host):
    world.commit(PROJECTS["unittest"])
    world.configure(gateTurns="checks")
    chat = Conversation(host)
    chat.prompt()
    chat.shell({})
    world.commit({"calc.py": PY_FIXED})
    assert "turn checked: " in chat.stop()["systemMessage"]
    assert (host.run["status"], host.run["proof"]["kind"]) == ("checked", "fixed")
    assert host.status_line().endswith("turn checked")
    assert "only checked one turn" in world.omc("reply", "and more").err
    chat.prompt("Make it quicker")
    chat.edit({UNITTEST_FILE: UNITTEST_TESTS.replace("    def test_add", "    @unittest.skip('')\n    def test_add")})
    told = chat.stop("Is that all?")["systemMessage"]
    assert "turn unverified" in told and UNITTEST_FILE in told and "newly skipped" in told


@pytest.mark.slow
def test_a_check_that_failed_before_sends_nobody_back_and_only_the_idle_notice_is_sent(world, chat):
    world.commit()
    notices = world.folder / "notices"
    world.configure(
        notifications={"file": {"enabled": True, "path": str(notices), "format": "json"}, "events": ["idle", "ended"]}
    )
    chat.prompt()
    chat.edit({"other.py": ""})
    reply = chat.stop()
    assert not context_of(reply) and "✗ sh check.sh: fails as before this turn" in reply["systemMessage"]
    (notice,) = wait_for(lambda: notices.exists() and notices.read_text()).splitlines()
    assert "The agent has finished" in notice


@long
@pytest.mark.parametrize(
    "how",
    [
        "escape",
        pytest.param("no event", marks=pytest.mark.slow),
        pytest.param("a question", marks=pytest.mark.slow),
        pytest.param("escape in the gate", marks=pytest.mark.slow),
    ],
)
def test_what_an_unfinished_turn_broke_is_judged_with_the_next_change(world, chat, how):
    world.commit(CALC | {"calc.py": FIXED})
    pid = world.folder / "pid"
    hang = f"test -f slow.py && test ! -f {pid} && echo $$ > {pid} && sleep 300"
    world.configure(checks=[f"{hang}; sh check.sh"], sandbox={"allowWrite": [str(world.folder)]})
    chat.prompt("Rework add")
    chat.edit({"calc.py": BROKEN})
    if how == "a question":
        reply = chat.stop("Which sign?")
        assert not context_of(reply) and "was not sent back" in reply["systemMessage"]
    elif how != "no event":
        if how == "escape in the gate":
            chat.edit({"slow.py": ""})
            hook = chat.host.begin("Stop")
            check = pid_in(pid)
            hook.terminate()
            hook.communicate()
            wait_for(lambda: not is_alive(check))
        chat.host.fire("Interrupt")
    chat.prompt("What does it do now?")
    assert chat.stop() == {}
    world.write({"mine.py": ""})
    chat.prompt("Use a plus")
    chat.edit({"other.py": ""})
    assert "AssertionError" in context_of(chat.stop())
    assert runs(world)[0]["goal"] == "Rework add\n\nUse a plus"
    chat.stop()
    assert {"calc.py", "other.py", "mine.py"} & set(runs(world)[0]["changed_files"]) == {"calc.py", "other.py"}


@long
def test_another_conversations_edits_are_not_this_ones_but_a_subagents_are(world, chat):
    world.commit(CALC | {"calc.py": FIXED})
    other = Conversation(chat.host, "two")
    chat.prompt()
    chat.shell({})
    other.prompt()
    other.edit({"calc.py": BROKEN})
    assert chat.stop() == {}
    chat.prompt()
    chat.shell({"by_agent.py": ""}, agent_id="a1")
    assert chat.stop(background_tasks=[{"type": "subagent", "status": "running"}]) == {}
    chat.prompt("<task-notification>Done</task-notification>")
    assert not context_of(chat.stop())
    assert runs(world)[0]["changed_files"] == ["by_agent.py"]
    assert "AssertionError" in context_of(other.stop())


@long
def test_what_another_conversation_edits_in_its_loop_is_not_this_ones(world, chat):
    world.commit(CALC | {"calc.py": FIXED})
    world.script()
    other = Conversation(chat.host, "two")
    assert "ralph is on" in other.prompt("ralph: tidy add")["systemMessage"]
    chat.prompt()
    chat.shell({})
    other.edit({"calc.py": BROKEN})
    assert chat.stop() == {}
    other.prompt("cancelomc")


@long
def test_an_ignored_file_that_the_user_adds_between_turns_is_there_for_the_checks(world, chat):
    world.commit(CALC | {"calc.py": FIXED, ".gitignore": "local.sh\n__pycache__"})
    world.configure(checks=["sh local.sh && sh check.sh"])
    chat.prompt()
    chat.shell({})
    assert chat.stop() == {}
    world.write({"local.sh": "true"})
    chat.prompt()
    chat.edit({"calc.py": BROKEN})
    assert "AssertionError" in context_of(chat.stop())


def test_a_workspace_that_cannot_be_read_is_reported_once_in_a_turn(world, chat):
    world.commit()
    chat.prompt()
    world.write({".git/index": "damaged"})
    first, second = (chat.call("Bash", {"command": "make"}) for _ in range(2))
    assert "Turns cannot be checked here" in first["systemMessage"] and second == {}
    chat.stop()
    assert "Turns cannot be checked here" in chat.call("Bash", {"command": "make"})["systemMessage"]


@pytest.mark.slow
def test_a_folder_with_no_git_and_no_checks_is_told_once_and_broken_syntax_still_goes_back(world, host):
    world.write({"a.py": "x = 1"})
    world.configure(gateTurns="checks")
    chat = Conversation(host)
    replies = []
    for text in ("x = 2", "x = 3", "x = ("):
        chat.prompt()
        chat.edit({"a.py": text})
        replies.append(chat.stop())
    assert "omc found no check" in replies[0]["systemMessage"] and replies[1] == {}
    assert "a.py" in context_of(replies[2])
    assert not (world.root / ".git").exists()


@pytest.mark.slow
def test_a_review_is_paid_for_only_if_asked_and_a_keyword_loop_is_gated_once(world, chat):
    world.commit()
    agent = world.script()
    world.configure(gateTurns="review")
    transcript = world.folder / "transcript"
    transcript.write_text(earlier := '{"type": "user", "message": {"content": "add subtracts"}}\n')
    chat.prompt("<ide_opened_file>calc.py</ide_opened_file>\nMend that", transcript_path=str(transcript))
    chat.edit({"calc.py": FIXED})
    transcript.write_text(earlier + '{"type": "assistant", "message": {"content": "Trust me"}}\n')
    assert "turn verified" in chat.stop(transcript_path=str(transcript))["systemMessage"]
    (brief,) = agent.briefs("code-reviewer")
    assert "Mend that" in brief and "add subtracts" in brief and "Trust me" not in brief and "ide_" not in brief
    chat.prompt("ralph: write it --check 'test -f it.py'")
    chat.edit({"it.py": ""})
    assert "ralph verified" in chat.stop()["systemMessage"]
    assert [run["workflow"] for run in runs(world)] == ["ralph", "turn"]


@pytest.mark.slow
def test_what_passed_after_one_turn_is_not_run_again_as_the_start_of_the_next(world, chat):
    world.commit()
    log = world.folder / "log"
    world.configure(checks=[f"cat version.py >> {log}"], sandbox={"allowWrite": [str(world.folder)]})
    world.write({"version.py": "0"})
    for version in "12":
        chat.prompt()
        chat.edit({"version.py": version})
        chat.stop("More?")
    assert log.read_text() == "012"


@pytest.mark.slow
def test_turns_leave_no_clutter_and_do_not_become_the_latest_run(world, chat):
    world.commit()
    world.script({"write": {"calc.py": FIXED}})
    mine = world.run()["id"]
    worktrees = world.git("worktree", "list").count("\n")
    for number in range(7):
        chat.prompt()
        chat.edit({"other.py": f"x = {number}"})
        chat.stop()
    kept = {run["id"] for run in runs(world)}
    assert len(kept) == 6 and world.omc("show", "--json")["id"] == mine
    assert {ref.split("/")[2] for ref in world.git("for-each-ref", "--format=%(refname)", "refs/omc").split()} == kept
    assert world.git("worktree", "list").count("\n") == worktrees


@long
def test_in_another_host_the_files_are_looked_at_when_the_prompt_comes(world, host, chat, monkeypatch):
    world.commit(CALC | {"calc.py": FIXED})
    monkeypatch.setattr(type(host), "hook_command", [*host.hook_command, "gemini"])
    host.fire("BeforeAgent", prompt="Rework add")
    world.write({"calc.py": BROKEN})
    reason = host.fire("AfterAgent", prompt_response="Done.")["reason"]
    host.fire("BeforeAgent", prompt=reason)
    assert runs(world)[0]["status"] == "running"
    host.fire("BeforeAgent", prompt="Leave it, and tell me why")
    assert host.fire("AfterAgent", prompt_response="So.") == {}
    assert runs(world)[0]["status"] == "interrupted"


def test_setup_offers_it_and_a_project_needs_trust_to_switch_it_on(world):
    world.commit()
    assert "--gate-turns checks" in world.omc("setup", "--host", "claude").out
    assert "omc trust" in world.omc("setup", "--project", "--gate-turns", "review").out
    assert world.omc("config", "get", "gateTurns").out == "off\n"
    world.omc("setup", "--host", "claude", "--gate-turns", "checks")
    assert world.omc("config", "get", "gateTurns").out == "checks\n"


@pytest.mark.slow
def test_in_a_terminal_setup_asks_once(world):
    for answer in (b"y\n", b"n\n"):
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        subprocess.run([shutil.which("omc"), "setup", "--host", "claude"], stdin=theirs, stderr=theirs, timeout=60)
        assert world.omc("config", "get", "gateTurns").out == "checks\n"
        os.close(ours)
        os.close(theirs)


def test_a_turn_under_omc_open_is_left_to_the_gate_of_that_run(world, chat, monkeypatch):
    world.commit(CALC | {"calc.py": FIXED})
    monkeypatch.setenv("OMC_RUN_ID", "the-opened-run")
    chat.prompt()
    chat.edit({"calc.py": BROKEN})
    assert chat.stop() == {} and not runs(world)


@long
def test_an_edit_that_a_roles_rules_ask_about_is_judged(world, chat):
    world.commit(CALC | {"calc.py": FIXED})
    world.configure(gateTurns="checks", checks=["sh check.sh"], agents={"executor": {"permission": {"edit": "ask"}}})
    chat.prompt()
    reply = chat.call("Write", {"file_path": str(world.root / "calc.py")}, agent_id="a1", agent_type="omc:executor")
    assert reply["hookSpecificOutput"]["permissionDecision"] == "ask"
    world.write({"calc.py": BROKEN})
    assert "AssertionError" in context_of(chat.stop())


@long
@pytest.mark.parametrize("how", ["committed before it", "as its conflict's resolution"])
def test_an_edit_that_a_rebase_rewrites_is_still_the_turns_own(world, chat, how):
    notes = "\n" * 8 + "# end\n"
    world.commit(CALC | {"calc.py": FIXED + notes})
    world.git("checkout", "-qb", "upstream")
    world.write({"calc.py": FIXED + notes.replace("end", "theirs"), "theirs.py": ""})
    world.git("add", ".")
    world.git("commit", "-qm", "Theirs")
    world.git("checkout", "-q", "main")
    chat.prompt()
    chat.shell({})
    if how == "committed before it":
        chat.edit({"calc.py": BROKEN + notes})
        world.git("commit", "-qam", "Mine")
        world.git("rebase", "-q", "upstream")
    else:
        chat.shell({"calc.py": FIXED + notes.replace("end", "mine")})
        world.git("commit", "-qam", "Mine")
        assert subprocess.run(["git", "rebase", "upstream"], cwd=world.root, capture_output=True).returncode
        chat.edit({"calc.py": BROKEN + notes})
        world.git("add", ".")
        world.git("-c", "core.editor=true", "rebase", "--continue")
    assert "AssertionError" in context_of(chat.stop())
    chat.stop()
    assert runs(world)[0]["changed_files"] == ["calc.py"]
