"""`omc config` and `omc trust`."""

import json
import sys
from pathlib import Path

import click

from omc.cli.printing import GroupWithJson, json_option, print_json, print_table, say, warn
from omc.config import edit, values
from omc.config import trust as consent
from omc.config.load import load, project_files, project_settings, user_file
from omc.config.schema import Config
from omc.core.paths import make_project_folder
from omc.core.redact import redact, redact_json
from omc.project.place import locate

user_option = click.option("--user", "--global", is_flag=True, help="Your own file instead of the project's.")


@click.group(cls=GroupWithJson, invoke_without_command=True)
@json_option
@click.pass_context
def config(context: click.Context, as_json: bool) -> None:
    """Show or change settings. Flags beat OMC_* variables, then the project's file, then your own."""
    if not context.invoked_subcommand:
        context.invoke(show, as_json=as_json)


@config.command()
@json_option
def show(as_json: bool) -> None:
    """Print every setting in effect, and where it comes from."""
    loaded = load(locate())
    warn(loaded.warnings)
    settings = redact_json(loaded.config.model_dump(mode="json"))
    if as_json:
        print_json(settings)
        return
    rows = [
        (key, json.dumps(value, ensure_ascii=False), source)
        for key, value, source in values.with_sources(settings, loaded.layers)
    ]
    print_table(("KEY", "VALUE", "FROM"), rows)


@config.command()
@click.argument("key")
@json_option
def get(key: str, as_json: bool) -> None:
    """Print the value of KEY, such as agents.executor.model."""
    loaded = load(locate())
    warn(loaded.warnings)
    value = values.look_up(redact_json(loaded.config.model_dump(mode="json")), key)
    if isinstance(value, str) and not as_json:
        say(value)
    else:
        print_json(value)


@config.command("set")
@click.argument("key")
@click.argument("value")
@user_option
def set_(key: str, value: str, user: bool) -> None:
    """Set KEY to VALUE, which is JSON or plain text. The file keeps its comments."""
    from omc.agents import name_warnings
    from omc.hosts.install import renew_all

    parsed = values.parse(value, key)
    file = _file(user)
    with name_warnings.of_edit(locate()) as caused:
        edit.set_value(file, key, parsed)
    if not user:
        make_project_folder(file.parent.parent)
    say(f"Set {key} in {file}")
    renew_all()
    warn([*load(locate()).warnings, *caused])


@config.command()
@click.argument("key")
@user_option
def unset(key: str, user: bool) -> None:
    """Remove KEY from the file."""
    from omc.hosts.install import renew_all

    edit.unset_value(_file(user), key)
    renew_all()


@config.command()
@user_option
def path(user: bool) -> None:
    """Print where the file is."""
    say(str(_file(user)))


@config.command()
@json_option
def schema(as_json: bool) -> None:
    """Print the JSON Schema of the config files."""
    print_json({"$schema": "https://json-schema.org/draft/2020-12/schema", **Config.model_json_schema()})


@click.command()
@click.option("--revoke", is_flag=True, help="Take the trust back.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask.")
@json_option
def trust(revoke: bool, yes: bool, as_json: bool) -> None:
    """Let this project's settings name commands, vendors and permissions, and let agents load its hooks and servers.

    The trust lapses when any of those settings change.
    """
    place = locate()
    settings = project_settings(place)
    covered = consent.covered(place, settings)
    if revoke:
        consent.revoke(place)
    else:
        for name, text in covered.items():
            warn([f"This covers {name}: {redact(text.strip())}"])
        if covered and not yes and sys.stdin.isatty():
            click.confirm("Trust these settings?", abort=True, err=True)
        consent.grant(place, settings)
    if as_json:
        print_json({"project": str(place.project), "trusted": not revoke, "covers": list(covered)})
    else:
        say(f"{place.project} is {'no longer ' if revoke else ''}trusted.")


def _file(user: bool) -> Path:
    return user_file() if user else project_files(locate())[-1]
