"""Records each request's usage and cost, who answered it, and what failed. It never records a body."""

import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from omc.core import db
from omc.core.log_files import append_line
from omc.core.redact import redact
from omc.core.text import one_line
from omc.gateway.budget import Budget
from omc.gateway.reply import Reply, tokens_of
from omc.gateway.wire import Json
from omc.models import spending
from omc.models.providers import Target
from omc.models.spending import Spend, Tokens


@dataclass(frozen=True)
class Payer:
    """The project, run and role that a proxy's spending is attributed to."""

    project: str = ""
    run_id: str = ""
    role: str = ""


def cost_of(reply: Reply) -> float | None:
    """A reply's cost: as the provider reports it, else at the user's price, else at the list price, else None."""
    provider, tokens = reply.target.provider, tokens_of(reply.usage)
    if isinstance(charged := reply.usage.get("cost"), int | float):
        return float(charged)
    price = provider.prices.get(reply.model) or provider.prices.get(reply.target.model)
    if reply.target.is_free and not price:
        return 0.0
    if tokens == Tokens() or not reply.ended:
        return None
    if price:
        read, write = (price.input if each is None else each for each in (price.cache_read, price.cache_write))
        cached = tokens.cache_read_tokens * read + tokens.cache_write_tokens * write
        return (tokens.input_tokens * price.input + tokens.output_tokens * price.output + cached) / 1e6
    return spending.list_price(reply.model, tokens, provider.price_list) if provider.price_list else None


def record_reply(reply: Reply, payer: Payer, conversation: str) -> Spend:
    provider: str = reply.target.provider.name
    paid = payer.project, conversation, payer.run_id, payer.role
    spend = Spend(reply.id, "gateway", provider, reply.model, tokens_of(reply.usage), cost_of(reply), *paid)
    spending.record(spend)
    return spend


def log(line: str) -> None:
    append_line("gateway.log", f"{time.strftime('%F %T')} {one_line(redact(line), 2000)}")


class UsageLog:
    """Records a proxy's requests in a background thread, so that no stream waits for the database or prices."""

    def __init__(
        self, proxy: str, payer: Payer, debug: bool, on_fallback: Callable[[str], None], budget: Budget
    ) -> None:
        self.budget = budget
        self._proxy = proxy
        self._payer = payer
        self._debug = debug
        self._on_fallback = on_fallback
        self._thread = ThreadPoolExecutor(1)
        self._last_told = ""

    def submit(self, job: Callable[..., Any], *arguments: Any) -> None:
        self._thread.submit(self._guarded, job, *arguments)

    def close(self) -> None:
        self._thread.shutdown()

    def record_usage(self, reply: Reply, conversation: str) -> None:
        self.submit(lambda: self.budget.count(record_reply(reply, self._payer, conversation), reply.ended))

    def record_claude_usage(self, id: str, model: str, usage: Json, conversation: str) -> None:
        def record() -> None:
            tokens, payer = tokens_of(usage), self._payer
            cost = spending.list_price(model, tokens, "anthropic") if usage else None
            paid = payer.project, conversation, payer.run_id, payer.role
            spend = Spend(id, "gateway", "anthropic", model, tokens, cost, *paid)
            spending.record(spend)
            if cost:  # Claude Code knows the price of a model of its own that is newer than the list
                self.budget.count(spend, is_whole_reply=True)

        self.submit(record)

    def record_route(self, conversation: str, is_main: bool, answered: str, target: Target | None, note: str) -> None:
        is_main = is_main or not conversation  # only Claude Code, which names its conversations, has side requests
        self.submit(self._write_route, conversation, answered if is_main else "", str(target or "claude"), note)
        if self._debug:
            self.submit(log, f"{self._proxy} {conversation} {'main' if is_main else 'side'} request to {answered}")

    def _write_route(self, conversation: str, answered: str, tried: str, note: str) -> None:
        """Updates the conversation's row. A note begins with what failed, and stays until that works."""
        values = {"proxy": self._proxy, "conversation": conversation, "now": time.time()}
        db.connection().execute(
            """INSERT INTO relayed VALUES (:proxy, :conversation, 1, :now, :answered, :note, :now)
            ON CONFLICT DO UPDATE SET requests = requests + 1, time = :now,
                answered = IIF(:answered != '', :answered, answered), noted = IIF(:note != '', :now, noted),
                note = IIF(:note != '' OR instr(note, :tried || ' ') = 1, :note, note)""",
            values | {"answered": answered, "tried": tried, "note": note},
        )
        if note:
            log(f"{self._proxy} {conversation} {note}")
        if note and note != self._last_told:
            self._last_told = note
            self._on_fallback(note)

    def _guarded(self, job: Callable[..., Any], *arguments: Any) -> None:
        try:
            job(*arguments)
        except (sqlite3.Error, OSError, ValueError, TypeError) as error:
            log(f"{self._proxy} could not record a request: {error!r}")
