"""Sets up a channel for notices."""

import os
import sys
from typing import Any

import click
from pydantic.alias_generators import to_camel

from omc.cli.printing import json_option, print_json, say, warn
from omc.config import edit, keys
from omc.config.load import TELEGRAM_TOKEN, channels_file, config_of, read_layer, telegram_address, user_file
from omc.config.notifications import SECRET_KEYS, Channel, Chat
from omc.config.schema import Config
from omc.config.validate import validate
from omc.core.errors import UsageError
from omc.notify import channels

FLAGS = {
    "bot_token": "--token",
    "chat_id": "--chat",
    "api_url": "--api-url",
    "webhook_url": "--webhook",
    "urls": "--url",
    "path": "--path",
    "format": "--format",
    "tag_list": "--tag-list",
}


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
    before = config_of("").notifications.channels()[name]
    changes = {key: value for key, value in given.items() if value not in (None, ())}
    if isinstance(before, Chat) and ("tag_list" in changes or add_tag or remove_tag or clear_tags):
        listed = changes["tag_list"].split(",") if "tag_list" in changes else [] if clear_tags else before.tag_list
        unwanted = _mentions(before, remove_tag)
        changes["tag_list"] = [tag for tag in _mentions(before, (*listed, *add_tag)) if tag not in unwanted]
    elif changes.pop("tag_list", None) or add_tag or remove_tag:
        warn([f"{name} takes no tags."])
    if strange := [key for key in changes if key not in type(before).model_fields]:
        raise UsageError(f"{FLAGS[strange[0]]} is not for {name}.")
    missing = [key for key in before.missing if key not in changes]
    for key in missing if changes.get("enabled") else ():
        if not sys.stdin.isatty():
            raise UsageError(f"{name} needs {' and '.join(FLAGS[each] for each in missing)}.")
        changes[key] = click.prompt(FLAGS[key][2:], hide_input=to_camel(key) == SECRET_KEYS.get(name), err=True)
    if "path" in changes and not changes["path"].startswith("~"):
        changes["path"] = os.path.abspath(changes["path"])
    if before.missing and not missing:
        changes.setdefault("enabled", True)
    _store(name, {to_camel(key): value for key, value in changes.items()})

    after = config_of("").notifications.channels()[name]
    if as_json:
        return print_json(after)
    say(f"{name}: {state_of(after)}")
    for key, value in after.model_dump(exclude_defaults=True, exclude={"enabled"}).items():
        say(f"  {key}: {', '.join(value) if isinstance(value, list) else value}")
    return say(f"Try it with: omc notify test {name}") if changes and state_of(after) == "on" else None


def _mentions(chat: Chat, tags: tuple[str, ...]) -> list[str]:
    found = []
    for tag in filter(None, map(str.strip, tags)):
        try:
            found.append(chat.mention(tag))
        except ValueError:
            raise UsageError(f"{tag!r} would ping nobody. A tag here is {chat.TAGS_IN_WORDS}.") from None
    return list(dict.fromkeys(found))


def _store(name: str, changes: dict[str, Any]) -> None:
    flags = {f"notifications.{name}.{to_camel(key)}": flag for key, flag in FLAGS.items()}
    validate(Config, {"notifications": {name: changes}}, name, lambda key: flags.get(key, key))
    for key, value in changes.items():
        is_secret = key == SECRET_KEYS.get(name)
        edit.set_value(channels_file() if is_secret else user_file(), f"notifications.{name}.{key}", value)
        if is_secret:
            edit.unset_value(user_file(), f"notifications.{name}.{key}")
    if "botToken" in changes:
        keys.bind(TELEGRAM_TOKEN, telegram_address(read_layer(user_file())))


def state_of(channel: Channel) -> str:
    if channel.enabled and channel.missing:
        return f"needs {' and '.join(FLAGS[key] for key in channel.missing)}"
    return "on" if channel.enabled else "off"
