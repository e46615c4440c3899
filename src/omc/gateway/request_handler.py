"""Handles one request to the proxy: routes it, tries the providers in turn, and sends the answer back."""

from collections.abc import Awaitable, Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass

import aiohttp
from aiohttp import web

from omc.config.claude_settings import ANTHROPIC
from omc.gateway import history
from omc.gateway.client_settings import NO_LOGIN
from omc.gateway.passthrough import Passthrough, relayed_headers
from omc.gateway.reply import assemble
from omc.gateway.router import Route, Router
from omc.gateway.spool import Spool
from omc.gateway.sse import frame
from omc.gateway.upstream import MALFORMED, Call, retry_after
from omc.gateway.usage import UsageLog
from omc.gateway.wire import Failure, Json, json_bytes, parse_json
from omc.models import CLAUDE
from omc.models.providers import Provider, Target

MESSAGES, COUNTING = "/v1/messages", "/v1/messages/count_tokens"
CLAUDE_TIMEOUT_SECONDS = 120

SendAnswer = Callable[[], Awaitable[web.StreamResponse]]
"""Sends the client the answer that an upstream has begun to give."""


@dataclass
class ProxyContext:
    """The state that all requests to one proxy share."""

    session: aiohttp.ClientSession
    router: Router
    usage_log: UsageLog
    upstream: str
    on_use: Callable[[Provider, str | None], None]
    claude_model: str = ""
    """The Claude model that the client last asked for."""


