"""Chooses the provider for a request, and falls back to the next one when it fails."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from omc.config import keys
from omc.core import debug
from omc.gateway import state
from omc.gateway.upstream import as_failures
from omc.gateway.wire import Failure, Unsupported
from omc.models import CLAUDE
from omc.models.providers import Catalog, Provider, Target

T = TypeVar("T")

BAD_REQUEST_STATUSES = (400, 413, 422)
LONGEST_COOLDOWN = 6 * 3600


class MissingKey(Unsupported):
    """The provider needs an API key, and none is set or stored."""


@dataclass
class Route:
    """The targets to try for one request, in order, and the failures so far."""

    chain: list[Target | None]
    """None stands for Claude."""
    chosen: float = 0.0
    """When the user switched to it. That ends a cooldown that began before."""
    failures: list[str] = field(default_factory=list)

    def note(self, answered: str) -> str:
        """What failed and who answered instead, for the user. Empty if nothing failed."""
        if self.failures and answered:
            return "; ".join([*self.failures, f"{answered} answers"])
        return "; ".join(self.failures)


class Router:
    def __init__(self, catalog: Catalog, proxy: str = "") -> None:
        self.catalog, self._proxy = catalog, proxy
        self._cooldowns: dict[str, tuple[float, float, str]] = {}
        """For each target: since when, until when, and why."""
        self._from_keyring: dict[keys.Recipient, str | None] = {}

    def route(self, directive: str | None, model: str, conversation: str) -> Route:
        """Picks the route: by the prompt's directive, else the request's model, else the user's switch."""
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

    async def try_in_order(self, route: Route, attempt: Callable[[Target | None, bool], Awaitable[T]]) -> T:
        """Calls `attempt` for each target until one succeeds, and tells it whether that is the last.

        A target that failed lately is skipped, unless it is the last.
        """
        for position, target in enumerate(route.chain, 1):
            name = str(target or CLAUDE)
            is_last = position == len(route.chain)
            since, until, why = self._cooldowns.get(name, (0.0, 0.0, ""))
            if not is_last and route.chosen < since and time.time() < until:
                debug.log("gateway", f"skipping {name} for {until - time.time():.0f} s more: {why}")
                route.failures.append(why)
                continue
            began = time.monotonic()
            try:
                answer = await attempt(target, is_last)
            except Failure as failure:
                is_unsupported = isinstance(failure, Unsupported)
                why = f"{name} {'has no key' if isinstance(failure, MissingKey) else 'failed'}: {failure}"
                route.failures.append(why)
                debug.log("gateway", why, since=began)
                if target and failure.status in (401, 403):
                    self._from_keyring.pop(target.provider.recipient, None)
                if is_last or (failure.status in BAD_REQUEST_STATUSES and not is_unsupported):
                    # A 401 would make the client doubt its own login.
                    status = 403 if failure.status == 401 else failure.status
                    raise Failure(status, route.note(""), failure.retry_after) from None
                if not is_unsupported:
                    wait = min(failure.retry_after or self.catalog.config.fallback_cooldown, LONGEST_COOLDOWN)
                    self._cooldowns[name] = time.time(), time.time() + wait, why
            else:
                self._cooldowns.pop(name, None)
                debug.log("gateway", f"{name} answers", since=began)
                return answer
        raise Failure(403, "Claude Code is not logged in, and no provider was chosen.")

    async def prepare(self, target: Target) -> tuple[Target, str | None]:
        """Fills in the target's default model, and finds its API key."""
        with as_failures():
            key = await self.key_of(target.provider)
            if target.provider.api_key_env and not key:
                raise MissingKey(403, target.provider.key_hint)
            if not target.model:
                target = await asyncio.to_thread(target.with_model)
            return target, key

    async def key_of(self, provider: Provider) -> str | None:
        """The provider's key. One from the keyring is cached, since reading it blocks."""
        recipient = provider.recipient
        source = keys.source(recipient)
        if source != "keyring":
            return source and keys.find(recipient)
        if not self._from_keyring.get(recipient):
            self._from_keyring[recipient] = await asyncio.to_thread(keys.find, recipient)
        return self._from_keyring[recipient]
