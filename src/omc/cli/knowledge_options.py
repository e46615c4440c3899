"""Options and output helpers shared by the commands for memory, skills, preferences and history."""

import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from copy import copy
from pathlib import Path

import click

from omc.cli.printing import json_option, print_json, print_table, say
from omc.core.errors import refuse_unused
from omc.core.text import some
from omc.knowledge import dates, trash

yes_option = click.option("-y", "--yes", is_flag=True, help="Do it without asking.")
limit_option = click.option("-n", "--limit", type=click.IntRange(1, 10**6), default=20, help="At most this many.")
since_option = click.option(
    "--since",
    metavar="TIME",
    callback=lambda _context, _option, text: dates.parse_since(text),
    help="A span such as 24h or 7d, or a date.",
)


def print_one(as_json: bool, value: object, text: str) -> None:
    """Prints `value` as JSON, or else `text`."""
    if as_json:
        print_json(value)
    else:
        say(text)


def print_rows(as_json: bool, value: object, headings: str, rows: Sequence[Sequence[str]], if_none: str) -> None:
    """Prints `value` as JSON, or else a table, or `if_none` when the table would be empty."""
    if as_json or not rows:
        print_one(as_json, value, if_none)
    else:
        print_table(headings.split(), rows)


def is_confirmed(question: str, yes: bool, as_json: bool) -> bool:
    """True if --yes was given or the user agrees in a terminal. Without either, says that --yes is needed."""
    if yes:
        return True
    if sys.stdin.isatty() and not as_json:
        return click.confirm(question, err=True)
    click.echo("Nothing was changed. Add --yes to do it.", err=True)
    return False


def given_text(parts: Iterable[str]) -> str:
    """The arguments joined into one text, or stdin if there are none or the only one is `-`."""
    from omc.core.files import USER_FILE_LIMIT, decode_user_text

    text = " ".join(parts)
    if text == "-" or not (text or sys.stdin.isatty()):
        return decode_user_text(sys.stdin.buffer.read(USER_FILE_LIMIT + 1), "The text on stdin")
    return text


def print_removed(as_json: bool, command: str, batch: str) -> None:
    print_one(as_json, {"restore_id": batch}, f"Done. To undo it: omc {command} restore {batch}")


def add_restore(group: click.Group, kind: str, folders: Callable[[], Collection[Path]] | None = None) -> None:
    """Adds the `restore` subcommand, which takes items of this kind out of the trash.

    `folders` gives those of the present project, to which a restore without an id keeps.
    """

    @group.command()
    @click.argument("batch", metavar="[ID]", required=False)
    @click.option("--list", "only_list", is_flag=True, help="List what can be restored.")
    @json_option
    def restore(batch: str | None, only_list: bool, as_json: bool) -> None:
        """Undo a removal (default: the latest)."""
        if only_list:
            refuse_unused("--list", {"an ID": batch})
            kept = trash.contents(kind)
            rows = [(each["id"], when(dates.iso_time(each["time"])), each["label"]) for each in kept]
            print_rows(as_json, kept, "ID WHEN WHAT", rows, "There is nothing to restore.")
        else:
            restored = trash.restore(kind, batch, folders() if folders and not batch else None)
            print_one(as_json, restored, f"Undone: {restored['label']}\nPut back: {some(restored['paths'], 3)}")


def when(stamp: str) -> str:
    """An ISO timestamp, shortened to the minute for display."""
    return stamp[:16].replace("T", " ")


def hidden_copy(command: click.Command) -> click.Command:
    """A copy of a command that --help does not list, for use as an alias."""
    other = copy(command)
    other.hidden = True
    return other
