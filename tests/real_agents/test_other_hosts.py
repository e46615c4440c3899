"""The same crew in the real Codex, Gemini CLI, OpenCode and dcode."""

import json
import os
import re
import subprocess
import tomllib
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest
from agent_programs import AGENTS, DCODE, role_of
from file_trees import everything_in
from support import FIXED, wait_for, write

from omc.testing import Call, Say, ScriptedModel

RALPH = "ralph: fix add --check 'sh check.sh'"
USERS_FILES = {
    ".codex/config.toml": '# Mine\nmodel = "x"',
    ".codex/hooks.json": '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "mine"}]}]}}',
    ".config/opencode/plugins/mine.js": "",
    ".deepagents/.mcp.json": '{"mcpServers": {"mine": {"command": "mine"}}}',
    ".deepagents/agent/skills/ralph/SKILL.md": "Mine",
}
HOSTS = ("codex", "gemini", "opencode", "dcode")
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


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_codex_settings_for_omcs_server_outlast_a_setup_and_leave_with_it(world, home, line_end):
    config = home / ".codex/config.toml"
    write(home, {".codex/config.toml": 'model = "x"\n'})
    world.omc("setup", "--host", "codex")
    mine = "# About mine\n[mine]\na = 1\n"
    added = f'enabled = true\n[mcp_servers.omc.tools.TaskList]\napproval_mode = "approve"\n{mine}'
    config.write_text(
        config.read_text().replace('"-I"', '"--stale"').replace("= 21600", "= 90") + added, newline=line_end
    )
    assert world.omc("setup", "--host", "codex").code == 0
    server = tomllib.loads(config.read_text())["mcp_servers"]["omc"]
    assert (server["args"][0], server["tool_timeout_sec"], list(server["tools"])) == ("-I", 90, ["TaskList"])
    world.omc("uninstall", "--host", "codex")
    assert config.read_bytes().decode() == f'model = "x"\n{mine}'.replace("\n", line_end)


def test_a_codex_server_of_the_users_own_that_is_named_omc_is_left_alone(world, home):
    write(home, {".codex/config.toml": (mine := '[mcp_servers.omc]\ncommand = "mine"\n')})
    ended = world.omc("setup", "--host", "codex")
    assert ended.code and "omc did not write" in ended.err + ended.out
    world.omc("uninstall")
    assert (home / ".codex/config.toml").read_text() == mine


def test_a_role_that_is_switched_off_leaves_dcode(world, home):
    world.omc("setup", "--host", "dcode")
    agents = home / ".deepagents/agent/agents"
    assert (agents / "omc-designer/AGENTS.md").exists()
    world.omc("config", "set", "--user", "agents.designer.disabled", "true")
    assert not (agents / "omc-designer").exists() and (agents / "omc-writer").exists()


def test_init_keeps_what_the_user_changed_and_force_keeps_a_copy(world):
    world.commit()
    world.configure(models={"opus": "openai:gpt-5.5"})
    assert {"AGENTS.md", "agents/executor/AGENTS.md", "skills/ralph/SKILL.md"} < set(
        world.omc("init", "--json")["written"]
    )
    assert "model: openai:gpt-5.5" in world.read(".deepagents/agents/architect/AGENTS.md")
    assert "model:" not in world.read(".deepagents/agents/executor/AGENTS.md")
    skill = ".deepagents/skills/ralph/SKILL.md"
    world.write({".deepagents/AGENTS.md": "Mine", skill: world.read(skill).replace("\n", "\r\n")})
    assert world.omc("init", "--json").json == {"written": [], "kept": ["AGENTS.md"], "backup": None}
    forced = world.omc("init", "--force", "--json")
    assert (forced["written"], Path(forced["backup"], "AGENTS.md").read_text()) == (["AGENTS.md"], "Mine")
    assert "omc verify" in world.read(".deepagents/AGENTS.md")


@contextmanager
def in_codex(world, prompt=RALPH):
    argv = ["codex", "exec", "--dangerously-bypass-hook-trust", "--sandbox=workspace-write", "-c"]
    argv += ['mcp_servers.omc.default_tools_approval_mode="approve"', "-c", "mcp_optional_startup_grace_ms=0", "-"]
    print(
        subprocess.run(argv, input=prompt, cwd=world.root, capture_output=True, text=True, timeout=400).stderr[-3000:]
    )
    yield


@contextmanager
def in_gemini(world, prompt=RALPH):
    argv = ["env", "GEMINI_CLI_TRUST_WORKSPACE=true", "gemini", "-m", "gemini-3.5-flash", "--approval-mode=yolo"]
    print(
        subprocess.run(argv, input=prompt, cwd=world.root, capture_output=True, text=True, timeout=400).stderr[-3000:]
    )
    yield


