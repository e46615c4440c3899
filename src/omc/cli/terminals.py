"""Settings for the user's terminal, and completion for their shell."""

import itertools
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import click
from click.shell_completion import ShellComplete

from omc.base import db
from omc.base.errors import UsageError
from omc.base.files import write_atomically
from omc.base.paths import user_config_dir
from omc.base.text import one_line
from omc.cli import COMMANDS, omc
from omc.cli.printing import say

FILES = Path(__file__).with_name("terminal_files")
SHELLS = ("bash", "zsh", "fish")
RUNS_OFFERED = 20

show_option = click.option("--show", is_flag=True, help="Print the settings, and write nothing.")
force_option = click.option("--force", is_flag=True, help="Replace your own file, keeping a backup.")


@click.command("tmux-config")
@show_option
@force_option
def tmux_config(show: bool, force: bool) -> None:
    """Write ~/.tmux.conf: long scrollback, the mouse, a quick Esc, vi copy mode and the system's clipboard."""
    if file := _write("tmux", "tmux.conf", show, force):
        say(f"A tmux that is running takes it with: tmux source-file {file}")


@click.command("wezterm-config")
@show_option
@force_option
def wezterm_config(show: bool, force: bool) -> None:
    """Write ~/.wezterm.lua: long scrollback, Shift+Enter for a new line, and keys to copy, search and split."""
    _write("wezterm", "wezterm.lua", show, force)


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


def _write(program: str, name: str, show: bool, force: bool) -> Path | None:
    """To the XDG folder if the user's file is there: the program would read that one instead of ours, or after it."""
    text = (FILES / name).read_text()
    if show:
        click.echo(text, nl=False)
        return None
    file = user_config_dir().parent / program / name
    file = file if file.exists() else Path.home() / f".{name}"
    if file.exists() and file.read_bytes() == text.encode():
        say(f"{file} has these settings already.")
        return None
    if file.exists():
        if not force:
            raise UsageError(f"{file} exists. --show prints omc's settings, and --force replaces it, keeping a backup.")
        backups = (Path(f"{file}.bak{number or ''}") for number in itertools.count())
        say(f"Your file is kept as {shutil.copy2(file, next(each for each in backups if not os.path.lexists(each)))}")
    write_atomically(file, text)
    say(f"Wrote {file}")
    return file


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
    from omc.base.project import locate

    latest = "SELECT id, result FROM runs WHERE project = ? AND instr(id, ?) = 1 ORDER BY created DESC LIMIT ?"
    for run_id, stored in db.execute(latest, str(locate().project), begun, RUNS_OFFERED):
        yield run_id, "{status}: {goal}".format_map(json.loads(stored))
