"""The real Claude Code, talking to a scripted model on loopback."""

import importlib.util
import json
import os
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

from support import missing

from omc.agents.roster import BUILT_IN
from omc.testing import Call, Say

OPENINGS = {file.stem: file.read_text().split("---\n")[2][:50] for file in BUILT_IN.glob("*.md")}


def put_on_path(home, name, package, folder):
    """On the scratch PATH: the build that the dev extra brings, or else the user's own."""
    found = importlib.util.find_spec(package)
    program = Path(found.origin).with_name(folder) / name if found else shutil.which(name)
    if not program:
        missing(name)
    (home / "bin").mkdir(exist_ok=True)
    (home / "bin" / name).symlink_to(program)
    os.environ["PATH"] = f"{home / 'bin'}{os.pathsep}{os.environ['PATH']}"


def install_claude(home):
    put_on_path(home, "claude", "claude_agent_sdk", "_bundled")
    os.environ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"


def bash(command):
    return Call("Bash", {"command": command, "description": "A step"})


def answer(**value):
    return Call("StructuredOutput", value)


def role_of(request):
    system = str(request.body["system"])
    return next((role for role, opening in OPENINGS.items() if opening in system), "")


def tool_results(request):
    blocks = [block for message in request.body["messages"] for block in message["content"] if isinstance(block, dict)]
    return [str(block["content"]) for block in blocks if block["type"] == "tool_result"]


def converse(world, prompt, *flags, env=None):
    """One headless turn of the user's own Claude Code. Gives its events."""
    argv = [
        "claude",
        "-p",
        "--output-format=stream-json",
        "--verbose",
        "--include-hook-events",
        "--permission-mode=acceptEdits",
        *flags,
    ]
    ended = subprocess.run(
        argv,
        input=prompt,
        cwd=world.root,
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=200,
    )
    return [json.loads(line) for line in ended.stdout.splitlines()]


def tool(name, **arguments):
    return Call(f"mcp__plugin_omc_omc__{name}", arguments)


def create(name, text):
    return Call("Write", {"file_path": name, "content": text})


def rewrite(name, text):
    return [Call("Read", {"file_path": name}), create(name, text)]


class Play:
    """For each role, its moves in order. After them it says that it is done, or approves if a verdict is wanted."""

    def __init__(self):
        self.moves, self.requests = {}, defaultdict(list)

    def __call__(self, request):
        role = role_of(request)
        self.requests[role].append(request)
        if moves := self.moves.get(role):
            move = moves.pop(0)
            return move(request) if callable(move) else move
        has_answered = "Structured output provided" in "".join(tool_results(request)[-1:])
        return answer(verdict="approve") if "StructuredOutput" in request.tools and not has_answered else Say("Done.")

    def results(self, role="executor"):
        return tool_results(self.requests[role][-1])
