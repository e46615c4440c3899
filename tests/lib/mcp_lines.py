"""`omc mcp` as a real process, spoken to line by line, for what the official client would not send."""

import json
import os
import subprocess
import sys
from itertools import count


class LineClient:
    def __init__(self, world, argv=(sys.executable, "-m", "omc", "mcp"), env=None, stderr=None):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
        self.process = subprocess.Popen(argv, cwd=world.root, env={**os.environ, **(env or {})}, **pipes)
        self._ids = count(1)

    def __enter__(self):
        return self

    def __exit__(self, *raised):
        self.process.__exit__(*raised)

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def read(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, method, /, **params):
        """Sends a request, and returns the next message, which has to be its response."""
        number = next(self._ids)
        self.send(id=number, method=method, params=params)
        response = self.read()
        assert (response["jsonrpc"], response["id"]) == ("2.0", number), response
        return response

    def call(self, name, /, **arguments):
        """A tool's text."""
        return self.ask("tools/call", name=name, arguments=arguments)["result"]["content"][0]["text"]
