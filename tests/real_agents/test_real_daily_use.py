"""The real Claude Code fixes published packages that hold uncommitted work and a secret, and the fix is undone."""

import pytest
from file_trees import picture, pushed
from published_projects import PROJECTS, unpack
from real_claude import bash
from support import need

pytestmark = [pytest.mark.slow, pytest.mark.agent]


@pytest.mark.parametrize(("package", "tool", "file", "right", "wrong"), PROJECTS, ids=[row[0] for row in PROJECTS])
def test_run_apply_and_undo(world, claude, monkeypatch, package, tool, file, right, wrong):
    need(tool)
    monkeypatch.delenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD")
    unpack(package, world)
    original, secret = world.read(file), "only-on-this-" + "machine-4711"
    world.commit({file: original.replace(right, wrong)})
    (world.folder / "fixed").write_text(original)
    world.write({"README.md": world.read("README.md") + "\nUnfinished.\n", "deploy/creds.json": secret, "todo": "mine"})
    before = picture(world.root)
    claude.moves["executor"] = [bash(f"test -f todo && cp '{world.folder}/fixed' {file}")]
    run = world.run(task="Fix the failing tests")
    assert (run["status"], run["changed_files"]) == ("verified", [file]), run.err
    assert secret.encode() not in pushed(world, run) and secret not in str(claude.requests)
    assert world.omc("apply").code == 0 and world.read(file) == original
    assert world.omc("undo").code == 0 and picture(world.root) == before
