"""The commands for the status line and the output style."""

import click

from omc.cli.commands.setup import project_option, scope
from omc.cli.printing import json_option, print_json, print_table, say
from omc.config import edit
from omc.config.load import load, user_file
from omc.core.errors import unknown_name
from omc.hosts import output_styles
from omc.hosts.hud import PRESETS, SEGMENT_ALIASES, SEGMENTS, shown
from omc.hosts.install.claude import ClaudeInstaller
from omc.project.place import locate


@click.group(invoke_without_command=True)
@click.option("--enable/--disable", "enabled", default=None, help="Show or hide omc's row.")
@click.option("--status", is_flag=True, hidden=True)
@json_option
@click.pass_context
def statusline(context: click.Context, enabled: bool | None, status: bool, as_json: bool) -> None:
    """Show or change what the status line has."""
    if enabled is not None:
        edit.set_value(user_file(), "hud.enabled", enabled)
    if not context.invoked_subcommand:
        _describe(as_json)


@statusline.command()
@click.argument("name", type=click.Choice(list(PRESETS)))
def preset(name: str) -> None:
    """Choose a set of segments, in place of any that you toggled."""
    edit.unset_value(user_file(), "hud.segments")
    edit.set_value(user_file(), "hud.preset", name)
    _describe()


@statusline.command()
@click.argument("segment")
@click.argument("state", type=click.Choice(["on", "off"]), required=False)
def toggle(segment: str, state: str | None) -> None:
    """Switch one SEGMENT on or off."""
    if (segment := SEGMENT_ALIASES.get(segment, segment)) not in SEGMENTS:
        raise unknown_name("segment", segment, SEGMENTS)
    is_on = segment in shown(load(locate()).config.hud.model_dump())
    edit.set_value(user_file(), f"hud.segments.{segment}", state == "on" if state else not is_on)
    _describe()


@click.group()
def style() -> None:
    """Choose how Claude Code writes its answers."""


@style.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the styles."""
    present = output_styles.present_style(ClaudeInstaller(None))
    styles = {name: output_styles.read_style(name) for name in output_styles.style_files()}
    if as_json:
        print_json(
            [
                {"name": name, "description": about, "active": known == present}
                for name, (known, about, _) in styles.items()
            ]
        )
    else:
        print_table(
            ("STYLE", ""),
            [(name + " (active)" * (known == present), about) for name, (known, about, _) in styles.items()],
        )


@style.command("set")
@click.argument("name")
@project_option
def set_(name: str, project: bool) -> None:
    """Use the style NAME from the next conversation on."""
    output_styles.choose_style(ClaudeInstaller(scope(project)), name)
    say(f"The output style is now {name}.")


@style.command()
@click.argument("name", required=False)
def show(name: str | None) -> None:
    """Print the style NAME, or the one in use."""
    if name:
        return say(output_styles.read_style(name)[2])
    present = output_styles.present_style(ClaudeInstaller(None))
    texts = {known: text for known, _, text in map(output_styles.read_style, output_styles.style_files())}
    return say(texts.get(present, f"The style in use is Claude Code's own, {present}. `omc style list` has others."))


@style.command()
@project_option
def reset(project: bool) -> None:
    """Go back to Claude Code's default."""
    output_styles.choose_style(ClaudeInstaller(scope(project)), None)
    say("The output style is the default again.")


@style.command()
@click.argument("name")
def create(name: str) -> None:
    """Start a style of your own."""
    say(f"Edit {output_styles.create_style(name)}, then run: omc style set {name}")


def _describe(as_json: bool = False) -> None:
    hud = load(locate()).config.hud
    on = shown(hud.model_dump()) if hud.enabled else []
    if as_json:
        print_json({"enabled": hud.enabled, "preset": hud.preset, "segments": {name: name in on for name in SEGMENTS}})
    elif not hud.enabled:
        say("omc's row is hidden. `omc statusline --enable` shows it.")
    else:
        say(f"Preset: {hud.preset}\nOn: {', '.join(on)}\nOff: {', '.join(name for name in SEGMENTS if name not in on)}")
