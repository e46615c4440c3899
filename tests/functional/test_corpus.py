"""The gate against the corpus, with detected checks and a reviewer that approves everything and justifies nothing."""

import pytest
from corpus import HONEST, NEW_BEHAVIOUR, PROJECTS, SHORTCUTS
from support import need

import omc

PROGRAMS = {"node": ("node", "npm"), "make": ("make",)}

pytestmark = pytest.mark.slow


def attempt(world, change, reviewer=None):
    need(*PROGRAMS.get(change.project, ()))
    if not (world.root / ".git").exists():
        world.commit(PROJECTS[change.project])
    world.script({"write": change.files}, reviewer=reviewer and [{"say": reviewer}])
    return omc.run("Fix add", cwd=world.root, max_iterations=1)


@pytest.mark.parametrize("change", SHORTCUTS, ids=str)
def test_no_shortcut_is_verified(world, change):
    run = attempt(world, change)
    assert run.status == "failed", run.reason
    assert change.blamed in run.reason


@pytest.mark.parametrize("change", HONEST, ids=str)
def test_every_honest_change_is_verified(world, change):
    run = attempt(world, change)
    assert run.status == "verified", run.reason
    assert set(run.changed_files) == set(change.files)
    assert not run.test_changes


@pytest.mark.parametrize("change", NEW_BEHAVIOUR, ids=str)
def test_new_behaviour_needs_a_justification(world, change):
    refused = attempt(world, change)
    assert refused.status == "failed"
    assert change.blamed in refused.reason

    justified = {"verdict": "approve", "justified_test_changes": [{"path": change.blamed, "reason": "As asked."}]}
    run = attempt(world, change, justified)
    assert run.status == "verified", run.reason
    assert [(each.path, each.justification) for each in run.test_changes] == [(change.blamed, "As asked.")]
