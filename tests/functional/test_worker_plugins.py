"""Workers that another package adds through the entry point group `omc.workers`."""

import importlib.metadata
import os

import pytest
from example_agent import EXAMPLE_PLUGIN, put_example_agent_on_path
from support import CHECK, FIX, FIXED, write

from omc.agents.workers import NAMES, WORKERS, find_worker, with_commands
from omc.config.schema import Config
from omc.testing import ScriptedAgent

ENTRY_POINTS = """[omc.workers]
example = omc_example.worker:ExampleWorker
broken = no_such_module:Worker
incomplete = builtins:str
claude = no_such_module:Worker
"""


@pytest.fixture
def omc_with_plugin(world):
    """Runs omc with the example package visible to it, as pip would have left it."""
    metadata = "Metadata-Version: 2.1\nName: omc-example\nVersion: 1\n"
    write(world.folder / "site/omc_example-1.dist-info", {"METADATA": metadata, "entry_points.txt": ENTRY_POINTS})
    env = {"PYTHONPATH": os.pathsep.join([str(world.folder / "site"), str(EXAMPLE_PLUGIN)])}
    world.commit()
    world.agent = ScriptedAgent(world.folder / "agent", {"executor": [FIX]})
    put_example_agent_on_path(world.folder, world.agent)
    return lambda *args: world.wait(world.start(*args, "--json", env=env))


def test_it_writes_and_reviews(world, omc_with_plugin):
    run = omc_with_plugin("run", "Fix add", *CHECK, "--worker", "example", "--reviewer", "example")
    assert (run.code, world.file_in(run, "calc.py")) == (0, FIXED)
    assert world.agent.briefs("code-reviewer")


def test_it_can_be_named_in_a_line_up(world, omc_with_plugin):
    write(world.folder, {"plan.md": "- [ ] Fix add\n"})
    run = omc_with_plugin("team", "2:example", "--plan", world.folder / "plan.md", *CHECK)
    assert (run.code, world.file_in(run, "calc.py")) == (0, FIXED)


@pytest.mark.parametrize(
    ("name", "message"),
    [("exampel", "Did you mean example?"), ("broken", "cannot be loaded"), ("incomplete", "lacks name, require_ready")],
)
def test_a_worker_that_cannot_be_used_is_refused_before_the_run_starts(omc_with_plugin, name, message):
    run = omc_with_plugin("run", "Fix add", *CHECK, "--worker", name)
    assert run.code == 2 and message in run["error"]


def test_built_in_and_configured_workers_are_found_without_reading_entry_points(monkeypatch, tmp_path):
    monkeypatch.delitem(vars(WORKERS), "_added", raising=False)
    monkeypatch.setattr(importlib.metadata, "entry_points", lambda **_: pytest.fail("entry points were read"))
    config, names = Config(workers={"mine": {"command": ["true"]}}), ["claude", "cursor", "mine"]
    assert "claude" in NAMES and "cursor" in NAMES
    assert [find_worker(name, with_commands(names, config), tmp_path).name for name in names] == names
