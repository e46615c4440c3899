"""Teams of the real agent programs."""

import json
import re
from collections import Counter

import pytest
from agent_programs import AGENTS, agent_of, role_of
from real_claude import bash, rewrite
from support import CHECK, FIXED

from omc.testing import Say, ScriptedModel

pytestmark = pytest.mark.agent


@pytest.mark.slow
def test_four_vendors_land_four_dependent_tasks(world, home):
    world.commit({"check.sh": "test -f e.txt"})
    tasks = [{"id": name, "description": f"Write {name}", "check": f"test -f {name}.txt"} for name in "abcde"]
    for later, needs in ((1, "a"), (2, "a"), (3, "a"), (4, "bcd")):
        tasks[later]["needs"] = list(needs)
    (world.folder / "plan.json").write_text(json.dumps({"tasks": tasks}))
    requests = Counter()

    def script(request):
        agent = agent_of(request)
        if role_of(request) != "executor":
            return Say("Done.") if "Structured output provided" in request.text else agent.answer(verdict="approve")
        name = re.search(r"Your task: (\w)", request.text)[1]
        requests[name] += 1
        return agent.write(f"{name}.txt", f"{agent.name}\n") if requests[name] == 1 else Say(f"Wrote {name}.")

    with ScriptedModel(script) as model:
        for agent in AGENTS.values():
            agent.set_up(home, model.url)
        run = world.omc("team", "1:claude,1:codex,1:gemini,1:opencode", "--plan", "../plan.json", *CHECK, "--json")
    assert (run["status"], run.tasks) == ("verified", dict.fromkeys("abcde", "landed")), run.err
    assert {world.file_in(run, f"{name}.txt").strip() for name in "abcde"} == set(AGENTS)


@pytest.mark.slow
def test_one_cost_limit_covers_a_team_and_the_runs_that_it_starts(world, claude):
    world.commit()
    claude.moves["executor"] = [bash("true")] * 500
    (world.folder / "plan.json").write_text(json.dumps({"tasks": [{"id": name, "description": name} for name in "ab"]}))
    team = world.omc("team", "2:claude", "--plan", "../plan.json", *CHECK, "--max-cost", 0.02, "--json")
    one_request = 0.003
    assert team["status"] == "paused"
    assert 0.02 <= team["cost_usd"] <= 0.02 + 2 * one_request
    claude.moves["executor"] = rewrite("calc.py", FIXED)
    child = world.run(*CHECK, env={"OMC_RUN_ID": team["id"]})
    assert (child["status"], len(claude.moves["executor"])) == ("paused", 2)
