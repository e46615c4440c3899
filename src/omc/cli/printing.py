"""Output helpers that all commands share: JSON, text, tables, warnings and errors."""

import errno
import io
import json
import sqlite3
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import click

from omc.core.errors import NotLoggedIn, OmcError, UsageError
from omc.core.paths import state_dir
from omc.core.redact import redact
from omc.core.text import one_line, plain

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value on stdout.")


class GroupWithJson(click.Group):
    """A group whose own --json also counts for its subcommand, as in `omc config --json get KEY`."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and ctx.params.get("as_json") and not ctx.resilient_parsing:
            if not any(parameter.name == "as_json" for parameter in command.params):
                raise UsageError(f"`{ctx.command_path} {name}` would not use --json.")
            rest = ["--json", *rest]
        return name, command, rest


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
    """Prints text on stdout, without control characters."""
    click.echo(plain(text))


def warn(lines: Iterable[str]) -> None:
    """Prints each line on stderr as a warning."""
    for line in lines:
        click.echo(f"{click.style('warning:', fg='yellow')} {plain(line)}", err=True)


def print_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints aligned columns. In a terminal, the last column is cut to fit."""
    from shutil import get_terminal_size

    cells = [[one_line(cell, 200) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) + 2 for column in zip(*cells, strict=True)][:-1]
    room = max(20, get_terminal_size().columns - sum(widths)) if sys.stdout.isatty() else 200
    for number, row in enumerate(cells):
        line = "".join(map(str.ljust, row, widths)) + one_line(row[-1], room)
        click.secho(line.rstrip(), bold=not number)


def fail(error: Exception) -> NoReturn:
    """Prints an expected error and exits. Any other error is a bug in omc, and is raised again with its traceback."""
    if not isinstance(error, OmcError | OSError | sqlite3.DatabaseError):
        raise error
    where = f"{state_dir() / 'omc.db'}: " if isinstance(error, sqlite3.Error) else ""
    message = redact(plain(f"{where}{error}"))
    if "--json" in sys.argv:
        blocked = {"status": "blocked", "reason": message} if isinstance(error, NotLoggedIn) else {}
        print_json({"error": message, **blocked})
    click.echo(f"{click.style('error:', fg='red', bold=True)} {message}", err=True)
    sys.exit(error.exit_code if isinstance(error, OmcError) else 1)
