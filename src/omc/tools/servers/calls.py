"""Calls to those servers. One is started on first use, kept while it is used, and started again after a crash."""

import asyncio
import base64
import json
import mimetypes
import tempfile
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.oauth import OAuthError
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import CONNECTION_CLOSED

from omc.base.config.servers import McpServer
from omc.base.errors import OmcError, UsageError
from omc.base.text import one_line
from omc.tools import lifeline
from omc.tools.scope import MOST_LINES, Scope, listing
from omc.tools.servers import oauth
from omc.tools.servers.catalog import catalog, expanded

START_SECONDS = 120  # npx may have to download it
CALL_SECONDS = 300


class Connection:
    """The client lives in a task of its own, since it has to be closed in the task that opened it."""

    def __init__(self, name: str, server: McpServer, cwd: Path, idle_seconds: float) -> None:
        self._name, self._users = name, 0
        self._activity = asyncio.Event()
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self.is_open = True
        self._task = asyncio.create_task(self._hold(server, cwd, idle_seconds))

    async def use(self, work: Callable[[Client], Awaitable[str]]) -> str:
        self._users += 1
        try:
            return await work(await asyncio.shield(self._client))
        except (MCPError, OAuthError, httpx2.HTTPError) as error:
            if not isinstance(error, MCPError) or error.code == CONNECTION_CLOSED:
                self.is_open = False
            raise self._failure(error) from None
        finally:
            self._users -= 1
            self._activity.set()

    async def _hold(self, server: McpServer, cwd: Path, idle_seconds: float) -> None:
        with tempfile.TemporaryFile("w+", errors="replace") as errors:
            try:
                async with asyncio.timeout(START_SECONDS) as starting, _connected(server, cwd, errors) as client:
                    starting.reschedule(None)
                    self._client.set_result(client)
                    while self.is_open or self._users:
                        self._activity.clear()
                        try:
                            await asyncio.wait_for(self._activity.wait(), idle_seconds)
                        except TimeoutError:
                            self.is_open = self.is_open and bool(self._users)
            except Exception as error:
                if not self._client.done():
                    errors.seek(0)
                    self._client.set_exception(self._failure(error, errors.read(100_000)[-1000:]))
            finally:
                self.is_open = False

    def _failure(self, error: BaseException, said: str = "") -> OmcError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, OAuthError):
            return OmcError(f"{self._name} needs a login. Ask the user to run `omc mcp oauth login {self._name}`.")
        return OmcError(f"{self._name}: {one_line(str(error) or type(error).__name__, 500)} {one_line(said, 1000)}")


async def _refuse_without_login(response: httpx2.Response) -> None:
    if response.status_code == httpx2.codes.UNAUTHORIZED:
        raise OAuthError


@asynccontextmanager
async def _connected(server: McpServer, cwd: Path, errors: Any) -> AsyncIterator[Client]:
    async with AsyncExitStack() as stack:
        if server.url:
            url, headers = expanded(server.url), {name: expanded(value) for name, value in server.headers.items()}
            auth = oauth.auth_for(url)
            hooks = {} if auth or headers else {"response": [_refuse_without_login]}
            http = httpx2.AsyncClient(headers=headers, auth=auth, timeout=CALL_SECONDS, event_hooks=hooks)
            transport = streamable_http_client(url, http_client=await stack.enter_async_context(http))
        else:
            # The SDK adds a few harmless variables, such as PATH and HOME, and none of the user's keys.
            env = {name: expanded(value) for name, value in server.env.items()} | lifeline.tag()
            command, *args = map(expanded, [server.command or "", *server.args])
            transport = stdio_client(StdioServerParameters(command=command, args=args, env=env, cwd=cwd), errors)
        yield await stack.enter_async_context(Client(transport, read_timeout_seconds=CALL_SECONDS))


_connections: dict[tuple[Path, str], Connection] = {}


async def use(scope: Scope, name: str, tool: str, resource: str, prompt: str, arguments: dict[str, Any]) -> str:
    known = await asyncio.to_thread(lambda: catalog(scope.place, scope.loaded))
    if sum(map(bool, (tool, resource, prompt))) > bool(name):
        raise UsageError("Give mcp_name, and one of tool_name, resource_name and prompt_name.")
    if not name:
        rows = [f"{each} ({source})" for each, source in known.sources.items()]
        return listing([*rows, *known.warnings], "No skill brings a server.")

    async def work(client: Client) -> str:
        if tool:
            result = await client.call_tool(tool, arguments)
            text = "\n".join(map(_text, result.content)) or json.dumps(result.structured_content or "Done.")
            if result.is_error:
                raise OmcError(text)
            return text
        if resource:
            return "\n".join(map(_text, (await client.read_resource(resource)).contents))
        if prompt:
            got = await client.get_prompt(prompt, {key: str(value) for key, value in arguments.items()})
            return "\n".join(_text(message.content) for message in got.messages)
        return listing(await _offers(client), "It offers nothing.")

    server = known.get(name)
    key = (scope.root, f"{name} {server!r}")
    if not (key in _connections and _connections[key].is_open):
        _connections[key] = Connection(name, server, scope.root, scope.loaded.config.server_idle_timeout)
    return await _connections[key].use(work)


async def _offers(client: Client) -> list[str]:
    rows: list[str] = []
    cursor = None
    while client.server_capabilities.tools and len(rows) <= MOST_LINES:
        page = await client.list_tools(cursor=cursor)
        rows += [
            f"tool {t.name}: {one_line(t.description or '', 600)} {json.dumps(t.input_schema)}" for t in page.tools
        ]
        if not (page.tools and (cursor := page.next_cursor)):
            break
    if client.server_capabilities.resources:
        rows += [f"resource {each.uri}: {each.name}" for each in (await client.list_resources()).resources]
    if client.server_capabilities.prompts:
        for each in (await client.list_prompts()).prompts:
            rows.append(f"prompt {each.name}({', '.join(a.name for a in each.arguments or ())})")
    return rows


def _text(block: Any) -> str:
    """What is not text, such as a screenshot, is saved where the agent can look at it."""
    block = getattr(block, "resource", block)
    if data := getattr(block, "data", None) or getattr(block, "blob", None):
        file = lifeline.scratch() / f"{uuid.uuid4().hex[:8]}{mimetypes.guess_extension(block.mime_type or '') or ''}"
        file.write_bytes(base64.b64decode(data))
        return f"[{block.mime_type} saved as {file}]"
    return str(getattr(block, "text", None) or getattr(block, "uri", ""))
