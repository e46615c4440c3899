"""Settings for the user's terminal."""

import itertools
import os
import shutil
from pathlib import Path

import click

from omc.cli.printing import say
from omc.core.errors import UsageError, refuse_unused
from omc.core.files import write_atomically
from omc.core.paths import user_config_dir

FILES = Path(__file__).with_name("terminal_files")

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


def _write(program: str, name: str, show: bool, force: bool) -> Path | None:
    """To the XDG folder if the user's file is there: the program would read that one instead of ours, or after it."""
    text = (FILES / name).read_text()
    if show:
        refuse_unused("--show", {"--force": force})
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
