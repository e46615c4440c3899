"""Sends one notice to one destination: a chat, a file, the desktop or an Apprise service."""

import html
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from omc.config.notifications import Apprise, Channel, File
from omc.core.extras import how_to_add
from omc.core.text import clip, code_span, fenced, slug
from omc.notify import chats, transport
from omc.notify.notice import Notice, Rejected, Undelivered

DESKTOP_LIMIT = 400
APPLE_SCRIPT = "on run said\ndisplay notification (item 2 of said) with title (item 1 of said)\nend run"


def channel_of(destination: str) -> str:
    """The channel's name. A channel with several destinations adds a second word to tell them apart."""
    return destination.split()[0]


def send(destination: str, settings: Channel, notice: Notice) -> None:
    SENDERS[channel_of(destination)](settings, notice)


def _file(settings: File, notice: Notice) -> None:
    name = str(settings.path).replace("{session_id}", slug(notice.run_id or notice.conversation or "test", 64))
    name = name.replace("{date}", f"{notice.time:%F}").replace("{time}", f"{notice.time:%H-%M-%S}")
    path = Path(notice.project or Path.home(), os.path.expanduser(name))
    if settings.format == "json":
        entry = json.dumps(notice.model_dump(mode="json", exclude_defaults=True)) + "\n"
    else:
        entry = f"## {notice.time:%F %T} {code_span(notice.title)}\n\n{fenced(notice.body)}\n\n"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
        with path.open("ab") as file:
            file.write(entry.encode())
    except OSError as error:
        raise Rejected(f"Cannot write {path}: {error.strerror}.") from None


def _desktop(_: Channel, notice: Notice) -> None:
    title, body = f"omc: {notice.title}", f"{clip(notice.text, DESKTOP_LIMIT)}\n{notice.way_on}".strip()
    if sys.platform == "darwin":
        transport.run(["osascript", "-e", APPLE_SCRIPT, title, body])
    else:
        # The body alone is markup, and notify-send reads backslashes in it.
        transport.run(["notify-send", "--app-name=omc", "--", title, html.escape(body, False).replace("\\", "\\\\")])


def _apprise(settings: Apprise, notice: Notice) -> None:
    try:
        import apprise
    except ImportError:
        raise Rejected(f"It needs an extra. {how_to_add('apprise')}") from None
    if not (service := apprise.Apprise.instantiate(settings.urls[0])):
        raise Rejected("apprise does not understand this address.")
    if service.overflow_mode == apprise.OverflowMode.UPSTREAM:
        service.overflow_mode = apprise.OverflowMode.TRUNCATE
    body, title = map(chats.without_mentions, (notice.body, notice.title))
    if not apprise.Apprise([service]).notify(body, title, body_format=apprise.NotifyFormat.TEXT):
        raise Undelivered(f"{service.service_name} did not take it.")


SENDERS: dict[str, Callable[[Any, Notice], None]] = {
    "telegram": chats.telegram,
    "discord": chats.discord,
    "slack": chats.slack,
    "file": _file,
    "desktop": _desktop,
    "apprise": _apprise,
}
