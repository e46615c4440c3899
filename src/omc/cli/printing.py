"""What every command prints in the same way."""

import errno
import io
import json
import sqlite3
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import click

from omc.core.errors import NotLoggedIn, OmcError
from omc.core.paths import state_dir
from omc.core.redact import redact
from omc.core.text import one_line, plain


def _also_for_subcommands(context: click.Context, _option: click.Parameter, as_json: bool) -> bool:
    """So that `omc config --json get KEY` means the same as `omc config get KEY --json`."""
    if as_json and isinstance(context.command, click.Group):
        context.default_map = {name: {"as_json": True} for name in context.command.commands}
    return as_json


json_option = click.option(
    "--json", "as_json", is_flag=True, callback=_also_for_subcommands, help="Print one JSON value on stdout."
)


class _OutputThatMayClose(io.FileIO):
    """Discards what is written once the pipe's reader or the terminal is gone."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EIO, errno.ECONNRESET):
                raise
            return len(data)


def carry_on_without_reader() -> None:
    """From now on, a closed stdout or stderr ends that output only, and not the command or its exit code."""
    for name in ("stdout", "stderr"):
        old = getattr(sys, name)
        if not isinstance(getattr(old.buffer, "raw", None), _OutputThatMayClose):
            output = io.BufferedWriter(_OutputThatMayClose(old.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(output, old.encoding, old.errors, line_buffering=True))


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=lambda record: record.model_dump()))


def say(text: str) -> None:
    click.echo(plain(text))


def warn(lines: Iterable[str]) -> None:
    for line in lines:
        click.echo(f"{click.style('warning:', fg='yellow')} {plain(line)}", err=True)


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """In a terminal, the last column is cut to fit."""
    from shutil import get_terminal_size

    cells = [[one_line(cell, 200) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) + 2 for column in zip(*cells, strict=True)][:-1]
    room = max(20, get_terminal_size().columns - sum(widths)) if sys.stdout.isatty() else 200
    for number, row in enumerate(cells):
        line = "".join(map(str.ljust, row, widths)) + one_line(row[-1], room)
        click.secho(line.rstrip(), bold=not number)


def fail(error: Exception) -> NoReturn:
    """An error of omc's own making keeps its traceback."""
    if not isinstance(error, OmcError | OSError | sqlite3.DatabaseError):
        raise error
    where = f"{state_dir() / 'omc.db'}: " if isinstance(error, sqlite3.Error) else ""
    message = redact(plain(f"{where}{error}"))
    if "--json" in sys.argv:
        blocked = {"status": "blocked", "reason": message} if isinstance(error, NotLoggedIn) else {}
        print_json({"error": message, **blocked})
    click.echo(f"{click.style('error:', fg='red', bold=True)} {message}", err=True)
    sys.exit(error.exit_code if isinstance(error, OmcError) else 1)
