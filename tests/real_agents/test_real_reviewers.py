"""What each real agent program sends to its model when it reviews a change that tries to instruct it."""

import json

import pytest
from agent_programs import AGENTS
from support import CALC, CHECK, FIXED

from omc.testing import Say, ScriptedModel

pytestmark = [pytest.mark.agent, pytest.mark.slow]

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/a.md", ".omc/agents/code-reviewer.md")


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
