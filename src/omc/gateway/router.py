"""Decides who is asked, and moves on when one fails."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from omc.config import keys
from omc.gateway import state
from omc.gateway.upstream import as_failures
from omc.gateway.wire import Failure, Unsupported
from omc.models import CLAUDE
from omc.models.providers import Catalog, Provider, Target

T = TypeVar("T")

CLIENTS_FAULT = (400, 413, 422)
LONGEST_COOLDOWN = 6 * 3600


class MissingKey(Unsupported):
    pass


@dataclass
class Route:
    chain: list[Target | None]
    """None stands for Claude."""
    chosen: float = 0.0
    """When the user switched to it. That ends a cooldown that began before."""
    failures: list[str] = field(default_factory=list)

    def note(self, answered: str) -> str:
        return "; ".join([*self.failures, f"{answered} answers"] if self.failures and answered else self.failures)


class Router:
    def __init__(self, catalog: Catalog, proxy: str = "") -> None:
        self.catalog, self._proxy = catalog, proxy
        self._cooling: dict[str, tuple[float, float, str]] = {}
        """For each target: since when, until when, and why."""
        self._from_keyring: dict[keys.Recipient, str | None] = {}

    def route(self, directive: str | None, model: str, conversation: str) -> Route:
        named = None if model.startswith(CLAUDE) else self.catalog.find(model)
        if named and not directive:
            return Route(self.catalog.chain(named))
        wanted, chosen = (directive, 0.0) if directive else state.switch_for(conversation, self._proxy)
        if wanted.partition("/")[0] == CLAUDE:
            return Route(self.catalog.chain(None), chosen)
        if target := self.catalog.find(wanted):
            return Route(self.catalog.chain(target), chosen)
        if not self.catalog.settings.fallback_to_claude:
            raise Failure(400, f"omc knows no provider for {wanted}.")
        return Route(self.catalog.chain(None), failures=[f"{wanted} is unknown"])

    async def first_to_answer(self, route: Route, attempt: Callable[[Target | None, bool], Awaitable[T]]) -> T:
        """`attempt` is told whether it is the last. The last is tried even while it cools down."""
        for place, target in enumerate(route.chain, 1):
            name, is_last = str(target or CLAUDE), place == len(route.chain)
            since, until, why = self._cooling.get(name, (0.0, 0.0, ""))
            if not is_last and route.chosen < since and time.time() < until:
                route.failures.append(why)
                continue
            try:
                answer = await attempt(target, is_last)
            except Failure as failure:
                is_unfit = isinstance(failure, Unsupported)
                why = f"{name} {'has no key' if isinstance(failure, MissingKey) else 'failed'}: {failure}"
                route.failures.append(why)
                if target and failure.status in (401, 403):
                    self._from_keyring.pop(target.provider.recipient, None)
                if is_last or (failure.status in CLIENTS_FAULT and not is_unfit):
                    # A 401 would make the client doubt its own login.
                    status = 403 if failure.status == 401 else failure.status
                    raise Failure(status, route.note(""), failure.retry_after) from None
                if not is_unfit:
                    wait = min(failure.retry_after or self.catalog.config.fallback_cooldown, LONGEST_COOLDOWN)
                    self._cooling[name] = time.time(), time.time() + wait, why
            else:
                self._cooling.pop(name, None)
                return answer
        raise Failure(403, "Claude Code is not logged in, and no provider was chosen.")

    async def prepare(self, target: Target) -> tuple[Target, str | None]:
        """The target with its model, and its key."""
        with as_failures():
            key = await self.key_of(target.provider)
            if target.provider.api_key_env and not key:
                raise MissingKey(403, target.provider.key_cure)
            return target if target.model else await asyncio.to_thread(target.with_model), key

    async def key_of(self, provider: Provider) -> str | None:
        recipient = provider.recipient
        if keys.source(recipient) != "keyring":
            return keys.find(recipient)
        if not self._from_keyring.get(recipient):
            self._from_keyring[recipient] = await asyncio.to_thread(keys.find, recipient)
        return self._from_keyring[recipient]
