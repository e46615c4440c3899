"""The commands for the status line and the output style."""

import click

from omc.cli.install_options import project_option, scope
from omc.cli.printing import json_option, print_json, print_table, say
from omc.hosts import output_styles, statusline_settings
from omc.hosts.hud import PRESETS


@click.group(invoke_without_command=True)
@click.option("--enable/--disable", "enabled", default=None, help="Show or hide omc's row.")
@click.option("--status", is_flag=True, hidden=True)
@json_option
@click.pass_context
def statusline(context: click.Context, enabled: bool | None, status: bool, as_json: bool) -> None:
    """Show or change what the status line has."""
    if enabled is not None:
        statusline_settings.set_enabled(enabled)
    if not context.invoked_subcommand:
        _describe(as_json)


@statusline.command()
@click.argument("name", type=click.Choice(list(PRESETS)))
def preset(name: str) -> None:
    """Choose a set of segments, in place of any that you toggled."""
    statusline_settings.choose_preset(name)
    _describe()


@statusline.command()
@click.argument("segment")
@click.argument("state", type=click.Choice(["on", "off"]), required=False)
def toggle(segment: str, state: str | None) -> None:
    """Switch one SEGMENT on or off."""
    statusline_settings.switch_segment(segment, state == "on" if state else None)
    _describe()


@click.group()
def style() -> None:
    """Choose how Claude Code writes its answers."""


@style.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the styles."""
    active = output_styles.active_host_name()
    styles = output_styles.all_styles()
    if as_json:
        print_json(
            [
                {"name": each.name, "description": each.description, "active": each.host_name == active}
                for each in styles
            ]
        )
        return
    rows = [(f"{each.name} (active)" if each.host_name == active else each.name, each.description) for each in styles]
    print_table(("STYLE", ""), rows)


@style.command("set")
@click.argument("name")
@project_option
def set_(name: str, project: bool) -> None:
    """Use the style NAME from the next conversation on."""
    output_styles.choose_style(name, scope(project))
    say(f"The output style is now {name}.")


@style.command()
@click.argument("name", required=False)
def show(name: str | None) -> None:
    """Print the style NAME, or the one in use."""
    found = output_styles.read_style(name) if name else output_styles.active_style()
    if found:
        say(found.text)
    else:
        say(f"The style in use is Claude Code's own, {output_styles.active_host_name()}. `omc style list` has others.")


@style.command()
@project_option
def reset(project: bool) -> None:
    """Go back to Claude Code's default."""
    output_styles.choose_style(None, scope(project))
    say("The output style is the default again.")


@style.command()
@click.argument("name")
def create(name: str) -> None:
    """Start a style of your own."""
    say(f"Edit {output_styles.create_style(name)}, then run: omc style set {name}")


def _describe(as_json: bool = False) -> None:
    line = statusline_settings.current()
    if as_json:
        print_json(line)
    elif not line.enabled:
        say("omc's row is hidden. `omc statusline --enable` shows it.")
    else:
        on = [name for name, is_on in line.segments.items() if is_on]
        off = [name for name in line.segments if name not in on]
        say(f"Preset: {line.preset}\nOn: {', '.join(on)}\nOff: {', '.join(off)}")
