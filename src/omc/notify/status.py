"""Reports on the channels and the outbox, sends test notices, and retries unsent ones. For `omc notify`."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from omc.config.load import load
from omc.config.notifications import Notifications
from omc.core import db, outbox
from omc.core.errors import UsageError, unknown_name
from omc.core.redact import redact
from omc.core.text import one_line
from omc.notify import channels, forwarding, openclaw
from omc.notify.channel_settings import state_of
from omc.notify.notice import Notice, Undelivered
from omc.project.place import locate

TEST_TEXT = "Notices from omc will arrive here."
RETRY_TIMEOUT_SECONDS = 60

Warn = Callable[[Iterable[str]], None]


def settings_here(warn: Warn) -> Notifications:
    loaded = load(locate())
    warn(loaded.warnings)
    return loaded.config.notifications


def channel_states(settings: Notifications, warn: Warn) -> dict[str, str]:
    """For each channel: `on`, `off`, or what it still needs."""
    states = {name: state_of(channel) for name, channel in settings.channels().items()}
    return states | {forwarding.CHANNEL: _openclaw_state(warn)}


def send_tests(names: Sequence[str], warn: Warn) -> Iterator[tuple[str, str | None]]:
    """Sends a test notice to the named channels, or to all that are on. Yields each destination with its error."""
    known = [*channels.SENDERS, forwarding.CHANNEL]
    for name in names:
        if name not in known:
            raise unknown_name("channel", name, known)
    senders = {
        destination: send
        for destination, send in _test_senders(names, warn)
        if not names or channels.channel_of(destination) in names
    }
    for name in names:
        if name not in map(channels.channel_of, senders):
            raise UsageError(f"{name} is not on. `omc notify` says what it lacks.")
    if not senders:
        raise UsageError("No channel is on. Set one up with `omc config-stop-callback`.")
    for destination, send in senders.items():
        try:
            send()
        except Undelivered as failure:
            yield destination, one_line(redact(str(failure)), 300)
        else:
            yield destination, None


def how_to_fix(destination: str) -> str:
    channel = channels.channel_of(destination)
    if channel == forwarding.CHANNEL:
        return f"Check that gateway in {forwarding.settings_file()}"
    return f"`omc config-stop-callback {channel}` shows its settings, changes them, or with --disable switches it off."


def unsent() -> list[dict[str, Any]]:
    """The notices that wait or have failed, oldest first."""
    notices = []
    for row in db.execute("SELECT * FROM outbox WHERE state != 'sent' ORDER BY id"):
        content = json.loads(row["content"])
        notice = {key: row[key] for key in ("channel", "state", "attempts", "error")}
        notice["created"] = datetime.fromtimestamp(row["created"]).astimezone().isoformat(timespec="seconds")
        notice["title"] = content.get("title", content["event"])
        notices.append(notice)
    return notices


def retry_all() -> bool:
    """Makes every unsent notice due now, and waits until each destination was tried. False on a timeout."""
    deadline = time.time() + RETRY_TIMEOUT_SECONDS
    db.execute("UPDATE outbox SET state = 'waiting', due = 0, attempts = 0 WHERE state != 'sent'")
    outbox.wake()
    untried = "SELECT 1 FROM outbox WHERE state = 'waiting' GROUP BY channel, source HAVING max(attempts) = 0"
    while db.execute(untried):
        if time.time() > deadline:
            return False
        time.sleep(0.05)
    return True


def _openclaw_state(warn: Warn) -> str:
    file = forwarding.settings_file()
    is_switched_on = os.environ.get("OMC_OPENCLAW") == "1"
    if not file.exists():
        return f"needs {file}" if is_switched_on else "off"
    try:
        settings = openclaw.load(file)
    except UsageError as error:
        return str(error)
    warn(f"{file}: there is no event {event}." for event in settings.hooks if event not in openclaw.EVENTS)
    if file.stat().st_mode & 0o077 and any(gateway.headers for gateway in settings.gateways.values()):
        warn([f"{file} holds headers, and others can read it. Run `chmod 600` on it."])
    if not settings.enabled:
        return "off"
    return "on" if is_switched_on else "needs OMC_OPENCLAW=1"


def _test_senders(names: Sequence[str], warn: Warn) -> Iterator[tuple[str, Callable[[], None]]]:
    """Each destination that is on, with a function that sends it the test notice."""
    now = datetime.now().astimezone()
    project = locate().project
    notice = Notice(event="test", title=f"A test in {project.name}", text=TEST_TEXT, project=str(project), time=now)
    for name, channel in settings_here(warn).destinations().items():
        yield name, partial(channels.send, name, channel, notice)
    if forwarding.CHANNEL in names or (not names and _openclaw_state(warn) == "on"):
        context = {"projectPath": str(project), **forwarding.reply_route()}
        for name, gateway in openclaw.load(forwarding.settings_file()).gateways.items():
            yield f"{forwarding.CHANNEL} {name}", partial(openclaw.send, gateway, "test", TEST_TEXT, context, now)
