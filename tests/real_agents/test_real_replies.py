"""Replies and `omc open` with the real agent programs."""

import os
import time
from contextlib import suppress

import psutil
import pytest
from agent_programs import AGENTS, role_of
from claude_screen import Screen
from support import CHECK, FIXED, need, wait_for

from omc.testing import Say, ScriptedModel

pytestmark = [pytest.mark.agent, pytest.mark.slow]

QUIT = {"claude": "/exit", "codex": "/quit", "gemini": "/quit", "opencode": "/exit"}
ANSWERS = {"trust this": ["Enter"], "trust the": ["Enter"], "use existing model": ["Down", "Enter"]}


def end_programs_in(home):
    """Codex's own interface installs a daemon in the home folder, and leaves it running."""
    for process in psutil.process_iter(["exe"]):
        if (process.info["exe"] or "").startswith(f"{home}/"):
            with suppress(psutil.NoSuchProcess):
                process.kill()


def is_past_its_questions(screen):
    time.sleep(2)
    shown = screen.text.lower()
    keys = next((keys for question, keys in ANSWERS.items() if question in shown), [])
    for key in keys:
        screen.tmux("send-keys", key)
    return not keys and "the second answer." in shown


@pytest.mark.parametrize("name", AGENTS)
def test_a_reply_and_then_the_user_go_on_in_the_authors_conversation(world, home, name):
    need("tmux")
    agent, requests = AGENTS[name], []
    moves = [agent.write("fixed.py", FIXED), Say("The first answer."), agent.write("more.txt", "more\n")]
    moves += [Say("The second answer."), Say("The third answer.")]

    def author(request):
        if not request.tools or (role_of(request) != "executor" and "The first answer." not in request.text):
            return Say("A title")
        requests.append(request)
        return moves.pop(0)

    world.commit({"check.sh": "test -f fixed.py\n"})
    reviewer = world.script()
    with ScriptedModel(author) as model:
        agent.set_up(home, model.url)
        run = world.run(*CHECK, "--worker", name, "--reviewer", "scripted")
        assert run["status"] == "verified", run.err
        assert world.omc("reply", "Also write more.txt", "--json")["status"] == "verified"
        assert "The first answer." in requests[2].text and "Also write more.txt" in requests[2].text

        os.environ["GEMINI_CLI_TRUST_WORKSPACE"] = "true"  # it would restart after asking
        screen = Screen(world, "sh -c 'echo my project; read go; omc open; echo Ended with $?; read end'")
        try:
            screen.type("go")
            wait_for(lambda: is_past_its_questions(screen))
            screen.type("I will add the notes myself")
            screen.shows("The third answer.")
            with open(os.path.join(run["worktree"], "notes.txt"), "w") as file:
                file.write("by hand\n")
            screen.type(QUIT[name])
            screen.shows("Ended with 0")
        finally:
            print(screen.text.rstrip())
            screen.tmux("kill-server")
            end_programs_in(home)
    opened = world.omc("show", "--json")
    assert (opened["status"], opened["changed_files"]) == ("verified", ["fixed.py", "more.txt", "notes.txt"])
    assert opened["replies"] == ["Also write more.txt", "I will add the notes myself"]
    assert "I will add the notes myself" in reviewer.briefs("code-reviewer")[-1]
