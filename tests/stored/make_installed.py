"""Records what a release's `omc setup` installs: `python make_installed.py PYTHON_OF_THAT_RELEASE 1/installed.json`.

It keeps the files through which hosts start omc, the ledgers and the settings cache, but no role or skill.
"""

import ast
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HOSTS = ("claude", "codex", "gemini", "opencode", "dcode")
KEPT = re.compile(r"(launch\.py|\.json|config\.toml|\.js|/(oh-my-crew|omc)/\.made-by-omc)$")


def record(python, folder):
    home, project = folder / "home", folder / "project"
    home.mkdir()
    project.mkdir()

    def run(*command, given=""):
        env = {"HOME": str(home), "PATH": "/usr/bin:/bin", "LANG": "C.UTF-8"}
        subprocess.run(command, cwd=project, env=env, input=given, text=True, check=True, capture_output=True)

    run("git", "init")
    run(python, "-m", "omc", "setup", *(f"--host={host}" for host in HOSTS))
    launcher = home / ".claude/skills/oh-my-crew/launch.py"
    run(python, "-I", "-S", launcher, "hud", given=json.dumps({"cwd": str(project)}))
    paths = re.search(r"sys.path \+= (.*)", launcher.read_text())[1]
    placeholders = {
        paths: "@PATHS@",
        ast.literal_eval(paths)[0]: "@SOURCE@",
        python: "@PYTHON@",
        str(home): "@HOME@",
        str(project): "@PROJECT@",
    }
    files = {}
    for file in sorted(home.rglob("*")):
        name = str(file.relative_to(home))
        if not KEPT.search(name):
            continue
        text = file.read_text()
        if file.name == "opencode.json":
            text = json.dumps(json.loads(text) | {"agent": {}, "command": {}})
        for value, placeholder in placeholders.items():
            text = text.replace(value, placeholder)
        files[re.sub(r"[0-9a-f]{6,16}\.json$", "@HASH@.json", name)] = text
    return files


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        Path(sys.argv[2]).write_text(json.dumps(record(sys.argv[1], Path(scratch)), indent=1) + "\n")
