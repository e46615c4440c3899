"""The proxy: a server on loopback that only the holder of its URL can use."""

import asyncio
import os
import secrets
import traceback
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

import psutil
from aiohttp import web

from omc.core import db
from omc.core.errors import OmcError
from omc.core.network import open_session
from omc.gateway import control
from omc.gateway.auth import UrlAuth, stop_signal
from omc.gateway.balance import Balances
from omc.gateway.budget import Budget
from omc.gateway.request_handler import ProxyContext, RequestHandler
from omc.gateway.router import Router
from omc.gateway.spool import MAX_IN_MEMORY, Spool
from omc.gateway.usage import Payer, UsageLog, log
from omc.gateway.wire import BODY_LIMIT, Failure
from omc.models.providers import Catalog

PARENT_CHECK_SECONDS = 0.2
READ_BYTES = 1 << 15


@dataclass(frozen=True)
class Options:
    upstream: str
    payer: Payer = field(default_factory=Payer)
    budget: Budget = field(default_factory=Budget)
    port: int = 0
    model: str | None = None
    """The model that its conversations start on."""
    parent: int | None = None
    """The id of the process whose end stops the proxy."""
    balances: bool = False
    debug: bool = False


async def serve(
    catalog: Callable[[], Catalog],
    options: Options,
    ready: Callable[[str, str], None],
    on_fallback: Callable[[str], None],
) -> None:
    """Runs the proxy until a signal comes or its parent process ends.

    `ready` is called with the URL and the proxy's id, and `on_fallback` with a note when a provider fails.
    """
    id = f"p{secrets.token_hex(3)}"
    auth = UrlAuth("omc proxy serve")
    stop = stop_signal()
    router = Router(catalog(), id)
    usage_log = UsageLog(id, options.payer, options.debug, on_fallback, options.budget)
    async with open_session() as session:
        balances = Balances(session, usage_log)
        on_use = balances.refresh if options.balances else _nothing
        context = ProxyContext(session, router, usage_log, options.upstream, on_use)
        handle = partial(_handle, context, auth, catalog)
        # Cancelling the handler is what ends the upstream call when the client hangs up.
        server = _Server(handle, handler_cancellation=True, access_log=None, read_bufsize=READ_BYTES)
        runner = web.ServerRunner(server, shutdown_timeout=1)
        try:
            await auth.open(runner, options.port)
            control.proxies()  # deletes the records of proxies that were killed
            started = psutil.Process().create_time()
            db.execute("INSERT INTO proxies VALUES (?, ?, ?, ?)", id, os.getpid(), started, options.payer.project)
            if options.model:
                control.set_route(id, options.model)
            ready(auth.url, id)
            while not stop.is_set() and options.parent in (None, os.getppid()):
                waiting = asyncio.ensure_future(stop.wait())
                await asyncio.wait([waiting], timeout=PARENT_CHECK_SECONDS)
                waiting.cancel()
        finally:
            await runner.cleanup()
            usage_log.close()
            control.forget(id)


def _nothing(*_: object) -> None:
    pass


class _Server(web.Server):
    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        # asyncio would take 256 KB from every connection at once, before any handler could spool it.
        if len(self.connections) >= MAX_IN_MEMORY:
            transport.max_size = READ_BYTES  # type: ignore[attr-defined]
        super().connection_made(handler, transport)


async def _handle(
    context: ProxyContext, auth: UrlAuth, catalog: Callable[[], Catalog], request: web.BaseRequest
) -> web.StreamResponse:
    try:
        path = auth.authorize(request)
        context.router.catalog = catalog()
        with closing(Spool()) as body:
            await _read_into(body, request)
            return await RequestHandler(context, request, path, body).answer()
    except Failure as error:
        failure = error
    except OmcError as error:
        failure = Failure(400, f"omc: {error}")
    except Exception as error:
        log(f"{type(error).__name__} in the gateway: {''.join(traceback.format_tb(error.__traceback__)[-3:])}")
        failure = Failure(500, f"omc's gateway failed with {type(error).__name__}. See gateway.log.")
    headers = {"Retry-After": f"{failure.retry_after:.0f}"} if failure.retry_after else {}
    return web.json_response(failure.event(), status=failure.status, headers=headers)


async def _read_into(body: Spool, request: web.BaseRequest) -> None:
    while max(body.size, request.content_length or 0) <= BODY_LIMIT:
        if not (chunk := await request.content.readany()):
            return
        body.add(chunk)
    raise Failure(413, f"The request is over the gateway's limit of {BODY_LIMIT >> 20} MB.")