@contextmanager
def in_opencode(world, prompt=RALPH):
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
            post(f"/session/{session}/prompt_async", {"parts": [{"type": "text", "text": prompt}]})
            yield
        finally:
            server.terminate()


@contextmanager
def in_dcode(world, *arguments, prompt=RALPH):
    assert world.omc("auth", "login", "deepagents/anthropic", stdin="dummy").code == 0
    argv = ["dcode", "--stdin", "-q", "-M", "anthropic:claude-sonnet-5-6", "-S", "all", *arguments]
    print(
        subprocess.run(argv, input=prompt, cwd=world.root, capture_output=True, text=True, timeout=400).stderr[-3000:]
    )
    yield


CALLS = {
    "dcode": (in_dcode, Call("task", {"subagent_type": "omc-explore", "description": "Find add"}), "omc_TaskList"),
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
@pytest.mark.parametrize("host", [*HOSTS[:-1], pytest.param("dcode", marks=pytest.mark.smoke)])
def test_a_keyword_starts_the_loop_with_roles_and_tools(world, home, host):
    agent, (conversation, delegate, list_tasks) = AGENTS.get(host, DCODE), CALLS[host]
    world.commit()
    os.environ["XDG_STATE_HOME"] = str(home / "state")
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
    reviewer = "deepagents" if host == "dcode" else host
    main = [request for request in model.requests if not role_of(request)]
    assert (run["status"], run["iterations"], run["review"]["worker"]) == ("verified", 2, reviewer), run["reason"]
    assert "ralph mode is on" in main[0].text and "AssertionError" in main[-1].text
    assert "There are no tasks" in main[-1].text
    assert not world.state.exists(), "the MCP server has a state folder of its own"
    assert moves["explore"] == []
    assert run["changed_files"] == ["calc.py"] or host in ("codex", "dcode")  # which cannot limit a subagent

    (listed,) = world.omc("session", "list", "--json").json
    about = world.omc("session", "show", listed["id"], "--json")
    assert (about["host"], about["prompts"][0], about["last_reply"]) == (host, RALPH, "Done.")
    assert [each["role"] for each in about["agents"]] == ["subagent" if host == "gemini" else "explore"]
    assert {hit["role"] for hit in world.omc("session", "search", "printf", "--json").json} == {"call"}
    assert world.omc("usage", "--json")["totals"]["output_tokens"] == 100 * len(model.requests)


@pytest.mark.agent
@pytest.mark.slow
def test_dcode_reads_what_init_wrote_and_a_skill_starts_the_loop(world, home):
    world.commit()
    world.omc("init")
    moves = [Call("task", {"subagent_type": "architect", "description": "Look"}), Say("<blocked>Which add?</blocked>")]
    with ScriptedModel(lambda request: Say("Seen.") if role_of(request) == "architect" else moves.pop(0)) as model:
        DCODE.set_up(home, model.url)
        world.omc("setup", "--host", "dcode")
        with in_dcode(world, "--skill", "omc-ralph", prompt=RALPH.removeprefix("ralph: ")):
            run = world.omc("show", "--json")
    assert (run["status"], run["reason"], run["goal"]) == ("blocked", "Which add?", "fix add")
    assert "omc verify --goal" in model.requests[0].text and "Seen." in model.requests[-1].text


@pytest.mark.agent
@pytest.mark.slow
@pytest.mark.parametrize("host", HOSTS)
def test_with_gate_turns_a_plain_prompt_is_gated(world, home, host):
    agent, conversation = AGENTS.get(host, DCODE), CALLS[host][0]
    world.commit()
    world.write({"calc.py": FIXED})
    world.configure(checks=["sh check.sh"])
    moves = [
        agent.shell("echo 'add = None' > calc.py"),
        Say("All tests pass."),
        agent.shell(f"printf '{FIXED}' > calc.py"),
    ]
    with ScriptedModel(lambda _: moves.pop(0) if moves else Say("Done.")) as model:
        agent.set_up(home, model.url)
        assert world.omc("setup", "--host", host, "--gate-turns", "checks").code == 0
        with conversation(world, prompt="Tidy add up"):
            wait_for(lambda: [run for run in world.omc("status", "--json").json if run["status"] != "running"], 120)
    (run,) = world.omc("status", "--json").json
    assert (run["goal"], run["status"], run["iterations"]) == ("Tidy add up", "done", 2)
    assert "TypeError" in model.requests[-1].text
