"""The real Claude Code in a terminal of tmux."""

import json
import subprocess
import time
from pathlib import Path

from support import wait_for


class Screen:
    def __init__(self, world, claude="claude --permission-mode acceptEdits --allowedTools Bash"):
        trusted = {str(world.root): {"hasTrustDialogAccepted": True}}
        keys = {"approved": ["dummy"], "rejected": []}
        known = {"hasCompletedOnboarding": True, "customApiKeyResponses": keys, "projects": trusted}
        (Path.home() / ".claude.json").write_text(json.dumps(known))
        self._socket = Path.home() / "tmux"
        self.tmux("new", "-d", "-x", "120", "-y", "150", "-c", world.root, claude)
        self.shows("my project")

    def tmux(self, *args):
        return subprocess.run(["tmux", "-u", "-S", self._socket, *args], capture_output=True, text=True).stdout

    @property
    def text(self):
        return self.tmux("capture-pane", "-p")

    def shows(self, words):
        return wait_for(lambda: words in " ".join(self.text.split()), 120)

    def type(self, text):
        self.tmux("send-keys", "-l", text)
        self.shows(text)
        time.sleep(0.5)
        self.tmux("send-keys", "Enter")
