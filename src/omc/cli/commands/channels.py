"""`omc config-stop-callback`: sets up a notification channel."""

import sys
from typing import Any

import click

from omc.cli.printing import json_option, print_json, say, warn
from omc.config.notifications import Chat
from omc.core.errors import UsageError
from omc.notify import channel_settings, channels


@click.command("config-stop-callback")
@click.argument("name", metavar="CHANNEL", type=click.Choice(list(channels.SENDERS)))
@click.option("--enable/--disable", "enabled", default=None, help="Switch it on or off.")
@click.option("--token", "bot_token", help="telegram: the bot's token.")
@click.option("--chat", "chat_id", help="telegram: the chat's number.")
@click.option("--api-url", help="telegram: a Bot API server of your own.")
@click.option("--webhook", "webhook_url", metavar="URL", help="discord, slack: the incoming webhook.")
@click.option("--url", "urls", multiple=True, help="apprise: an address. Give it once for each.")
@click.option("--path", help="file: where to append. It may hold {date}, {time} and {session_id}.")
@click.option("--format", type=click.Choice(["markdown", "json"]), help="file: how to write.")
@click.option("--tag-list", metavar="TAG,TAG", help="Whom to ping, in place of the present tags.")
@click.option("--add-tag", multiple=True, metavar="TAG", help="Ping this one too.")
@click.option("--remove-tag", multiple=True, metavar="TAG", help="Stop pinging this one.")
@click.option("--clear-tags", is_flag=True, help="Ping nobody.")
@click.option("--show", is_flag=True, expose_value=False, help="Print its settings, as every call does.")
@json_option
def config_stop_callback(
    name: str, add_tag: tuple[str, ...], remove_tag: tuple[str, ...], clear_tags: bool, as_json: bool, **given: Any
) -> None:
    """Set up CHANNEL for all your projects: telegram, discord, slack, file, desktop or apprise.

    A secret that is left out is asked for in a terminal, which keeps it out of the shell's history.
    """
    before = channel_settings.current(name)
    changes = {key: value for key, value in given.items() if value not in (None, ())}
    if isinstance(before, Chat) and ("tag_list" in changes or add_tag or remove_tag or clear_tags):
        tags = [] if clear_tags else before.tag_list
        if "tag_list" in changes:
            tags = changes["tag_list"].split(",")
        changes["tag_list"] = channel_settings.edited_tags(before, [*tags, *add_tag], remove_tag)
    elif changes.pop("tag_list", None) or add_tag or remove_tag:
        warn([f"{name} takes no tags."])
    channel_settings.refuse_unknown(name, before, changes)
    if changes.get("enabled"):
        changes |= _ask_for(name, [key for key in before.missing if key not in changes])
    channel_settings.save(name, before, changes)

    after = channel_settings.current(name)
    state = channel_settings.state_of(after)
    if as_json:
        print_json(after)
        return
    say(f"{name}: {state}")
    for key, value in after.model_dump(exclude_defaults=True, exclude={"enabled"}).items():
        say(f"  {key}: {', '.join(value) if isinstance(value, list) else value}")
    if changes and state == "on":
        say(f"Try it with: omc notify test {name}")


def _ask_for(name: str, missing: list[str]) -> dict[str, str]:
    """Prompts for the settings that the channel lacks. Without a terminal, raises and names their flags."""
    if missing and not sys.stdin.isatty():
        raise UsageError(f"{name} needs {channel_settings.flags_for(missing)}.")
    answers = {}
    for key in missing:
        label = channel_settings.FLAGS[key].removeprefix("--")
        answers[key] = click.prompt(label, hide_input=channel_settings.is_secret(name, key), err=True)
    return answers
