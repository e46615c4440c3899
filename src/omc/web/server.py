"""The dashboard's server: checks a request's token, calls its page or action, and masks secrets in the answer."""

import asyncio
import gc
import hashlib
import secrets
import signal
import sqlite3
import sys
import threading
import traceback
import webbrowser
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from functools import partial
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler as WebHandler

from omc.config.schema import Config
from omc.core import db
from omc.core.errors import OmcError, UsageError
from omc.core.redact import learn_dotenv, redact, redact_json
from omc.engine.result import RunResult
from omc.engine.spec import Spec
from omc.gateway.auth import UrlAuth, stop_signal
from omc.gateway.wire import Failure
from omc.project.place import Place
from omc.web import background, pages, rendering
from omc.web.routes import ROUTES, ActionResult, Handler, NotFound, Page, PageRequest, Picture

__all__ = ["pages", "serve"]

FORM_LIMIT = 8 << 20
THREADS = 32
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


async def serve(place: Place, port: int, ready: Callable[[str], None], opens_browser: bool) -> None:
    stop = stop_signal()
    dashboard = _Dashboard(place)
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
    _warm_up(place)
    runner = web.AppRunner(dashboard.application(), access_log=None, shutdown_timeout=1)
    try:
        await dashboard.auth.open(runner, port)
        ready(f"{dashboard.auth.url}/")
        if opens_browser:
            threading.Thread(target=webbrowser.open, args=(dashboard.one_time_url(),), daemon=True).start()
        await stop.wait()
        for each in (signal.SIGINT, signal.SIGTERM):  # an action under way is waited for, until a second signal
            signal.signal(each, signal.SIG_DFL)
    finally:
        await runner.cleanup()


def _warm_up(place: Place) -> None:
    """Does the slow first-time work before the first request."""
    db.connection()
    learn_dotenv(place.workspace)
    rendering.compile_templates()
    for shape in (RunResult, Spec, Config):
        shape.model_rebuild()
    gc.freeze()  # or else each full collection holds up a page while it walks all that was imported
    sys.setswitchinterval(0.0002)  # or else a page waits 5 ms at each database row while transcripts are read


class _Dashboard:
    def __init__(self, place: Place) -> None:
        self._place = place
        self.auth = UrlAuth("omc web")
        self._one_time_path = b""
        self._root = f"/{self.auth.token}"
        # Pages are masked with this in the token's place. The token looks like a key, and would have the rule set
        # loaded, which takes seconds the first time.
        self._root_while_masking = f"/{secrets.randbits(128)}"

    def one_time_url(self) -> str:
        """A URL that redirects to the dashboard once. Other users can read a browser's arguments."""
        self._one_time_path = f"/{secrets.token_hex(20)}".encode()
        return self.auth.origin + self._one_time_path.decode()

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._guard], client_max_size=FORM_LIMIT)
        for method, path, handler in ROUTES:
            application.router.add_route(method, self._root + path, partial(self._handle, handler))
        application.router.add_static(f"{self._root}/static", Path(__file__).with_name("static"))
        application.on_response_prepare.append(_add_headers)
        return application

    @web.middleware
    async def _guard(self, request: web.Request, handler: WebHandler) -> web.StreamResponse:
        """Middleware that checks access, and turns errors into answers."""
        try:
            self.auth.authorize(request)
        except Failure as failure:
            is_one_time_url = secrets.compare_digest(request.raw_path.encode(errors="replace"), self._one_time_path)
            if failure.status != 401 or not is_one_time_url:
                return web.Response(status=failure.status, text=str(failure))
            self._one_time_path = b""
            raise web.HTTPSeeOther(f"{self._root}/") from None
        if request.path == self._root:
            raise web.HTTPSeeOther(f"{self._root}/")
        try:
            return await handler(request)
        except web.HTTPRequestEntityTooLarge:
            return self._error_response(request, 413, f"The form is over the limit of {FORM_LIMIT >> 20} MB.")
        except web.HTTPNotFound:
            return self._error_response(request, 404, "There is no such page.")
        except web.HTTPException:
            raise
        except (OmcError, OSError, UnicodeDecodeError, sqlite3.DatabaseError) as error:
            status = _status_of(error)
            return self._error_response(request, status, str(error))
        except Exception as error:
            traceback.print_tb(error.__traceback__)
            return self._error_response(request, 500, f"omc failed with {error!r}. Its terminal shows where.")

    async def _handle(self, handler: Handler, request: web.Request) -> web.Response:
        form = [(name, value) for name, value in (await request.post()).items() if isinstance(value, str)]
        page_request = PageRequest(self._place, [*request.match_info.items(), *request.query.items(), *form])
        try:
            return await asyncio.to_thread(lambda: self._response(request, handler(page_request)))
        finally:
            if request.method == "POST":
                background.expire()

    def _response(
        self, request: web.Request, answer: Page | ActionResult | Picture | str, status: int = 200
    ) -> web.Response:
        if isinstance(answer, Picture):
            return web.Response(body=answer.png, content_type="image/png")
        if isinstance(answer, ActionResult):
            return web.json_response(redact_json(asdict(answer)), status=status)
        if isinstance(answer, str):
            return web.Response(
                body=redact(answer).encode(errors="replace"), content_type="text/plain", charset="utf-8"
            )
        root = self._root_while_masking
        frame = {"root": root, "path": request.path.removeprefix(self._root), "query": dict(request.query)}
        frame |= {"theme": request.cookies.get("omc-theme", ""), "home": str(self._place.project)}
        body = redact(rendering.render(answer, frame)).replace(root, self._root).encode(errors="replace")
        headers = {"ETag": f'"{hashlib.sha256(body).hexdigest()[:24]}"'}
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return web.Response(status=304, headers=headers)
        return web.Response(body=body, status=status, headers=headers, content_type="text/html", charset="utf-8")

    def _error_response(self, request: web.Request, status: int, message: str) -> web.Response:
        answer = ActionResult(message) if request.method == "POST" else Page("error", {"message": message})
        return self._response(request, answer, status)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def _status_of(error: Exception) -> int:
    if isinstance(error, NotFound):
        return 404
    return 400 if isinstance(error, UsageError | ValueError) else 409
