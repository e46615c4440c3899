"""Fetches the remaining credit or quota of providers in use, and stores it for the status line."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

import aiohttp

from omc.core import db
from omc.core.network import web_proxy_for
from omc.gateway import state
from omc.gateway.upstream import as_failures
from omc.gateway.usage import UsageLog
from omc.gateway.wire import Failure, Json
from omc.models.providers import Provider

FRESH_SECONDS = 300
TIMEOUT = aiohttp.ClientTimeout(total=10)


def _deepseek(answer: Json) -> str:
    return " ".join(f"{float(each['total_balance']):.2f} {each['currency']}" for each in answer["balance_infos"])


def _openrouter(answer: Json) -> str:
    left = answer["data"]["limit_remaining"]
    return f"${answer['data']['usage']:.2f} used" if left is None else f"${left:.2f} left"


def _glm(answer: Json) -> str:
    windows = (each for each in answer["data"]["limits"] if each["type"] in ("CREDIT_LIMIT", "TOKENS_LIMIT"))
    used = max(each["percentage"] for each in windows)
    return f"{100 - used:.0f}% left"


def _minimax(answer: Json) -> str:
    text = {row["model_name"]: row for row in answer["model_remains"]}["general"]  # video has a quota of its own
    week = text["current_weekly_remaining_percent"] if text.get("current_weekly_status") == 1 else 100
    return f"{min(text['current_interval_remaining_percent'], week):.0f}% left"


# The path on the provider's own host, what comes before the key, and how to read the answer.
ENDPOINTS: dict[str, tuple[str, str, Callable[[Json], str]]] = {
    "deepseek": ("/user/balance", "Bearer ", _deepseek),
    "openrouter": ("/api/v1/key", "Bearer ", _openrouter),
    **dict.fromkeys(("zai", "zhipu"), ("/api/monitor/usage/quota/limit", "", _glm)),
    **dict.fromkeys(("minimax", "minimax-cn"), ("/v1/token_plan/remains", "Bearer ", _minimax)),
}


class Balances:
    def __init__(self, session: aiohttp.ClientSession, usage_log: UsageLog) -> None:
        self._session, self._usage = session, usage_log
        self._asked: dict[str, tuple[float, asyncio.Task[None]]] = {}

    def refresh(self, provider: Provider, key: str | None) -> None:
        """Starts a background request for the provider's balance, unless a recent one is known."""
        last, _ = self._asked.get(provider.name, (0.0, None))
        is_due = key and provider.name in ENDPOINTS and time.time() - last > FRESH_SECONDS
        if is_due and state.balance_of(provider.name, FRESH_SECONDS) is None:
            self._asked[provider.name] = time.time(), asyncio.create_task(self._ask(provider, key))

    async def _ask(self, provider: Provider, key: str | None) -> None:
        path, scheme, read = ENDPOINTS[provider.name]
        with suppress(Failure), as_failures(key):
            async with self._session.get(
                provider.origin + path,
                headers={"Authorization": f"{scheme}{key}"},
                allow_redirects=False,
                proxy=web_proxy_for(provider.origin),
                timeout=TIMEOUT,
            ) as response:
                text = read(await response.json())
            self._usage.submit(db.execute, "REPLACE INTO balances VALUES (?, ?, ?)", provider.name, text, time.time())
