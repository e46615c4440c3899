"""Forwards a request unchanged to Anthropic, or to whatever the client would have called without omc.

This is the only upstream that gets the client's login.
"""

import asyncio
import json
import re
from collections.abc import Mapping
from contextlib import suppress

import aiohttp
from yarl import URL

from omc.core.network import web_proxy_for
from omc.gateway import sse
from omc.gateway.reply import merge_usage
from omc.gateway.spool import Spool
from omc.gateway.upstream import MALFORMED, as_failures
from omc.gateway.wire import Failure, Json

# These describe one connection, or an encoding that aiohttp has undone.
NOT_RELAYED = {
    *("host", "connection", "keep-alive", "transfer-encoding", "te", "upgrade", "expect", "proxy-authorization"),
    *("proxy-connection", "content-length", "content-encoding", "accept-encoding"),
}
USAGE_OR_END_EVENT = re.compile(r'"type": ?"(?:message_start|message_delta|message_stop|error)"')


def relayed_headers(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.items() if name.lower() not in NOT_RELAYED]


class Passthrough:
    """One forwarded request. It picks the message's id, model and usage out of the answer as that passes."""

    def __init__(self, session: aiohttp.ClientSession, upstream: str) -> None:
        self._session = session
        self._upstream = upstream
        self._frames = sse.Frames()
        self.response: aiohttp.ClientResponse | None = None
        self.id = self.model = ""
        self.usage: Json = {}
        self.ended = False

    async def begin(
        self, method: str, path: str, headers: Mapping[str, str], body: Spool, timeout: float | None
    ) -> aiohttp.ClientResponse:
        length = [("Content-Length", str(body.size))] if body.size else []
        with as_failures():
            async with asyncio.timeout(timeout):
                self.response = await self._session.request(
                    method,
                    URL(self._upstream + path, encoded=True),
                    data=body.pieces() if body.size else None,
                    headers=relayed_headers(headers) + length,
                    allow_redirects=False,
                    proxy=web_proxy_for(self._upstream),
                )
                return self.response

    async def whole(self) -> bytes:
        """Reads an answer that is not streamed."""
        assert self.response
        with as_failures():
            data = await self.response.read()
        with suppress(*MALFORMED):
            self._keep_usage(json.loads(data))
        return data

    async def more(self) -> bytes:
        """The stream's next bytes, or none at its end. Only whole events, so that an error can follow."""
        assert self.response
        with as_failures():
            while chunk := await self.response.content.readany():
                if whole := self._frames.feed(chunk):
                    self._inspect(whole)
                    return whole
            rest, self._frames = self._frames.rest, sse.Frames()
            self._inspect(rest)
            if not self.ended:
                raise Failure(502, "its reply broke off")
            return rest

    def close(self) -> None:
        if self.response:
            self.response.release()

    def _inspect(self, frames: bytes) -> None:
        for lines in filter(USAGE_OR_END_EVENT.search, sse.decode(frames).split("\n\n")):
            with suppress(*MALFORMED):
                (event,) = sse.parse(lines)
                self.ended = self.ended or event["type"] in ("message_stop", "error")
                self._keep_usage(event.get("message") or event)

    def _keep_usage(self, message: Json) -> None:
        self.id, self.model = message.get("id") or self.id, message.get("model") or self.model
        merge_usage(self.usage, message.get("usage"))
