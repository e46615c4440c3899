"""The real Claude Code fixes published packages that hold uncommitted work and a secret, and the fix is undone."""

import pytest
from file_trees import picture, pushed
from published_projects import PROJECTS, unpack
from real_claude import bash, converse
from support import need, write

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


def test_gated_turns_in_a_clone_where_nothing_is_installed(world, claude, host):
    package, tool, file, right, wrong = PROJECTS[-1]
    need(tool)
    unpack(package, world)
    original = world.read(file)
    world.commit({})
    world.configure(gateTurns="checks")
    write(world.folder, {"right": original + "// Mended\n", "wrong": original.replace(right, wrong)})
    claude.moves[""] = [bash(f"cp '{world.folder}/wrong' {file}")]
    converse(world, "Tidy up", "--allowedTools=Bash")
    assert (host.run["status"], host.run["iterations"]) == ("failed", 2)
    assert "not found" not in host.run["reason"]
    claude.moves[""] = [bash(f"cp '{world.folder}/right' {file}")]
    converse(world, "Then mend it", "--continue", "--allowedTools=Bash")
    assert len(world.omc("status", "--json").json) == 2
    assert (host.run["status"], host.run["changed_files"]) == ("checked", [file]), host.run["reason"]
