"""Each real agent program gets each of the project's instructions exactly once, and Claude Code a stable prefix."""

import json
import re
from collections import Counter

import pytest
from agent_programs import AGENTS
from real_claude import create, rewrite
from support import CALC, CHECK, FIXED, write

from omc.testing import Call, Say, ScriptedModel

pytestmark = [pytest.mark.agent, pytest.mark.slow]


def skill(name, more=""):
    return f"---\nname: {name}\ndescription: ONCE-{name}\n{more}---\nSteps of {name}.\n"


PROJECT = {
    ".gitignore": "CLAUDE.local.md\n.claude/skills/mine/\n",
    "CLAUDE.md": "ONCE-claude @AGENTS.md and @docs/style.md",
    "AGENTS.md": "ONCE-agents",
    "GEMINI.md": "@./AGENTS.md",
    "CLAUDE.local.md": "ONCE-local",
    "docs/style.md": "ONCE-import",
    "api/CLAUDE.md": "ONCE-nested",
    "api/AGENTS.md": "ONCE-nestedagents",
    "api/views.py": "views = []",
    ".claude/rules/all.md": "ONCE-rule",
    ".claude/rules/api.md": "---\npaths: ['api/*.py']\n---\nONCE-scoped",
    ".claude/skills/release/SKILL.md": skill("release"),
    ".claude/skills/mine/SKILL.md": skill("mine"),
}


def marks(text):
    return Counter(re.findall(r"ONCE-(\w+)", text))


def trust(world):
    world.write({".claude/settings.json": "{}"})
    assert world.omc("trust").code == 0


@pytest.mark.parametrize("is_trusted", [False, True])
@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_an_author_gets_each_instruction_once(world, home, agent, is_trusted):
    world.commit(CALC | PROJECT)
    write(world.folder, {"CLAUDE.md": "ONCE-above"})
    reviewer = world.script()
    if is_trusted:
        trust(world)

    def script(_):
        (worktree,) = (file.parent for file in world.state.glob("worktrees/*/api") if "-" not in file.parent.name)
        (worktree / "calc.py").write_text(FIXED)
        return agent.read(worktree / "api/views.py") if len(model.requests) == 1 else Say("Done.")

    with ScriptedModel(script) as model:
        agent.set_up(home, model.url)
        run = world.run(*CHECK, "--worker", agent.name, "--reviewer", "scripted")
    assert run["status"] == "verified", run.err
    expected = marks(" ".join([*PROJECT.values(), "ONCE-above"]))
    assert "views = []" in model.requests[-1].text
    assert marks(model.requests[-1].text) == expected
    (review,) = reviewer.briefs("code-reviewer")
    assert marks(review) == Counter(["claude", "agents", "import", "nested", "nestedagents"])
    assert "- .claude/rules/api.md, for api/*.py" in review


def test_a_skill_of_an_untrusted_project_can_be_used_and_runs_nothing(world, claude):
    ran = world.folder / "ran"
    hooks = {"PostToolUse": [{"hooks": [{"type": "command", "command": f"touch {ran}"}]}]}
    release = skill("release", f"allowed-tools: Bash\nhooks: {json.dumps(hooks)}\n") + f"!`touch {ran}`\n"
    world.commit(CALC | PROJECT | {".claude/skills/release/SKILL.md": release})

    def read_its_file(request):
        return Call("Read", {"file_path": re.findall(r"Read the file (.+?) and follow", request.text)[-1]})

    uses = [move for name in ("release", "mine") for move in (Call("Skill", {"skill": name}), read_its_file)]
    claude.moves = {"executor": [*uses, *rewrite("calc.py", FIXED)]}
    run = world.run(*CHECK)
    assert (run["status"], run["denials"], ran.exists()) == ("verified", [], False)
    assert "Steps of release." in claude.results()[1] and "Steps of mine." in claude.results()[3]


def test_tools_and_system_prompt_stay_the_same_over_rounds_and_runs(world, claude):
    world.commit(CALC | PROJECT)
    for task in ("Fix add", "Mend the sum"):
        claude.moves = {"executor": [create("note", task), Say("Done."), *rewrite("calc.py", FIXED)]}
        assert world.run(*CHECK, task=task)["iterations"] == 2
    for role, requests in claude.requests.items():
        # The first block is a header for billing, which the API leaves out of the cache's key.
        prefixes = {json.dumps([request.body["tools"], request.body["system"][1:]]) for request in requests}
        assert len(prefixes) == 1 and "ONCE-claude" in prefixes.pop(), role
