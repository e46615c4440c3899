"""The same crew in the real Codex, Gemini CLI and OpenCode."""

import json
import re
import subprocess
import urllib.request
from contextlib import contextmanager

import pytest
from real_agents import AGENTS, role_of
from support import FIXED, wait_for, write
from test_setup import everything_in

from omc.testing import Call, Say, ScriptedModel

RALPH = "ralph: fix add --check 'sh check.sh'"
USERS_FILES = {
    ".codex/config.toml": '# Mine\nmodel = "x"',
    ".codex/hooks.json": '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "mine"}]}]}}',
    ".config/opencode/plugins/mine.js": "",
}
HOSTS = ("codex", "gemini", "opencode")
ALL = [word for host in HOSTS for word in ("--host", host)]


@pytest.mark.parametrize("files", [{}, USERS_FILES], ids=["a new home", "a lived-in home"])
def test_set_up_twice_and_uninstall_leaves_everything_as_it_was(world, home, files):
    write(home, files)
    before = everything_in(home)
    assert "/hooks" in world.omc("setup", *ALL).out
    once = everything_in(home)
    world.omc("setup", *ALL)
    assert everything_in(home) == once
    assert {check["check"] for check in world.omc("doctor", "--json")["checks"] if check["status"] == "ok"} >= set(
        HOSTS
    )
    world.omc("uninstall")
    assert everything_in(home) == before


def test_what_the_user_adds_to_codex_after_setup_survives(world, home):
    world.omc("setup", "--host", "codex")
    hooks, config = home / ".codex/hooks.json", home / ".codex/config.toml"
    settings = json.loads(hooks.read_text())
    settings["hooks"]["Stop"].append("mine")
    hooks.write_text(json.dumps(settings))
    config.write_text(config.read_text() + "[mine]\na = 1\n")
    world.omc("uninstall", "--host", "codex")
    assert (json.loads(hooks.read_text()), config.read_text()) == ({"hooks": {"Stop": ["mine"]}}, "[mine]\na = 1\n")


@contextmanager
def in_codex(world):
    argv = ["codex", "exec", "--dangerously-bypass-hook-trust", "--sandbox=workspace-write", "-c"]
    argv += ['mcp_servers.omc.default_tools_approval_mode="approve"', "-"]
    print(subprocess.run(argv, input=RALPH, cwd=world.root, capture_output=True, text=True, timeout=400).stderr[-3000:])
    yield


@contextmanager
def in_gemini(world):
    argv = ["env", "GEMINI_CLI_TRUST_WORKSPACE=true", "gemini", "-m", "gemini-3.5-flash", "--approval-mode=yolo"]
    print(subprocess.run(argv, input=RALPH, cwd=world.root, capture_output=True, text=True, timeout=400).stderr[-3000:])
    yield


@contextmanager
def in_opencode(world):
    """`opencode run` exits at the first stop, so the loop needs the server, which the TUI uses too."""
    argv = ["env", f"PWD={world.root}", "opencode", "serve", "--port=0"]
    with subprocess.Popen(argv, cwd=world.root, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = next(found[0] for line in server.stdout if (found := re.search(r"http://127\S+", line)))

            def post(path, body):
                request = urllib.request.Request(
                    url + path, json.dumps(body).encode(), {"Content-Type": "application/json"}
                )
                return urllib.request.urlopen(request, timeout=300).read()

            session = json.loads(post("/session", {"title": "A test"}))["id"]
            post(f"/session/{session}/prompt_async", {"parts": [{"type": "text", "text": RALPH}]})
            yield
        finally:
            server.terminate()


CALLS = {
    "codex": (
        in_codex,
        Call("multi_agent_v1.spawn_agent", {"agent_type": "omc-explore", "message": "Find add"}),
        "mcp__omc.TaskList",
    ),
    "gemini": (
        in_gemini,
        Call("invoke_agent", {"agent_name": "omc-explore", "prompt": "Find add"}),
        "mcp_omc_TaskList",
    ),
    "opencode": (
        in_opencode,
        Call("task", {"subagent_type": "omc-explore", "description": "Go", "prompt": "Find add"}),
        "omc_TaskList",
    ),
}


@pytest.mark.agent
@pytest.mark.slow
@pytest.mark.parametrize("host", HOSTS)
def test_a_keyword_starts_the_loop_with_roles_and_tools(world, home, host):
    agent, (conversation, delegate, list_tasks) = AGENTS[host], CALLS[host]
    world.commit()
    moves = {
        "": [delegate, Call(list_tasks), Say("All tests pass."), agent.shell(f"printf '{FIXED}' > calc.py")],
        "explore": [agent.write("by-explore", "x\n")],
    }

    def script(request):
        role = role_of(request)
        if moves.get(role):
            return moves[role].pop(0)
        if "complete_task" in request.tools:
            return Call("complete_task", {"result": "In calc.py"})
        return agent.answer(verdict="approve") if role == "code-reviewer" else Say("Done.")

    with ScriptedModel(script) as model:
        agent.set_up(home, model.url)
        assert world.omc("setup", "--host", host).code == 0
        with conversation(world):
            wait_for(
                lambda: [run for run in world.omc("status", "--json").json if run["status"] != "running"],
                300 if host == "opencode" else 1,
            )
    run = world.omc("show", "--json")
    main = [request for request in model.requests if not role_of(request)]
    assert (run["status"], run["iterations"], run["review"]["worker"]) == ("verified", 2, host), run["reason"]
    assert "ralph mode is on" in main[0].text and "AssertionError" in main[-1].text
    assert "There are no tasks" in main[-1].text
    assert moves["explore"] == []
    assert run["changed_files"] == ["calc.py"] or host == "codex"  # whose subagents get their parent's sandbox

    (listed,) = world.omc("session", "list", "--json").json
    about = world.omc("session", "show", listed["id"], "--json")
    assert (about["host"], about["prompts"][0], about["last_reply"]) == (host, RALPH, "Done.")
    assert [each["role"] for each in about["agents"]] == ["subagent" if host == "gemini" else "explore"]
    assert {hit["role"] for hit in world.omc("session", "search", "printf", "--json").json} == {"call"}
    assert world.omc("usage", "--json")["totals"]["output_tokens"] == 100 * len(model.requests)
