"""The command that resumes rate-limited conversations."""

import time

import click

from omc.cli.printing import json_option, print_json, say
from omc.hosts import waiting


@click.command()
@click.option("--start/--stop", "turn_on", default=None, help="Switch it on or off.")
@json_option
def wait(turn_on: bool | None, as_json: bool) -> None:
    """Have conversations in tmux that hit a rate limit go on by themselves at the reset."""
    if turn_on:
        waiting.start()
    elif turn_on is False:
        waiting.stop()
    is_on, limited = waiting.is_running(), waiting.limited()
    if as_json:
        print_json({"running": is_on, "conversations": limited})
        return
    say("It is on. `omc wait --stop` ends it." if is_on else "It is off. `omc wait --start` switches it on.")
    for each in limited:
        cure = "" if each.pane else "; it is not in tmux, so you have to go on yourself"
        say(f"{each.cwd} is rate-limited until {time.strftime('%H:%M', time.localtime(each.resets_at))}{cure}")
