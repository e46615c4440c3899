"""Completion for the user's shell."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import click
from click.shell_completion import ShellComplete

from omc.cli import COMMANDS, omc
from omc.cli.commands.terminals import FILES
from omc.cli.printing import say
from omc.core import db
from omc.core.errors import UsageError
from omc.core.text import one_line

SHELLS = ("bash", "zsh", "fish")
RUNS_OFFERED = 20


@click.command()
@click.argument("words", metavar="[bash|zsh|fish]", nargs=-1)
@click.option("--after", is_flag=True, hidden=True)
def completion(words: tuple[str, ...], after: bool) -> None:
    """Print the script that completes omc's commands, options and runs. The default shell is $SHELL.

    \b
    In ~/.bashrc or ~/.zshrc:      eval "$(omc completion)"
    In fish's config.fish:         omc completion fish | source
    """
    if after:
        for word, about in _completions(list(words[:-1]), "".join(words[-1:])):
            say(f"{word}\t{one_line(about, 80)}".rstrip())
        return
    if (shell := " ".join(words) or Path(os.environ.get("SHELL", "")).name) not in SHELLS:
        raise UsageError(f"Name one of these shells: {', '.join(SHELLS)}.")
    click.echo((FILES / f"completion.{shell}").read_text(), nl=False)


def _completions(before: list[str], begun: str) -> Iterator[tuple[str, str]]:
    """Nothing means that the shell offers files."""
    if not before and not begun.startswith("-"):  # click would import every command to describe it
        yield from ((name, about) for rows in COMMANDS.values() for name, _, about in rows if name.startswith(begun))
        return
    found = ShellComplete(omc, {}, "omc", "").get_completions(before, begun)
    yield from ((each.value, each.help or "") for each in found if each.type == "plain")
    command = omc.get_command(click.Context(omc, resilient_parsing=True), "".join(before[:1]))
    if command and not found and any(each.name == "run_id" for each in command.params):
        yield from _runs(begun)


def _runs(begun: str) -> Iterator[tuple[str, str]]:
    from omc.project.place import locate

    latest = "SELECT id, result FROM runs WHERE project = ? AND instr(id, ?) = 1 ORDER BY created DESC LIMIT ?"
    for run_id, stored in db.execute(latest, str(locate().project), begun, RUNS_OFFERED):
        yield run_id, "{status}: {goal}".format_map(json.loads(stored))
