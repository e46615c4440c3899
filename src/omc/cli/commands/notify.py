"""Tries the channels, and looks after the outbox."""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from typing import Any

import click

from omc.cli.commands.channels import state_of
from omc.cli.printing import json_option, print_json, print_table, say, warn
from omc.config.load import load
from omc.config.notifications import Notifications
from omc.core import db, outbox
from omc.core.errors import UsageError, unknown_name
from omc.core.paths import state_dir
from omc.core.redact import redact
from omc.core.text import count, one_line
from omc.notify import channels, forwarding, openclaw
from omc.notify.notice import Notice, Undelivered
from omc.project.place import locate

TEST_TEXT = "Notices from omc will arrive here."
RETRY_PATIENCE_SECONDS = 60


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def notify(context: click.Context, as_json: bool) -> None:
    """List the channels, and the notices that wait or have failed. `omc config-stop-callback` sets a channel up."""
    if context.invoked_subcommand:
        return None
    settings = _settings_here()
    states = {name: state_of(channel) for name, channel in settings.channels().items()} | {
        "openclaw": _openclaw_state()
    }
    outbox.wake()
    if as_json:
        return print_json({"channels": states, "events": settings.events, "outbox": _unsent()})
    print_table(("CHANNEL", "STATE"), list(states.items()))
    say(f"\nEvents: {', '.join(settings.events) or 'none'}")
    if not settings.destinations():
        say("Switch a channel on, as with: omc config-stop-callback desktop --enable")
    return _print_unsent()


@notify.command()
@click.argument("names", metavar="[CHANNEL]...", nargs=-1)
@json_option
def test(names: tuple[str, ...], as_json: bool) -> None:
    """Send a notice to each channel that is on, or to those named, and say what each answered."""
    for name in names:
        if name not in (known := [*channels.SENDERS, forwarding.CHANNEL]):
            raise unknown_name("channel", name, known)
    trials = {name: send for name, send in _trials(names) if not names or name.split()[0] in names}
    if off := [name for name in names if name not in {each.split()[0] for each in trials}]:
        raise UsageError(f"{off[0]} is not on. `omc notify` says what it lacks.")
    if not trials:
        raise UsageError("No channel is on. Set one up with `omc config-stop-callback`.")
    results = []
    for name, send in trials.items():
        try:
            send()
            error = None
        except Undelivered as failure:
            error = one_line(redact(str(failure)), 300)
        results.append({"channel": name, "sent": not error, "error": error})
        if not as_json:
            say(f"{name}: {error}\n  {_way_to_mend(name.split()[0])}" if error else f"{name}: sent")
    if as_json:
        print_json(results)
    sys.exit(not all(each["sent"] for each in results))


@notify.command()
@json_option
def retry(as_json: bool) -> None:
    """Try all that waits or has failed now, and wait for the answers. The exit code is 1 if any is left."""
    began = time.time()
    db.execute("UPDATE outbox SET state = 'waiting', due = 0, attempts = 0 WHERE state != 'sent'")
    outbox.wake()
    untried = "SELECT 1 FROM outbox WHERE state = 'waiting' GROUP BY channel, source HAVING max(attempts) = 0"
    while db.execute(untried):
        if time.time() > began + RETRY_PATIENCE_SECONDS:
            warn([f"The sender is not done yet. If it has failed, {state_dir() / 'outbox.log'} says why."])
            break
        time.sleep(0.05)
    if as_json:
        print_json(_unsent())
    else:
        _print_unsent() if _unsent() else say("Nothing is left to send.")
    sys.exit(bool(_unsent()))


@notify.command()
def clear() -> None:
    """Drop the notices that wait or have failed."""
    say(f"Dropped {count(len(_unsent()), 'notice')}.")
    outbox.clear()


def _settings_here() -> Notifications:
    loaded = load(locate())
    warn(loaded.warnings)
    return loaded.config.notifications


def _openclaw_state() -> str:
    if not (file := forwarding.settings_file()).exists():
        return f"needs {file}" if os.environ.get("OMC_OPENCLAW") == "1" else "off"
    try:
        settings = openclaw.load(file)
    except UsageError as error:
        return str(error)
    warn(f"{file}: there is no event {event}." for event in settings.hooks if event not in openclaw.EVENTS)
    if file.stat().st_mode & 0o077 and any(gateway.headers for gateway in settings.gateways.values()):
        warn([f"{file} holds headers, and others can read it. Run `chmod 600` on it."])
    return "off" if not settings.enabled else "on" if os.environ.get("OMC_OPENCLAW") == "1" else "needs OMC_OPENCLAW=1"


def _trials(names: tuple[str, ...]) -> Iterator[tuple[str, Callable[[], None]]]:
    now, project = datetime.now().astimezone(), locate().project
    notice = Notice(event="test", title=f"A test in {project.name}", text=TEST_TEXT, project=str(project), time=now)
    for name, channel in _settings_here().destinations().items():
        yield name, partial(channels.send, name, channel, notice)
    if forwarding.CHANNEL in names or (not names and _openclaw_state() == "on"):
        context = {"projectPath": str(project), **forwarding.reply_route()}
        for name, gateway in openclaw.load(forwarding.settings_file()).gateways.items():
            yield f"{forwarding.CHANNEL} {name}", partial(openclaw.send, gateway, "test", TEST_TEXT, context, now)


def _way_to_mend(channel: str) -> str:
    if channel == forwarding.CHANNEL:
        return f"Check that gateway in {forwarding.settings_file()}"
    return f"`omc config-stop-callback {channel}` shows its settings, changes them, or with --disable switches it off."


def _unsent() -> list[dict[str, Any]]:
    return [
        {key: row[key] for key in ("channel", "state", "attempts", "error")}
        | {"created": datetime.fromtimestamp(row["created"]).astimezone().isoformat(timespec="seconds")}
        | {"title": (content := json.loads(row["content"])).get("title", content["event"])}
        for row in db.execute("SELECT * FROM outbox WHERE state != 'sent' ORDER BY id")
    ]


def _print_unsent(most: int = 20) -> None:
    if not (rows := _unsent()):
        return
    say("")
    cells = [
        (row["created"][5:16].replace("T", " "), *map(row.__getitem__, ("channel", "state", "title", "error")))
        for row in rows
    ]
    print_table(("SINCE", "CHANNEL", "STATE", "NOTICE", "LAST ANSWER"), cells[:most])
    more = f"and {len(rows) - most} more. " if len(rows) > most else ""
    say(f"{more}`omc notify retry` tries them now, and `omc notify clear` drops them.")
