"""`omc tmux-config` and `omc wezterm-config`."""

from pathlib import Path

import click

from omc.cli.printing import say
from omc.core.errors import refuse_unused
from omc.hosts import terminals

show_option = click.option("--show", is_flag=True, help="Print the settings, and write nothing.")
force_option = click.option("--force", is_flag=True, help="Replace your own file, keeping a backup.")


@click.command("tmux-config")
@show_option
@force_option
def tmux_config(show: bool, force: bool) -> None:
    """Write ~/.tmux.conf: long scrollback, the mouse, a quick Esc, vi copy mode and the system's clipboard."""
    if file := _show_or_install("tmux", show, force):
        say(f"A tmux that is running takes it with: tmux source-file {file}")


@click.command("wezterm-config")
@show_option
@force_option
def wezterm_config(show: bool, force: bool) -> None:
    """Write ~/.wezterm.lua: long scrollback, Shift+Enter for a new line, and keys to copy, search and split."""
    _show_or_install("wezterm", show, force)


def _show_or_install(program: str, show: bool, force: bool) -> Path | None:
    """Returns the file, if one was written."""
    if show:
        refuse_unused("--show", {"--force": force})
        click.echo(terminals.settings_text(program), nl=False)
        return None
    installed = terminals.install(program, force)
    if not installed.is_changed:
        say(f"{installed.file} has these settings already.")
        return None
    if installed.backup:
        say(f"Your file is kept as {installed.backup}")
    say(f"Wrote {installed.file}")
    return installed.file