class RequestHandler:
    def __init__(self, context: ProxyContext, request: web.BaseRequest, path: str, raw: Spool) -> None:
        self._context = context
        self._request = request
        self._path = path
        self._raw = raw
        self._conversation = request.headers.get("x-claude-code-session-id", "")
        self._endpoint = path.partition("?")[0] if request.method == "POST" else ""
        self._parsed: Json | None = None
        self._streams = self._is_main = self._names_a_provider = False
        self._model = ""
        self._cleanup = ExitStack()

    async def answer(self) -> web.StreamResponse:
        with self._cleanup:
            if self._endpoint not in (MESSAGES, COUNTING):
                return await self._pass_to_claude()
            route = self._route()
            usage_log = self._context.usage_log
            if self._endpoint == COUNTING:
                return await self._count(route.chain[0] if route.chain else None)
            if usage_log.budget.refusal:
                raise Failure(400, usage_log.budget.refusal)
            try:
                target, answered, send_answer = await self._context.router.try_in_order(route, self._attempt)
            except Failure:
                usage_log.record_route(self._conversation, False, "", None, route.note(""))
                raise
            self._raw.close()
            usage_log.record_route(self._conversation, self._is_main, answered, target, route.note(answered))
            return await send_answer()

    def _route(self) -> Route:
        """Parses the body, and decides which targets to try."""
        context, headers = self._context, self._request.headers
        try:
            body = self._parsed = parse_json(self._raw.read())
            self._model, self._streams = body["model"], bool(body.get("stream"))
            directive = history.directive_in(body)
            is_claude = self._model.startswith(CLAUDE)
        except MALFORMED as error:
            raise Failure(400, f"The body is not a Messages request: {error!r:.200}") from None
        self._is_main = bool(body.get("tools")) and "x-claude-code-agent-id" not in headers
        if is_claude and self._is_main:
            context.claude_model = self._model
        self._names_a_provider = not is_claude and context.router.catalog.find(self._model) is not None
        route = context.router.route(directive, self._model, self._conversation)
        logins = [headers[name] for name in ("authorization", "x-api-key") if name in headers]
        if logins and all(login.endswith(NO_LOGIN) for login in logins):
            route.chain = [target for target in route.chain if target]
        return route

    def _body(self) -> Json:
        """A parsed body that the caller may change. To save memory, only the bytes are kept between calls."""
        body, self._parsed = self._parsed or parse_json(self._raw.read()), None
        return body

    async def _attempt(self, target: Target | None, is_last: bool) -> tuple[Target | None, str, SendAnswer]:
        """Begins the request with one target (None is Claude). Returns it, the model, and a sender."""
        self._cleanup.close()
        if not target:
            return await self._ask_claude(is_last)
        target, key = await self._context.router.prepare(target)
        call = self._call(target, key)
        events = await call.begin(None if is_last else target.provider.timeout)
        self._cleanup.callback(self._context.usage_log.record_usage, call.reply, self._conversation)
        self._context.on_use(target.provider, key)
        return target, call.reply.answered_by, lambda: self._translate(call, events)

    def _call(self, target: Target, key: str | None) -> Call:
        call = Call(self._context.session, target, key, self._body(), self._request.headers.get("User-Agent", ""))
        return self._cleanup.enter_context(closing(call))

    async def _translate(self, call: Call, events: list[Json]) -> web.StreamResponse:
        if not self._streams:
            while not call.reply.ended:
                events += await call.more()
            return web.json_response(assemble(events))

        async def more() -> bytes:
            nonlocal events
            if not events and not call.reply.ended:
                events = await call.more()
            given, events = events, []
            return "".join(map(frame, given)).encode()

        headers = {"Content-Type": "text/event-stream", "Cache-Control": "no-cache"}
        response = await self._stream(web.StreamResponse(headers=headers), more, call.reply.target)
        await call.keep_connection()
        return response

    async def _pass_to_claude(self) -> web.StreamResponse:
        """Sends the request to Claude, with no fallback."""
        _, _, send_answer = await self._ask_claude(is_last=True)
        return await send_answer()

    async def _ask_claude(self, is_last: bool) -> tuple[None, str, SendAnswer]:
        context, request = self._context, self._request
        passthrough = Passthrough(context.session, context.upstream)
        self._cleanup.callback(passthrough.close)
        timeout = CLAUDE_TIMEOUT_SECONDS if self._streams and not is_last else None
        upstream = await passthrough.begin(request.method, self._path, request.headers, self._for_claude(), timeout)
        if not is_last and (upstream.status == 429 or upstream.status >= 500):
            raise Failure(upstream.status, f"{upstream.status} {upstream.reason}", retry_after(upstream))

        def record() -> None:
            if passthrough.id and self._endpoint == MESSAGES:
                context.usage_log.record_claude_usage(
                    passthrough.id, passthrough.model, passthrough.usage, self._conversation
                )

        async def send_answer() -> web.StreamResponse:
            self._cleanup.callback(record)
            status, headers = upstream.status, relayed_headers(upstream.headers)
            if upstream.content_type == "text/event-stream" and self._endpoint == MESSAGES and status == 200:
                return await self._stream(web.StreamResponse(headers=headers), passthrough.more, None)
            return web.Response(body=await passthrough.whole(), status=status, headers=headers)

        return None, self._model, send_answer

    def _for_claude(self) -> Spool:
        """The body to send to Claude: the client's own bytes, unless Claude would refuse them."""
        if not self._model:
            return self._raw
        body, context = self._body(), self._context
        if self._names_a_provider:
            self._model = body["model"] = context.claude_model or context.router.catalog.settings.claude_model
        with suppress(*MALFORMED):  # leave it to Anthropic to explain a malformed body
            if history.repair_for_claude(body, context.upstream == ANTHROPIC) or self._names_a_provider:
                return self._cleanup.enter_context(closing(Spool(json_bytes(body))))
        return self._raw

    async def _stream(
        self, response: web.StreamResponse, more: Callable[[], Awaitable[bytes]], target: Target | None
    ) -> web.StreamResponse:
        """Writes what `more` gives until it gives nothing. A failure on the way becomes an error event."""
        with suppress(ConnectionError):
            await response.prepare(self._request)
            try:
                while data := await more():
                    await response.write(data)
            except Failure as failure:
                note = f"{target or CLAUDE} failed half way: {failure}"
                self._context.usage_log.record_route(self._conversation, False, "", None, note)
                await response.write(frame(Failure(failure.status, note).event()).encode())
            await response.write_eof()
        return response

    async def _count(self, target: Target | None) -> web.StreamResponse:
        """Answers a count_tokens request, with an estimate if the provider cannot count."""
        if not target:
            return await self._pass_to_claude()
        counted = None
        with suppress(Failure):
            counted = await self._call(*await self._context.router.prepare(target)).count()
        return web.json_response({"input_tokens": counted or history.estimate_tokens(self._body())})
