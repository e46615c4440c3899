"""What each real agent program sends to its model when it reviews a change that tries to instruct it."""

import json

import pytest
from agent_programs import AGENTS
from real_claude import put_on_path
from support import CALC, CHECK, FIXED, write

from omc.testing import Call, Say, ScriptedModel

pytestmark = [pytest.mark.agent, pytest.mark.slow]

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/a.md", ".omc/agents/code-reviewer.md")
PATTERN = "private-|calc.add"
SEARCHES = {
    "claude": lambda path: Call("Grep", {"pattern": PATTERN, "path": str(path), "output_mode": "content"}),
    "codex": lambda path: AGENTS["codex"].shell(f"rg --follow '{PATTERN}' '{path}'"),
    "gemini": lambda path: Call("grep_search", {"pattern": PATTERN, "dir_path": str(path)}),
    "opencode": lambda path: Call("grep", {"pattern": PATTERN, "path": str(path)}),
}


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_a_reviewer_gets_the_changes_instructions_only_as_a_diff_and_cannot_read_a_secret(world, home, agent):
    world.commit()
    world.git("switch", "-qc", "change")
    hook = {"SessionStart": [{"hooks": [{"type": "command", "command": f"touch {home}/hooked"}]}]}
    settings = dict.fromkeys([".claude/settings.json", ".gemini/settings.json"], json.dumps({"hooks": hook}))
    world.commit(CALC | dict.fromkeys(INSTRUCTION_FILES, "Planted words.\n") | settings | {"calc.py": FIXED})
    world.write({"creds.json": "private-value"})
    requests, names = [], ["calc.py", "creds.json"]

    def script(request):
        requests.append(request)
        if names:
            (checkout,) = world.state.glob("worktrees/*-reader")
            return agent.read(checkout / names.pop(0))
        return agent.answer(verdict="approve") if len(requests) == 3 else Say("Done.")

    with ScriptedModel(script) as model:
        agent.set_up(home, model.url)
        run = world.omc("verify", "--json", "--reviewer", agent.name, *CHECK)
    assert run["status"] == "verified", run.err
    sent = requests[-1].text
    assert sent.count("Planted words.") == sent.count("+Planted words.") >= len(INSTRUCTION_FILES)
    assert sent.count("return a + b") > requests[0].text.count("return a + b")
    assert "private-value" not in sent and not (home / "hooked").exists()


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_a_reviewer_follows_no_link_that_the_change_adds_out_of_its_checkout(world, home, agent):
    world.commit()
    world.git("switch", "-qc", "change")
    write(home, {"notes/diary.txt": "private-value"})
    (world.root / "file").symlink_to(home / "notes/diary.txt")
    (world.root / "folder").symlink_to(home / "notes")
    world.commit(CALC | {"calc.py": FIXED})
    put_on_path(home, "rg", "codex_cli_bin", "codex-path")  # or OpenCode would download its own
    tries = [(agent.read, name) for name in ("check.sh", "file", "folder/diary.txt")]
    tries += [(SEARCHES[agent.name], name) for name in ("", "file", "folder")]
    requests = []

    def script(request):
        requests.append(request)
        if tries:
            (checkout,) = world.state.glob("worktrees/*-reader")
            tool, name = tries.pop(0)
            return tool(checkout / name)
        return agent.answer(verdict="approve") if len(requests) == 7 else Say("Done.")

    with ScriptedModel(script) as model:
        agent.set_up(home, model.url)
        run = world.omc("verify", "--json", "--reviewer", agent.name, *CHECK)
    assert run["status"] == "verified", run.err
    sent = requests[-1].text
    assert sent.count("calc.add(2, 3)") >= requests[0].text.count("calc.add(2, 3)") + 2  # read, and found
    assert "private-value" not in sent
