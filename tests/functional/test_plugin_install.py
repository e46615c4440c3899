"""A package that pip has installed adds a worker, a toolchain and a workflow."""

import subprocess
import sys

import pytest
from example_agent import EXAMPLE_PLUGIN, QUIZ_PROJECT, put_example_agent_on_path
from support import CLAIM, FIX, FIXED

from omc.testing import ScriptedAgent

pytestmark = [pytest.mark.slow, pytest.mark.smoke]


def test_all_three_work_together_in_one_run(world):
    site = world.folder / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--target", site, EXAMPLE_PLUGIN], check=True, capture_output=True
    )
    world.commit(QUIZ_PROJECT)
    agent = ScriptedAgent(world.folder / "agent", {"executor": [CLAIM, FIX], "analyst": [{"say": "Mind the sign."}]})
    put_example_agent_on_path(world.folder, agent)
    arguments = ("run", "Fix add", "--json", "--worker", "example", "--workflow", "example")
    run = world.wait(world.start(*arguments, env={"PYTHONPATH": str(site)}))
    assert (run["status"], run["iterations"], world.file_in(run, "calc.py")) == ("verified", 2, FIXED)
    assert [check["command"] for check in run["checks"]] == ["sh run-quiz"]
    assert "Mind the sign." in agent.briefs("executor")[0]
