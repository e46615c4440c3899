"""Access control for omc's local servers: they listen on loopback, and their URL contains a secret token."""

import asyncio
import secrets
import signal

from aiohttp import web

from omc.gateway.wire import Failure


class UrlAuth:
    """Starts a server on loopback, and accepts only requests whose URL has its token."""

    def __init__(self, command: str) -> None:
        """`command` is the omc command that prints the URL. Error messages name it."""
        self._command = command
        self._hosts: set[str] = set()
        self.token = secrets.token_hex(20)
        self.origin = ""

    @property
    def url(self) -> str:
        return f"{self.origin}/{self.token}"

    async def open(self, runner: web.BaseRunner, port: int) -> None:
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port, backlog=1024).start()
        port = runner.addresses[0][1]
        self._hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
        self.origin = f"http://127.0.0.1:{port}"

    def authorize(self, request: web.BaseRequest) -> str:
        """Checks a request's Host, Origin and token, and returns its path without the token."""
        host = request.headers.get("Host")
        if host not in self._hosts or request.headers.get("Origin") not in (None, f"http://{host}"):
            raise Failure(403, f"`{self._command}` serves only programs on this machine, and no other site.")
        token, _, path = request.raw_path.removeprefix("/").partition("/")
        if not secrets.compare_digest(token.encode(errors="replace"), self.token.encode()):
            raise Failure(401, f"Use the whole URL that `{self._command}` printed: its token is part of it.")
        return f"/{path}"


def stop_signal() -> asyncio.Event:
    """An event that is set when the process is told to stop."""
    stop = asyncio.Event()
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(each, stop.set)
    return stop
