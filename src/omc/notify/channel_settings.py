"""Reads and changes the user's settings for one notification channel."""

import os
from collections.abc import Iterable
from typing import Any

from pydantic.alias_generators import to_camel

from omc.config import edit, keys
from omc.config.load import TELEGRAM_TOKEN, channels_file, config_of, read_layer, telegram_address, user_file
from omc.config.notifications import SECRET_KEYS, Channel, Chat
from omc.config.schema import Config
from omc.config.validate import validate
from omc.core.errors import UsageError

# For each setting, the flag of `omc config-stop-callback` that sets it. Messages name the flag.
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


def current(name: str) -> Channel:
    """The channel as the user's own files set it, without any project's settings."""
    return config_of("").notifications.channels()[name]


def state_of(channel: Channel) -> str:
    """`on`, `off`, or the flags that an enabled channel still needs."""
    if channel.enabled and channel.missing:
        return f"needs {flags_for(channel.missing)}"
    return "on" if channel.enabled else "off"


def flags_for(settings: Iterable[str]) -> str:
    return " and ".join(FLAGS[key] for key in settings)


def is_secret(name: str, key: str) -> bool:
    return to_camel(key) == SECRET_KEYS.get(name)


def edited_tags(chat: Chat, tags: Iterable[str], removed: Iterable[str]) -> list[str]:
    """The tags in the chat's own mention syntax, without the removed ones."""
    unwanted = _mentions(chat, removed)
    return [tag for tag in _mentions(chat, tags) if tag not in unwanted]


def refuse_unknown(name: str, channel: Channel, changes: dict[str, Any]) -> None:
    """Raises if a change is to a setting that this kind of channel does not have."""
    for key in changes:
        if key not in type(channel).model_fields:
            raise UsageError(f"{FLAGS[key]} is not for {name}.")


def save(name: str, before: Channel, changes: dict[str, Any]) -> None:
    """Validates and writes the changes. Secrets go to a private file of their own.

    Supplying all that a channel lacked also switches it on.
    """
    written = {to_camel(key): value for key, value in changes.items()}
    if "path" in written and not written["path"].startswith("~"):
        written["path"] = os.path.abspath(written["path"])
    if before.missing and all(key in changes for key in before.missing):
        written.setdefault("enabled", True)
    flags = {f"notifications.{name}.{to_camel(key)}": flag for key, flag in FLAGS.items()}
    validate(Config, {"notifications": {name: written}}, name, lambda key: flags.get(key, key))
    for key, value in written.items():
        setting = f"notifications.{name}.{key}"
        if key == SECRET_KEYS.get(name):
            edit.set_value(channels_file(), setting, value)
            edit.unset_value(user_file(), setting)
        else:
            edit.set_value(user_file(), setting, value)
    if "botToken" in written:
        keys.bind(TELEGRAM_TOKEN, telegram_address(read_layer(user_file())))


def _mentions(chat: Chat, tags: Iterable[str]) -> list[str]:
    found = []
    for tag in filter(None, map(str.strip, tags)):
        try:
            found.append(chat.mention(tag))
        except ValueError:
            raise UsageError(f"{tag!r} would ping nobody. A tag here is {chat.TAGS_IN_WORDS}.") from None
    return list(dict.fromkeys(found))
