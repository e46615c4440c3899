"""What `omc setup-mcp` offers. The settings hold the names of the keys' variables, never the keys."""

import os
from dataclasses import dataclass
from typing import Any

from omc.config import edit
from omc.config.load import read_layer, user_file


@dataclass(frozen=True)
class Offer:
    name: str
    group: str
    description: str
    server: dict[str, Any]
    key: str = ""

    @property
    def lacks_key(self) -> bool:
        return bool(self.key) and not os.environ.get(self.key)


def _npx(package: str, **env: str) -> dict[str, Any]:
    return {"command": "npx", "args": ["-y", package], **({"env": env} if env else {})}


def _glm(name: str, description: str) -> Offer:
    url = f"https://open.bigmodel.cn/api/mcp/{name.replace('-', '_')}/mcp"
    server = {"url": url, "headers": {"Authorization": "Bearer ${ZHIPU_API_KEY}"}}
    return Offer(name, "glm", description, server, "ZHIPU_API_KEY")


OFFERS = (
    Offer("context7", "docs", "Search libraries' documentation", {"url": "https://mcp.context7.com/mcp"}),
    Offer("websearch", "web", "Search the web with Exa", {"url": "https://mcp.exa.ai/mcp"}),
    Offer("grep_app", "code", "Search public code on GitHub", {"url": "https://mcp.grep.app"}),
    Offer(
        "sequential-thinking", "thinking", "Think in steps", _npx("@modelcontextprotocol/server-sequential-thinking")
    ),
    Offer("playwright", "playwright", "Drive a browser", _npx("@playwright/mcp@latest")),
    Offer(
        "MiniMax",
        "minimax",
        "Search the web and read images with MiniMax",
        {
            "command": "uvx",
            "args": ["minimax-coding-plan-mcp", "-y"],
            "env": {
                "MINIMAX_API_KEY": "${MINIMAX_API_KEY}",
                "MINIMAX_API_HOST": "${MINIMAX_API_HOST:-https://api.minimax.io}",
            },
        },
        "MINIMAX_API_KEY",
    ),
    _glm("web-reader", "Read web pages with GLM"),
    _glm("web-search-prime", "Search the web with GLM"),
    _glm("zread", "Read GitHub repositories with GLM"),
    Offer(
        "zai-mcp-server",
        "glm",
        "Read images and video with GLM",
        _npx("@z_ai/mcp-server", Z_AI_API_KEY="${ZHIPU_API_KEY}"),
        "ZHIPU_API_KEY",
    ),
)


def listed() -> list[dict[str, Any]]:
    present = _present()
    return [
        {"name": o.name, "group": o.group, "description": o.description, "key": o.key, "installed": o.name in present}
        for o in OFFERS
    ]


def add(offer: Offer) -> bool:
    """Adds the server to the user's config, and returns whether it was new.

    An entry of the same name stays as it is.
    """
    if is_new := offer.name not in _present():
        edit.set_value(user_file(), f"mcpServers.{offer.name}", offer.server)
    return is_new


def remove(offer: Offer) -> bool:
    """Removes the server from the user's config, and returns whether it did.

    An entry that the user has changed stays.
    """
    if is_ours := _present().get(offer.name) == offer.server:
        edit.unset_value(user_file(), f"mcpServers.{offer.name}")
    return is_ours


def _present() -> dict[str, Any]:
    return dict(read_layer(user_file()).get("mcpServers", {}))
