"""The main job, from an install outside the checkout."""

import json
import subprocess
import sys
import venv

import pytest
from support import CHECK, CLAIM, FIX, REPOSITORY

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("source", ["wheel", "git URL"])
def test_the_installed_package_does_the_main_job(world, source):
    if source == "wheel":
        subprocess.run([sys.executable, "-m", "build", "-o", world.folder, REPOSITORY], check=True, capture_output=True)
    wanted = next(world.folder.glob("*.whl")) if source == "wheel" else f"git+{REPOSITORY.as_uri()}"
    programs = world.folder / "venv/bin"
    venv.create(programs.parent, with_pip=True)
    subprocess.run([programs / "pip", "install", wanted], check=True, capture_output=True)
    world.commit()
    world.script(CLAIM, FIX)
    for command in ([programs / "omc", "run", "Fix add", *CHECK], [programs / "oh-my-crew", "demo"]):
        ended = subprocess.run([*command, "--json"], cwd=world.root, capture_output=True, check=True)
        assert json.loads(ended.stdout)["status"] == "verified"


def test_update_brings_the_newest_commit_and_renews_the_plugin(world, home):
    origin, programs = world.folder / "origin", world.folder / "venv/bin"
    world.git("clone", "-q", str(REPOSITORY), str(origin))
    venv.create(programs.parent, with_pip=True)
    subprocess.run([programs / "pip", "install", f"git+{origin.as_uri()}"], check=True, capture_output=True)
    subprocess.run([programs / "omc", "setup", "--host", "claude"], cwd=world.root, check=True, capture_output=True)
    with (origin / "src/omc/agents/roles/writer.md").open("a") as role:
        role.write("A newer line.\n")
    world.git("commit", "-qam", "Newer", cwd=origin)
    subprocess.run([programs / "omc", "update"], cwd=world.root, check=True, capture_output=True)
    assert "A newer line." in (home / ".claude/skills/oh-my-crew/agents/writer.md").read_text()
