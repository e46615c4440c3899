"""Sends one translated request to one provider, and reads its stream."""

import asyncio
import json
import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from email.utils import parsedate_to_datetime

import aiohttp

from omc.core.errors import OmcError
from omc.core.network import web_proxy_for
from omc.core.redact import MASK, redact
from omc.core.text import one_line
from omc.gateway import history, sse
from omc.gateway.protocols import anthropic, openai_chat, openai_responses
from omc.gateway.provider_errors import failure_from, is_error, is_full_context
from omc.gateway.reply import Reply
from omc.gateway.spool import Spool
from omc.gateway.wire import Failure, Json, json_bytes, parse_json
from omc.models.providers import Provider, Target

PROTOCOLS = {"anthropic": anthropic, "openai-chat": openai_chat, "openai-responses": openai_responses}
PING_SECONDS = 10
COUNT_SECONDS = 10
LINGER_SECONDS = 0.1
ERROR_BYTES = 65_536
# Gemini and xAI refuse a key with 400, and Aliyun an unpaid account. Unlike a bad request, these call for a fallback.
BAD_ACCOUNT = re.compile(rb"valid API key|Incorrect API key|API_KEY_INVALID|Arrearage")
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


def credentials(provider: Provider, key: str | None) -> dict[str, str]:
    """The header that carries the provider's key."""
    if not key:
        return {}
    in_own_header = provider.auth == "x-api-key" or (not provider.auth and provider.protocol == "anthropic")
    return {"x-api-key": key} if in_own_header else {"Authorization": f"Bearer {key}"}


def retry_after(response: aiohttp.ClientResponse) -> float | None:
    """The seconds to wait, from a Retry-After header that holds either seconds or a date."""
    given = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return max(parsedate_to_datetime(given).timestamp() - time.time(), 0)
    return float(given) if given.isdecimal() else None


@contextmanager
def as_failures(key: str | None = None) -> Iterator[None]:
    """Turns whatever goes wrong with an upstream into a Failure, with the key and other secrets masked."""
    try:
        yield
    except (Failure, OmcError, aiohttp.ClientError, OSError, *MALFORMED) as error:
        if isinstance(error, Failure):
            failure = error
        elif isinstance(error, TimeoutError):
            failure = Failure(504, "it did not answer in time")
        elif isinstance(error, MALFORMED):
            failure = Failure(502, f"its reply is malformed ({error!r})")
        else:
            failure = Failure(502, str(error))
        text = one_line(redact(str(failure).replace(key, MASK) if key else str(failure)), 600)
        if is_full_context(failure):
            # These words make Claude Code compact the conversation.
            raise Failure(400, f"prompt is too long: {text}") from None
        raise type(failure)(failure.status, text, failure.retry_after) from None


class Call:
    """One streaming request to a provider.

    Of the client's headers and metadata, only its User-Agent is passed on: coding plans serve only agents they know.
    """

    def __init__(
        self, session: aiohttp.ClientSession, target: Target, key: str | None, body: Json, user_agent: str = ""
    ) -> None:
        self._user_agent = f"{user_agent} oh-my-crew".lstrip()
        self._session = session
        self._provider = target.provider
        self._key = key
        self._protocol = PROTOCOLS[target.provider.protocol]
        try:
            request = history.for_provider(body, target)
            written = self._protocol.write(request, target)
            data = json_bytes({name: value for name, value in written.items() if value not in (None, [], {})})
        except MALFORMED as error:
            raise Failure(400, f"the request is not a Messages request ({error!r})") from None
        self.reply = Reply(target, len(data))
        self._data = Spool(data)
        self._reader = self._protocol.Reader(self.reply, request)
        self._response: aiohttp.ClientResponse | None = None
        self._frames = sse.Frames()

    async def begin(self, timeout: float | None) -> list[Json]:
        """Sends the request and returns the first events. Until then, another provider can still take over."""
        with as_failures(self._key):
            async with asyncio.timeout(timeout):
                response = await self._post(self._protocol.PATH)
                self._data.close()
                if response.status != 200 or response.content_type != "text/event-stream":
                    raise await _refusal(response)
                while not (events := await self._read()):
                    pass
                return events

    async def more(self) -> list[Json]:
        """The next events, or a ping while the provider has nothing to pass on."""
        with as_failures(self._key):
            try:
                async with asyncio.timeout(PING_SECONDS) as quiet:
                    while not (events := await self._read()):
                        pass
                    return events
            except TimeoutError:
                if not quiet.expired():
                    raise
                return [{"type": "ping"}]

    async def count(self) -> int | None:
        """The provider's count of the request's input tokens, or None if it gives none."""
        if self._protocol is not anthropic:
            return None
        with closing(self._data):
            body = parse_json(self._data.read())
        counted = {name: body[name] for name in ("model", "system", "messages", "tools") if name in body}
        self._data = Spool(json_bytes(counted))
        with suppress(Failure), as_failures():
            async with asyncio.timeout(COUNT_SECONDS):
                response = await self._post(f"{anthropic.PATH}/count_tokens")
                return int((await response.json())["input_tokens"])
        return None

    async def keep_connection(self) -> None:
        """Waits briefly for the body's end, which can lag the last event, so the connection can be reused."""
        if self._response and self.reply.ended:
            with suppress(Failure), as_failures():
                async with asyncio.timeout(LINGER_SECONDS):
                    await self._response.content.wait_eof()

    def close(self) -> None:
        """Releases the connection. If the reply is unfinished that closes it, which tells the provider to stop."""
        self._data.close()
        if self._response:
            self._response.release()

    async def _post(self, path: str) -> aiohttp.ClientResponse:
        headers = {"Content-Type": "application/json", "Content-Length": str(self._data.size)}
        headers |= {"User-Agent": self._user_agent, **credentials(self._provider, self._key)}
        base = self._provider.base_url
        if self._protocol is anthropic:
            headers["anthropic-version"] = "2023-06-01"
            base = base.removesuffix("/v1")
        self._response = await self._session.post(
            base + path, data=self._data.pieces(), headers=headers, allow_redirects=False, proxy=web_proxy_for(base)
        )
        return self._response

    async def _read(self) -> list[Json]:
        assert self._response
        chunk = await self._response.content.readany()
        for event in sse.parse(sse.decode(self._frames.feed(chunk or b"\n\n"))):
            if event is None or self.reply.ended:
                chunk = b""
                break
            if is_error(event):
                raise failure_from(event)
            self._reader.read(event)
        if not (chunk or self.reply.ended):
            if not self.reply.stop_reason:
                raise Failure(502, "its reply broke off")
            self._reader.end()
        return self.reply.take()


async def _refusal(response: aiohttp.ClientResponse) -> Failure:
    """The Failure for a response that is not an event stream. MiniMax gives its errors with status 200."""
    data = b""
    while len(data) < ERROR_BYTES and (chunk := await response.content.readany()):
        data += chunk
    answer: object = data.decode(errors="replace")
    with suppress(ValueError):
        answer = json.loads(data)
    status = 403 if BAD_ACCOUNT.search(data) and response.status == 400 else response.status
    failure = failure_from(answer, status if status >= 400 else 502)
    return Failure(failure.status, f"{response.status} {failure}", retry_after(response))
