"""Published source packages, with detected checks, a planted bug and a scripted fix."""

import pytest
from published_projects import PROJECTS, unpack
from support import CLAIM, need

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("package", "tool", "file", "right", "wrong"), PROJECTS, ids=[row[0] for row in PROJECTS])
def test_a_planted_bug_is_fixed(world, monkeypatch, package, tool, file, right, wrong):
    need(tool)
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    unpack(package, world)
    original = world.read(file)
    assert right in original
    world.commit({file: original.replace(right, wrong)})
    agent = world.script(CLAIM, {"write": {file: original}})
    run = world.run("--apply", task="Fix the failing tests")
    assert (run["status"], run["iterations"], run["changed_files"]) == ("verified", 2, [file]), run.err
    assert len(agent.briefs("executor")[1]) < 12_000
    assert world.git("status", "--porcelain") == f"M {file}"
