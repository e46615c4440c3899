"""The proxy: a server on loopback that only the holder of its URL can use."""

import asyncio
import os
import secrets
import signal
import traceback
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field

import psutil
from aiohttp import web

from omc.base import db
from omc.base.errors import OmcError
from omc.gateway import control
from omc.gateway.balance import Balances
from omc.gateway.books import Books, Payer, log
from omc.gateway.exchange import Exchange, Shared
from omc.gateway.network import open_session
from omc.gateway.providers import Catalog
from omc.gateway.router import Router
from omc.gateway.spool import MOST_IN_MEMORY, Spool
from omc.gateway.wire import BODY_LIMIT, Failure

PARENT_CHECK_SECONDS = 0.2
READ_BYTES = 1 << 15


@dataclass(frozen=True)
class Options:
    upstream: str
    payer: Payer = field(default_factory=Payer)
    port: int = 0
    model: str | None = None
    """What its conversations start on."""
    parent: int | None = None
    """The process that it ends with."""
    balances: bool = False
    debug: bool = False


async def serve(
    catalog: Callable[[], Catalog], options: Options, ready: Callable[[str, str], None], tell: Callable[[str], None]
) -> None:
    """Until a signal, or its parent's end. `ready` gets the URL and the proxy's id; `tell` gets news of fallbacks."""
    id, token, stop = f"p{secrets.token_hex(3)}", secrets.token_urlsafe(24), asyncio.Event()
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(each, stop.set)
    router, books = Router(catalog(), id), Books(id, options.payer, options.debug, tell)
    async with open_session() as session:
        balances = Balances(session, books)
        shared = Shared(session, router, books, options.upstream, balances.refresh if options.balances else _nothing)
        door = _Door(shared, token, catalog)
        # Cancelling the handler is what ends the upstream call when the client hangs up.
        server = _Server(door.handle, handler_cancellation=True, access_log=None, read_bufsize=READ_BYTES)
        runner = web.ServerRunner(server, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", options.port, backlog=1024).start()
            port = runner.addresses[0][1]
            door.hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
            control.proxies()  # which clears away those that were killed
            started = psutil.Process().create_time()
            db.execute("INSERT INTO proxies VALUES (?, ?, ?, ?)", id, os.getpid(), started, options.payer.project)
            if options.model:
                control.set_route(id, options.model)
            ready(f"http://127.0.0.1:{port}/{token}", id)
            while not stop.is_set() and options.parent in (None, os.getppid()):
                await asyncio.wait([waiting := asyncio.ensure_future(stop.wait())], timeout=PARENT_CHECK_SECONDS)
                waiting.cancel()
        finally:
            await runner.cleanup()
            books.close()
            control.forget(id)


def _nothing(*_: object) -> None:
    pass


class _Server(web.Server):
    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        # asyncio would take 256 KB from every connection at once, before any handler could spool it.
        if len(self.connections) >= MOST_IN_MEMORY:
            transport.max_size = READ_BYTES  # type: ignore[attr-defined]
        super().connection_made(handler, transport)


class _Door:
    def __init__(self, shared: Shared, token: str, catalog: Callable[[], Catalog]) -> None:
        self._shared, self._token, self._catalog = shared, token, catalog
        self.hosts: set[str] = set()

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        try:
            path = self._admit(request)
            self._shared.router.catalog = self._catalog()
            with closing(Spool()) as body:
                await _read_into(body, request)
                return await Exchange(self._shared, request, path, body).answer()
        except Failure as error:
            failure = error
        except OmcError as error:
            failure = Failure(400, f"omc: {error}")
        except Exception as error:
            log(f"{type(error).__name__} in the gateway: {''.join(traceback.format_tb(error.__traceback__)[-3:])}")
            failure = Failure(500, f"omc's gateway failed with {type(error).__name__}. See gateway.log.")
        headers = {"Retry-After": f"{failure.retry_after:.0f}"} if failure.retry_after else {}
        return web.json_response(failure.event(), status=failure.status, headers=headers)

    def _admit(self, request: web.BaseRequest) -> str:
        """The path, without the token."""
        host = request.headers.get("Host")
        if host not in self.hosts or request.headers.get("Origin") not in (None, f"http://{host}"):
            raise Failure(403, "omc's gateway serves only programs on this machine.")
        token, _, path = request.raw_path.removeprefix("/").partition("/")
        if not secrets.compare_digest(token.encode(errors="replace"), self._token.encode()):
            raise Failure(401, "Use the whole URL that `omc proxy serve` printed: its token is part of it.")
        return f"/{path}"


async def _read_into(body: Spool, request: web.BaseRequest) -> None:
    while max(body.size, request.content_length or 0) <= BODY_LIMIT:
        if not (chunk := await request.content.readany()):
            return
        body.add(chunk)
    raise Failure(413, f"The request is over the gateway's limit of {BODY_LIMIT >> 20} MB.")
