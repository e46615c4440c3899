"""Proxy settings and HTTP sessions for omc's own requests."""

from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

if TYPE_CHECKING:
    from aiohttp import ClientSession

LOOPBACK = ("127.0.0.1", "localhost", "::1")
CONNECT_SECONDS = 15
SILENCE_SECONDS = 900


@cache
def web_proxy_for(url: str) -> str | None:
    """Returns the HTTP proxy that the environment sets for this URL, if any.

    aiohttp's own `trust_env` would start a thread for each request, and send passwords from .netrc.
    """
    parts = urlsplit(url)
    return None if parts.hostname in LOOPBACK or proxy_bypass(parts.netloc) else getproxies().get(parts.scheme)


def open_session() -> "ClientSession":
    from aiohttp import ClientSession, ClientTimeout, DummyCookieJar, TCPConnector

    timeout = ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=SILENCE_SECONDS)
    return ClientSession(connector=TCPConnector(limit=0), timeout=timeout, cookie_jar=DummyCookieJar())
