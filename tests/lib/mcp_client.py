"""`omc mcp` as a real process, through the official client."""

import json
import os
import sys
from contextlib import contextmanager

import anyio
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters


class Tools:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def listed(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def attempt(self, name, /, **arguments):
        """Whether it succeeded, and its text."""
        result = self._portal.call(self._client.call_tool, name, arguments)
        return not result.is_error, "\n".join(block.text for block in result.content if block.type == "text")

    def __call__(self, name, /, **arguments):
        succeeded, text = self.attempt(name, **arguments)
        assert succeeded, text
        return text

    def cancel_after(self, seconds, name, /, **arguments):
        """Cancels a call that cannot end by itself."""

        async def call():
            with anyio.move_on_after(seconds) as wait:
                await self._client.call_tool(name, arguments)
            assert wait.cancelled_caught

        self._portal.call(call)

    def json(self, name, /, **arguments):
        return json.loads(self(name, **arguments))

    def error(self, name, /, **arguments):
        succeeded, text = self.attempt(name, **arguments)
        assert not succeeded, text
        return text


@contextmanager
def served(world, env=None, mode="auto"):
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "omc", "mcp"], cwd=world.root, env={**os.environ, **(env or {})}
    )
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, mode=mode)) as client:
        yield Tools(portal, client)
