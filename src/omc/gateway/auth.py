"""What omc's local servers share: they listen on loopback, and only the holder of their URL gets in."""

import asyncio
import secrets
import signal

from aiohttp import web

from omc.gateway.wire import Failure


class UrlAuth:
    def __init__(self, command: str) -> None:
        """`command` is the one that prints the URL."""
        self._command, self._hosts = command, set[str]()
        self.token, self.origin = secrets.token_hex(20), ""

    @property
    def url(self) -> str:
        return f"{self.origin}/{self.token}"

    async def open(self, runner: web.BaseRunner, port: int) -> None:
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", port, backlog=1024).start()
        port = runner.addresses[0][1]
        self._hosts, self.origin = {f"127.0.0.1:{port}", f"localhost:{port}"}, f"http://127.0.0.1:{port}"

    def admit(self, request: web.BaseRequest) -> str:
        """The path, without the token."""
        host = request.headers.get("Host")
        if host not in self._hosts or request.headers.get("Origin") not in (None, f"http://{host}"):
            raise Failure(403, f"`{self._command}` serves only programs on this machine, and no other site.")
        token, _, path = request.raw_path.removeprefix("/").partition("/")
        if not secrets.compare_digest(token.encode(errors="replace"), self.token.encode()):
            raise Failure(401, f"Use the whole URL that `{self._command}` printed: its token is part of it.")
        return f"/{path}"


def stop_signal() -> asyncio.Event:
    stop = asyncio.Event()
    for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(each, stop.set)
    return stop
