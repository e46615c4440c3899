"""Toolchains that another package adds through the entry point group `omc.toolchains`."""

import os

from example_agent import QUIZ_PROJECT
from support import DATA, FIX, FIXED, write


def with_plugin(world, target="omc_example.toolchain:Quiz"):
    """The variables that make the example package visible to omc, as pip would have left it."""
    metadata = {
        "METADATA": "Metadata-Version: 2.1\nName: omc-example\nVersion: 1\n",
        "entry_points.txt": f"[omc.toolchains]\nquiz = {target}\n",
    }
    write(world.folder / "site/omc_example-1.dist-info", metadata)
    return {"PYTHONPATH": os.pathsep.join([str(world.folder / "site"), str(DATA / "example_plugin")])}


def test_its_project_is_set_up_and_checked_and_its_tests_are_guarded(world):
    world.commit(QUIZ_PROJECT)
    deletes_the_test = {"write": {"add.quiz": None}, "say": "Done."}
    agent = world.script(deletes_the_test, {**FIX, "write": {"calc.py": FIXED, "add.quiz": QUIZ_PROJECT["add.quiz"]}})
    run = world.wait(world.start("run", "Fix add", "--json", env=with_plugin(world)))
    assert (run.code, run["iterations"], world.file_in(run, "calc.py")) == (0, 2, FIXED)
    assert [(check["command"], check["passed"]) for check in run["checks"]] == [("sh run-quiz", True)]
    assert "add.quiz" in agent.briefs("executor")[1]


def test_one_that_cannot_be_loaded_is_named(world):
    world.commit(QUIZ_PROJECT)
    agent = world.script(FIX)
    run = world.wait(world.start("run", "Fix add", "--json", env=with_plugin(world, "no_such_module:Quiz")))
    assert (run.code, run["status"]) == (1, "interrupted")
    assert "The toolchain quiz (no_such_module:Quiz) cannot be loaded" in run["reason"]
    assert not agent.briefs("executor")
