"""Calls the installed hooks and status line as Claude Code would, without a model."""

import json
import os
import subprocess
from pathlib import Path

from omc.hosts.install import installer


def context_of(reply):
    return reply.get("hookSpecificOutput", {}).get("additionalContext", "")


class Host:
    def __init__(self, world):
        self.world, self.plugin = world, Path.home() / ".claude/skills/oh-my-crew"
        installer("claude").install()

    @property
    def hook_command(self):
        hook = json.loads((self.plugin / "hooks/hooks.json").read_text())["hooks"]["Stop"][0]["hooks"][0]
        return [hook["command"], *hook["args"]]

    def begin(self, event, session="one", cwd="", env=None, **fields):
        folder = self.world.root / cwd
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(self.hook_command, cwd=folder, env={**os.environ, **(env or {})}, **pipes)
        given = {"hook_event_name": event, "session_id": session, "cwd": str(folder), **fields}
        process.stdin.write(json.dumps(given, ensure_ascii=False).encode())
        process.stdin.flush()  # and never closed
        return process

    def finish(self, process):
        with process:
            out, err = process.stdout.read(), process.stderr.read()
        log = self.world.state / "hooks.log"
        assert (process.returncode, err, log.exists() and log.read_text()) == (0, b"", False)
        return json.loads(out or "{}")

    def fire(self, event, **fields):
        return self.finish(self.begin(event, **fields))

    def prompt(self, text, **fields):
        return self.fire("UserPromptSubmit", prompt=text, **fields)

    def stop(self, said="Done.", **fields):
        return self.fire("Stop", last_assistant_message=said, **fields)

    def status_line(self, env=None, **fields):
        command = json.loads((Path.home() / ".claude/settings.json").read_bytes())["statusLine"]["command"]
        given = json.dumps({"session_id": "one", "cwd": str(self.world.root), **fields})
        env = {**os.environ, "NO_COLOR": "1", **(env or {})}
        return subprocess.run(command, shell=True, input=given, env=env, capture_output=True, text=True).stdout.rstrip(
            "\n"
        )

    @property
    def run(self):
        return self.world.omc("show", "--json")
