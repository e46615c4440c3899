"""Telegram, Discord and Slack: each one's request, markup and length limit."""

import html
import re
from collections.abc import Callable
from importlib.metadata import version
from urllib.parse import urlsplit

from omc.config.notifications import Discord, Slack, Telegram
from omc.core.state import APP
from omc.core.text import clip
from omc.notify import transport
from omc.notify.notice import Notice

TELEGRAM_LIMIT, DISCORD_LIMIT, SLACK_LIMIT = 4096, 2000, 4000
DISCORD_NO_PREVIEWS = 1 << 2
ZERO_WIDTH_SPACE = "\u200b"


def telegram(settings: Telegram, notice: Notice) -> None:
    """Sends plain text. Without a parse_mode Telegram reads no markup, but it still finds @names."""
    head = " ".join([*settings.tag_list, without_mentions(notice.title)])
    text = _render_within(TELEGRAM_LIMIT, notice, lambda body: f"{head}\n{without_mentions(body)}")
    message = {"chat_id": settings.chat_id, "text": text, "link_preview_options": {"is_disabled": True}}
    transport.request(f"{settings.api_url.rstrip('/')}/bot{settings.bot_token}/sendMessage", message)


def discord(settings: Discord, notice: Notice) -> None:
    title = re.sub(r"[\\*_~`|\[\]<>]", r"\\\g<0>", without_mentions(notice.title))
    tags = " ".join(settings.tag_list)
    content = _render_within(DISCORD_LIMIT, notice, lambda body: f"{tags} **{title}**\n{_code_block(body)}".strip())
    mentions = {
        "parse": ["everyone"] if {"@here", "@everyone"} & set(settings.tag_list) else [],
        "users": re.findall(r"<@(\d+)>", tags),
        "roles": re.findall(r"<@&(\d+)>", tags),
    }
    address = urlsplit(str(settings.webhook_url))
    address = address._replace(
        # The address that Discord hands out has no version, and then its Retry-After is in milliseconds.
        path=address.path.replace("/api/webhooks/", "/api/v10/webhooks/", 1),
        # Without wait, Discord reports success even for a message that it did not save.
        query=f"{address.query}&wait=true".lstrip("&"),
    )
    message = {"content": content, "allowed_mentions": mentions, "flags": DISCORD_NO_PREVIEWS}
    transport.request(address.geturl(), message, {"User-Agent": f"DiscordBot ({APP}, {version(APP)})"})


def slack(settings: Slack, notice: Notice) -> None:
    """Sends the title inside the code block too, since Slack has no escape for `*`, `_`, `~` and backticks."""

    def render(body: str) -> str:
        block = html.escape(_code_block(f"{notice.title}\n{body}"), quote=False)
        return f"{' '.join(settings.tag_list)}\n{block}".lstrip()

    text = _render_within(SLACK_LIMIT, notice, render)
    transport.request(str(settings.webhook_url), {"text": text, "unfurl_links": False, "unfurl_media": False})


def without_mentions(text: str) -> str:
    """The text with zero-width spaces added, so that it looks the same but pings nobody."""
    return re.sub("@|<(?=[!#])", rf"\g<0>{ZERO_WIDTH_SPACE}", text)


def _code_block(text: str) -> str:
    """Puts text in a code block. Backticks are split up, since neither Discord nor Slack has a longer fence."""
    inside = re.sub("`(?=`)", f"`{ZERO_WIDTH_SPACE}", without_mentions(text))
    return f"```\n{inside}\n```"


def _render_within(limit: int, notice: Notice, render: Callable[[str], str]) -> str:
    """Renders a notice, cutting its text's middle until the message fits. The services count in UTF-16."""
    room = len(notice.text)
    while True:
        message = render(f"{clip(notice.text, room)}\n{notice.way_on}".strip())
        if len(message.encode("utf-16-le")) // 2 <= limit or room < 20:
            return message
        room = room * 9 // 10
