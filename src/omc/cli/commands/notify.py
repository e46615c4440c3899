"""`omc notify`: shows and tests the notification channels, and manages unsent notices."""

import sys
from typing import Any

import click

from omc.cli.printing import GroupWithJson, json_option, print_json, print_table, say, warn
from omc.core import outbox
from omc.core.paths import state_dir
from omc.core.text import count
from omc.notify import status

MAX_LISTED = 20


@click.group(cls=GroupWithJson, invoke_without_command=True)
@json_option
@click.pass_context
def notify(context: click.Context, as_json: bool) -> None:
    """List the channels, and the notices that wait or have failed. `omc config-stop-callback` sets a channel up."""
    if context.invoked_subcommand:
        return None
    settings = status.settings_here(warn)
    states = status.channel_states(settings, warn)
    outbox.wake()
    if as_json:
        return print_json({"channels": states, "events": settings.events, "outbox": status.unsent()})
    print_table(("CHANNEL", "STATE"), list(states.items()))
    say(f"\nEvents: {', '.join(settings.events) or 'none'}")
    if not settings.destinations():
        say("Switch a channel on, as with: omc config-stop-callback desktop --enable")
    return _print_unsent(status.unsent())


@notify.command()
@click.argument("names", metavar="[CHANNEL]...", nargs=-1)
@json_option
def test(names: tuple[str, ...], as_json: bool) -> None:
    """Send a notice to each channel that is on, or to those named, and say what each answered."""
    results = []
    for name, error in status.send_tests(names, warn):
        results.append({"channel": name, "sent": not error, "error": error})
        if not as_json:
            say(f"{name}: {error}\n  {status.how_to_fix(name)}" if error else f"{name}: sent")
    if as_json:
        print_json(results)
    sys.exit(not all(each["sent"] for each in results))


@notify.command()
@json_option
def retry(as_json: bool) -> None:
    """Try all that waits or has failed now, and wait for the answers. The exit code is 1 if any is left."""
    if not status.retry_all():
        warn([f"The sender is not done yet. If it has failed, {state_dir() / 'outbox.log'} says why."])
    left = status.unsent()
    if as_json:
        print_json(left)
    elif left:
        _print_unsent(left)
    else:
        say("Nothing is left to send.")
    sys.exit(bool(left))


@notify.command()
def clear() -> None:
    """Drop the notices that wait or have failed."""
    say(f"Dropped {count(len(status.unsent()), 'notice')}.")
    outbox.clear()


def _print_unsent(notices: list[dict[str, Any]]) -> None:
    if not notices:
        return
    say("")
    rows = [
        (each["created"][5:16].replace("T", " "), each["channel"], each["state"], each["title"], each["error"])
        for each in notices[:MAX_LISTED]
    ]
    print_table(("SINCE", "CHANNEL", "STATE", "NOTICE", "LAST ANSWER"), rows)
    more = f"and {len(notices) - MAX_LISTED} more. " if len(notices) > MAX_LISTED else ""
    say(f"{more}`omc notify retry` tries them now, and `omc notify clear` drops them.")
