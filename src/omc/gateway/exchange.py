"""One request of a client's, from its body to the end of its answer."""

import json
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass

import aiohttp
from aiohttp import web

from omc.config.claude_settings import ANTHROPIC
from omc.gateway import history
from omc.gateway.client_settings import NO_LOGIN
from omc.gateway.passthrough import Passthrough, relayed
from omc.gateway.reply import assemble
from omc.gateway.router import Route, Router
from omc.gateway.spool import Spool
from omc.gateway.sse import frame
from omc.gateway.upstream import MALFORMED, Call, retry_after
from omc.gateway.usage import UsageLog
from omc.gateway.wire import Failure, Json, compact
from omc.models import CLAUDE
from omc.models.providers import Provider, Target

MESSAGES, COUNTING = "/v1/messages", "/v1/messages/count_tokens"
CLAUDES_PATIENCE_SECONDS = 120

Ending = Callable[[], Awaitable[web.StreamResponse]]


@dataclass
class Shared:
    """What the requests to one proxy have in common."""

    session: aiohttp.ClientSession
    router: Router
    books: UsageLog
    upstream: str
    on_use: Callable[[Provider, str | None], None]
    claude_model: str = ""
    """The last that the client itself asked for."""


class Exchange:
    def __init__(self, shared: Shared, request: web.BaseRequest, path: str, raw: Spool) -> None:
        self._shared, self._request, self._path, self._raw = shared, request, path, raw
        self._conversation = request.headers.get("x-claude-code-session-id", "")
        self._endpoint = path.partition("?")[0] if request.method == "POST" else ""
        self._parsed: Json | None = None
        self._streams = self._is_main = self._names_a_provider = False
        self._model = ""
        self._cleanup = ExitStack()

    async def answer(self) -> web.StreamResponse:
        with self._cleanup:
            if self._endpoint not in (MESSAGES, COUNTING):
                return await (await self._ask_claude(True))[2]()
            route, books = self._route(), self._shared.books
            if self._endpoint == COUNTING:
                return await self._count(route.chain[0] if route.chain else None)
            try:
                target, answered, ending = await self._shared.router.first_to_answer(route, self._attempt)
            except Failure:
                books.routed(self._conversation, False, "", None, route.note(""))
                raise
            self._raw.close()
            books.routed(self._conversation, self._is_main, answered, target, route.note(answered))
            return await ending()

    def _route(self) -> Route:
        shared, headers = self._shared, self._request.headers
        try:
            body = self._parsed = json.loads(self._raw.read())
            self._model, self._streams = body["model"], bool(body.get("stream"))
            directive, is_claude = history.directive_in(body), self._model.startswith(CLAUDE)
        except MALFORMED as error:
            raise Failure(400, f"The body is not a Messages request: {error!r:.200}") from None
        self._is_main = bool(body.get("tools")) and "x-claude-code-agent-id" not in headers
        if is_claude and self._is_main:
            shared.claude_model = self._model
        self._names_a_provider = not is_claude and shared.router.catalog.find(self._model) is not None
        route = shared.router.route(directive, self._model, self._conversation)
        logins = [headers[name] for name in ("authorization", "x-api-key") if name in headers]
        if logins and all(login.endswith(NO_LOGIN) for login in logins):
            route.chain = [target for target in route.chain if target]
        return route

    def _body(self) -> Json:
        """The taker may change it. Only the bytes are kept while an upstream is waited for."""
        body, self._parsed = self._parsed or json.loads(self._raw.read()), None
        return body

    async def _attempt(self, target: Target | None, is_last: bool) -> tuple[Target | None, str, Ending]:
        self._cleanup.close()
        if not target:
            return await self._ask_claude(is_last)
        target, key = await self._shared.router.prepare(target)
        call = self._call(target, key)
        events = await call.begin(None if is_last else target.provider.timeout)
        self._cleanup.callback(self._shared.books.spent, call.reply, self._conversation)
        self._shared.on_use(target.provider, key)
        return target, call.reply.answered_by, lambda: self._translate(call, events)

    def _call(self, target: Target, key: str | None) -> Call:
        call = Call(self._shared.session, target, key, self._body(), self._request.headers.get("User-Agent", ""))
        return self._cleanup.enter_context(closing(call))

    async def _translate(self, call: Call, events: list[Json]) -> web.StreamResponse:
        if not self._streams:
            while not call.reply.ended:
                events += await call.more()
            return web.json_response(assemble(events))

        async def more() -> bytes:
            nonlocal events
            given, events = events or ([] if call.reply.ended else await call.more()), []
            return "".join(map(frame, given)).encode()

        headers = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache"}
        response = await self._stream(web.StreamResponse(headers=headers), more, call.reply.target)
        await call.keep_connection()
        return response

    async def _ask_claude(self, is_last: bool) -> tuple[None, str, Ending]:
        shared, request = self._shared, self._request
        through = Passthrough(shared.session, shared.upstream)
        self._cleanup.callback(through.close)
        patience = CLAUDES_PATIENCE_SECONDS if self._streams and not is_last else None
        upstream = await through.begin(request.method, self._path, request.headers, self._for_claude(), patience)
        if not is_last and (upstream.status == 429 or upstream.status >= 500):
            raise Failure(upstream.status, f"{upstream.status} {upstream.reason}", retry_after(upstream))

        def record() -> None:
            if through.id and self._endpoint == MESSAGES:
                shared.books.spent_on_claude(through.id, through.model, through.usage, self._conversation)

        async def ending() -> web.StreamResponse:
            self._cleanup.callback(record)
            status, headers = upstream.status, relayed(upstream.headers)
            if upstream.content_type == "text/event-stream" and self._endpoint == MESSAGES and status == 200:
                return await self._stream(web.StreamResponse(headers=headers), through.more, None)
            return web.Response(body=await through.whole(), status=status, headers=headers)

        return None, self._model, ending

    def _for_claude(self) -> Spool:
        if not self._model:
            return self._raw
        body, shared = self._body(), self._shared
        if self._names_a_provider:
            self._model = body["model"] = shared.claude_model or shared.router.catalog.settings.claude_model
        with suppress(*MALFORMED):  # Anthropic says best what is wrong with it
            if history.repair_for_claude(body, shared.upstream == ANTHROPIC) or self._names_a_provider:
                return self._cleanup.enter_context(closing(Spool(compact(body).encode())))
        return self._raw

    async def _stream(
        self, response: web.StreamResponse, more: Callable[[], Awaitable[bytes]], target: Target | None
    ) -> web.StreamResponse:
        with suppress(ConnectionError):
            await response.prepare(self._request)
            try:
                while data := await more():
                    await response.write(data)
            except Failure as failure:
                note = f"{target or CLAUDE} failed half way: {failure}"
                self._shared.books.routed(self._conversation, False, "", None, note)
                await response.write(frame(Failure(failure.status, note).event()).encode())
            await response.write_eof()
        return response

    async def _count(self, target: Target | None) -> web.StreamResponse:
        if not target:
            return await (await self._ask_claude(True))[2]()
        counted = None
        with suppress(Failure):
            counted = await self._call(*await self._shared.router.prepare(target)).count()
        return web.json_response({"input_tokens": counted or history.estimate_tokens(self._body())})
