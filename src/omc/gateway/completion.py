"""Asks any provider a single question directly, without a proxy or Claude Code."""

import asyncio
from dataclasses import dataclass

from omc.config.load import load
from omc.core.errors import OmcError, UsageError
from omc.core.network import open_session
from omc.core.redact import redact
from omc.gateway import history, parameters
from omc.gateway.reply import assemble
from omc.gateway.router import Route, Router
from omc.gateway.upstream import Call
from omc.gateway.usage import Payer, log, record_reply
from omc.gateway.wire import Failure, Json
from omc.models.providers import Catalog, Target
from omc.models.spending import Tokens
from omc.project.place import locate


@dataclass(frozen=True)
class Completion:
    text: str
    model: str
    """The provider/model that really answered."""
    stop_reason: str
    tokens: Tokens
    cost_usd: float | None
    note: str
    """What failed before it answered, if anything did."""


async def complete(
    model: str,
    prompt: str,
    *,
    system: str = "",
    schema: Json | None = None,
    max_tokens: int | None = None,
    cwd: str = ".",
    conversation: str = "",
) -> Completion:
    """Sends one prompt and returns the answer.

    `model` is any name that /omc-switch takes. Its fallbacks apply, except Claude, whose login omc never holds.
    """
    if not prompt.strip():
        raise UsageError("The prompt is empty.")
    place = await asyncio.to_thread(locate, cwd)
    router = Router(Catalog((await asyncio.to_thread(load, place)).config))
    route = Route([target for target in router.catalog.chain(router.catalog.get(model)) if target])
    body = {
        "system": redact(system),
        "messages": [{"role": "user", "content": redact(prompt)}],
        "max_tokens": max_tokens,
        "thinking": {"type": parameters.MODEL_DEFAULT},
        "output_config": {"format": {"schema": schema}},
    }

    async def attempt(target: Target | None, is_last: bool) -> Completion:
        assert target
        call = Call(session, *await router.prepare(target), body)
        events = []
        try:
            events = await call.begin(None if is_last else target.provider.timeout)
            while not call.reply.ended:
                events += await call.more()
        finally:
            call.close()
            if events:
                spend = await asyncio.to_thread(record_reply, call.reply, Payer(str(place.project)), conversation)
        message = assemble(events)
        if note := route.note(message["model"]):
            log(note)
        text = history.text_of(message["content"])
        return Completion(text, message["model"], message["stop_reason"], spend.tokens, spend.cost_usd, note)

    async with open_session() as session:
        try:
            return await router.try_in_order(route, attempt)
        except Failure as failure:
            raise OmcError(str(failure)) from None
