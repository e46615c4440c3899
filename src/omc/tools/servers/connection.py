"""The connection to one server. It is kept while it is used, and made again after a crash."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, MCPError, SessionNotFoundError, StdioServerParameters
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import CONNECTION_CLOSED

from omc.config.servers import McpServer
from omc.core import lifeline, programs
from omc.core.errors import OmcError
from omc.core.text import one_line
from omc.tools.scope import Scope
from omc.tools.servers import oauth
from omc.tools.servers.catalog import expanded

START_SECONDS = 120  # npx may have to download it
CALL_SECONDS = 300
ANSWER_BYTES = 64 << 20  # the SDK's own limit is less than many a screenshot

Work = Callable[[Client], Awaitable[str]]


class SessionEnded(OmcError):
    pass


class Connection:
    """One open MCP client. It lives in a task of its own, since it has to be closed in the task that opened it."""

    def __init__(self, name: str, server: McpServer, cwd: Path, idle_seconds: float) -> None:
        self._name, self._users = name, 0
        self._activity = asyncio.Event()
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self.is_open = True
        self._task = asyncio.create_task(self._hold(server, cwd, idle_seconds))

    async def use(self, work: Work) -> str:
        self._users += 1
        try:
            return await work(await asyncio.shield(self._client))
        except SessionNotFoundError:
            self.is_open = False
            raise SessionEnded(f"{self._name} does not keep its sessions.") from None
        except (MCPError, OAuthError, httpx2.HTTPError) as error:
            if not isinstance(error, MCPError) or error.code == CONNECTION_CLOSED:
                self.is_open = False
            raise self._failure(error) from None
        finally:
            self._users -= 1
            self._activity.set()

    async def _hold(self, server: McpServer, cwd: Path, idle_seconds: float) -> None:
        """Opens the client, and keeps it open until it is idle or broken."""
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
        if isinstance(error, AuthorizationRequiredError):
            return OmcError(
                f"{self._name} needs a login. Ask the user to run `{oauth.login_command(self._name, error)}`."
            )
        return OmcError(f"{self._name}: {one_line(str(error) or type(error).__name__, 500)} {one_line(said, 1000)}")


async def _refuse_without_login(response: httpx2.Response) -> None:
    """Turns a 401 into an error that names the cause. The SDK would say only that there was an error."""
    if response.status_code != httpx2.codes.UNAUTHORIZED:
        return
    if "Authorization" in response.request.headers:
        raise OAuthError("It answers 401 to the key in its `headers`.")
    raise AuthorizationRequiredError


@asynccontextmanager
async def _connected(server: McpServer, cwd: Path, errors: Any) -> AsyncIterator[Client]:
    async with AsyncExitStack() as stack:
        if server.url:
            url, headers = expanded(server.url), {name: expanded(value) for name, value in server.headers.items()}
            auth = oauth.auth_for(url)
            hooks = {} if auth else {"response": [_refuse_without_login]}
            http = httpx2.AsyncClient(headers=headers, auth=auth, timeout=CALL_SECONDS, event_hooks=hooks)
            await stack.enter_async_context(http)
            transport = streamable_http_client(url, http_client=http, max_sse_event_size=ANSWER_BYTES)
        else:
            # The SDK adds a few harmless variables, such as PATH and HOME, and none of the user's keys.
            env = {name: expanded(value) for name, value in server.env.items()} | lifeline.tag()
            programs.log_start([server.command or "", *server.args])  # before ${NAME} is replaced, perhaps by a key
            command, *args = map(expanded, [server.command or "", *server.args])
            transport = stdio_client(StdioServerParameters(command=command, args=args, env=env, cwd=cwd), errors)
        yield await stack.enter_async_context(Client(transport, read_timeout_seconds=CALL_SECONDS))


_connections: dict[tuple[Path, str], Connection] = {}


async def using(scope: Scope, name: str, server: McpServer, work: Work) -> str:
    """Calls `work` with a client for the server, and connects first if need be."""

    def connection() -> Connection:
        key = (scope.root, f"{name} {server!r}")
        if not (key in _connections and _connections[key].is_open):
            _connections[key] = Connection(name, server, scope.root, scope.loaded.config.server_idle_timeout)
        return _connections[key]

    try:
        return await connection().use(work)
    except SessionEnded:  # the request was turned away unread, so it is safe to send again
        return await connection().use(work)
