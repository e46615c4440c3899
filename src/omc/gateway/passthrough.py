"""One request to Anthropic, or to whatever the client would have called without omc. Only it gets the login."""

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
TELLING = re.compile(r'"type": ?"(?:message_start|message_delta|message_stop|error)"')


def relayed(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.items() if name.lower() not in NOT_RELAYED]


class Passthrough:
    def __init__(self, session: aiohttp.ClientSession, upstream: str) -> None:
        self._session, self._upstream, self._frames = session, upstream, sse.Frames()
        self.response: aiohttp.ClientResponse | None = None
        self.id = self.model = ""
        self.usage: Json = {}
        self.ended = False

    async def begin(
        self, method: str, path: str, headers: Mapping[str, str], body: Spool, patience: float | None
    ) -> aiohttp.ClientResponse:
        length = [("Content-Length", str(body.size))] if body.size else []
        with as_failures():
            async with asyncio.timeout(patience):
                self.response = await self._session.request(
                    method,
                    URL(self._upstream + path, encoded=True),
                    data=body.pieces() if body.size else None,
                    headers=relayed(headers) + length,
                    allow_redirects=False,
                    proxy=web_proxy_for(self._upstream),
                )
                return self.response

    async def whole(self) -> bytes:
        assert self.response
        with as_failures():
            data = await self.response.read()
        with suppress(*MALFORMED):
            self._note(json.loads(data))
        return data

    async def more(self) -> bytes:
        """Whole events only, so that an error can follow them. Empty at the end."""
        assert self.response
        with as_failures():
            while chunk := await self.response.content.readany():
                if whole := self._frames.feed(chunk):
                    self._watch(whole)
                    return whole
            rest, self._frames = self._frames.rest, sse.Frames()
            self._watch(rest)
            if not self.ended:
                raise Failure(502, "its reply broke off")
            return rest

    def close(self) -> None:
        if self.response:
            self.response.release()

    def _watch(self, frames: bytes) -> None:
        for lines in filter(TELLING.search, sse.split(frames)):
            with suppress(*MALFORMED):
                (event,) = sse.parse([lines])
                self.ended = self.ended or event["type"] in ("message_stop", "error")
                self._note(event.get("message") or event)

    def _note(self, message: Json) -> None:
        self.id, self.model = message.get("id") or self.id, message.get("model") or self.model
        merge_usage(self.usage, message.get("usage"))
