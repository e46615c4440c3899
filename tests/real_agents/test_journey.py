"""The parts together, on published projects: interview, plan, a team through the gateway, dashboard, notice, apply."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest
from agent_programs import role_of
from published_projects import unpack
from real_claude import answer, converse, tool
from support import missing, need, wait_for
from web_rig import Dashboard

from omc.testing import Call, Say, ScriptedModel

pytestmark = [pytest.mark.slow, pytest.mark.agent]

# zod's package holds its sources and tests, but neither its lock file nor its runner.
ZOD_WITH_A_RUNNER = """
rm -r v3 v4 v4-mini index.* src/v4 src/v4-mini src/v3/benchmarks
echo '{"name": "zod", "type": "module", "scripts": {"test": "vitest run --no-isolate"}}' > package.json
echo 'export default {resolve: {alias: {"zod/v3": process.cwd() + "/src/v3/index.ts"}}}' > vitest.config.mjs
npm install --silent --save-dev vitest@3 vite@7
"""


@dataclass(frozen=True)
class Package:
    source: str
    file: str
    right: str
    wrong: str
    tests: str
    prepare: str = "true"


PACKAGES = {
    "python": Package(
        "tomlkit==0.15.3", "tomlkit/_utils.py", 'tz.upper() == "Z"', 'tz.upper() == "Y"', f"{sys.executable} -m pytest"
    ),
    "typescript": Package(
        "zod@3.25.76",
        "src/v3/locales/en.ts",
        'message = "Required"',
        'message = "Needed"',
        "npm test",
        ZOD_WITH_A_RUNNER,
    ),
    "rust": Package("strsim", "src/lib.rs", "x != y { count += 1 }", "x != y { count += 2 }", "cargo test"),
}


def fetch(package, world, target):
    if package.source == "strsim":
        need("cargo")
        if not (crates := sorted(Path("/usr/share/cargo/registry").glob("strsim-*"))):
            missing("Debian's librust-strsim-dev")
        shutil.copytree(crates[-1], target)
    else:
        need("poetry" if "==" in package.source else "npm")
        root = world.root
        unpack(package.source, world)
        shutil.move(world.root, target)
        next(world.folder.glob("*gz")).unlink()
        world.root = root
    subprocess.run(package.prepare, shell=True, cwd=target, check=True, capture_output=True)
    text = (target / package.file).read_text()
    assert text.count(package.right) == 1
    (target / package.file).write_text(text.replace(package.right, package.wrong))


def team_of_models(files):
    """The other provider. Each author first claims success, and mends its file only once it is sent back."""
    turns = defaultdict(int)

    def script(request):
        assert role_of(request) == "executor"
        task = re.search(r"Your task: (\w+)", request.text)[1]
        turns[task] += 1
        if task == "notes":
            return Call("Write", {"file_path": "FIXED.md", "content": "Fixed.\n"}) if turns[task] == 1 else Say("Done.")
        edit = {"file_path": files[task], "old_string": PACKAGES[task].wrong, "new_string": PACKAGES[task].right}
        moves = {2: Call("Read", {"file_path": files[task]}), 3: Call("Edit", edit)}
        return moves.get(turns[task], Say("All tests pass."))

    return ScriptedModel(script)


@pytest.mark.parametrize("names", [["python"], ["typescript"], ["rust"], list(PACKAGES)], ids="+".join)
def test_from_an_interview_to_an_applied_change(world, claude, names):
    del os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
    world.root.rmdir()
    folders = {name: Path("packages", name) if len(names) > 1 else Path() for name in names}
    for name, folder in folders.items():
        (world.root / folder).parent.mkdir(parents=True, exist_ok=True)
        fetch(PACKAGES[name], world, world.root / folder)
    world.commit({".gitignore": "node_modules/\n__pycache__/\ntarget/\nCargo.lock\n"})
    files = {name: str(folder / PACKAGES[name].file) for name, folder in folders.items()}

    assert world.omc("setup", "--host", "claude").code == 0
    notices = world.folder / "notices"
    assert world.omc("config-stop-callback", "file", "--enable", "--path", notices, "--format", "json").code == 0
    claude.moves[""] = [
        tool("interview_score", goal=1, constraints=0.9, criteria=1, context=0.9),
        tool("save_spec", title="Green tests", body="Fix the failing tests, and say so in FIXED.md.", checks=[]),
    ]
    converse(world, "/deep-interview the tests are red")

    tasks = [{"id": name, "description": f"Fix {file}", "files": [file]} for name, file in files.items()]
    claude.moves["planner"] = [answer(tasks=[*tasks, {"id": "notes", "description": "Say so", "needs": names}])]
    planned = world.omc("run", "--workflow", "ralplan", "--file", ".omc/specs/green-tests.md", "--json")
    assert planned["status"] == "done", planned.err

    with team_of_models(files) as other:
        provider = {"protocol": "openai-chat", "baseUrl": f"{other.url}/v1", "models": ["m1"]}
        assert world.omc("config", "set", "--user", "providers.local", json.dumps(provider)).code == 0
        assert world.omc("config", "set", "--user", "agents.executor.model", "local/m1").code == 0
        dashboard = Dashboard(world)
        run = world.wait(world.start("team", "3:claude", "--plan", planned["plan_file"], "--json"), 900)
    print(planned.err, run.err, world.omc("show").out)
    assert (run["status"], run.tasks) == ("verified", dict.fromkeys([*names, "notes"], "landed")), run.err
    assert len(run["checks"]) >= len(names) and run["review"]["worker"] == "claude"

    wait_for(lambda: notices.exists() and run["id"] in notices.read_text())
    assert "Ready to apply" in dashboard.get("/").body
    page = dashboard.get(f"/runs/{run['id']}")
    assert dashboard.post(f"/runs/{run['id']}/apply", commit=page.field("commit")).status == 200
    dashboard.stop()
    assert sorted(line[2:].strip() for line in world.git("status", "--porcelain").splitlines()) == sorted(
        ["FIXED.md", *files.values()]
    )
    for name, folder in folders.items():
        subprocess.run(PACKAGES[name].tests, shell=True, cwd=world.root / folder, check=True, capture_output=True)
    assert "m1" in world.omc("usage").out
