"""The settings of the channels that notices go to."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PlainSerializer, field_validator

from omc.config.section import Section, Text
from omc.core.redact import MASK, learn

Occasion = Literal["ended", "blocked", "paused", "question", "idle"]
LOOPBACK = ("127.0.0.1", "localhost", "::1")
SECRET_KEYS = {"telegram": "botToken", "discord": "webhookUrl", "slack": "webhookUrl", "apprise": "urls"}
MAX_TAGS = 20


def _secure_address(url: str) -> str:
    parts = urlsplit(url)
    is_secure = parts.scheme == "https" or (parts.scheme == "http" and parts.hostname in LOOPBACK)
    is_whole = parts.hostname and parts.port != 0 and not parts.username and re.fullmatch("[!-~]+", url)
    if url != MASK and not (is_secure and is_whole):
        raise ValueError("should be an https:// address without a password, or an http:// one on this machine")
    return url


def _bot_token(token: str) -> str:
    if token != MASK and not re.fullmatch(r"[\w:-]+", token, re.ASCII):
        raise ValueError("should be the token that @BotFather gave")
    return token


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


# Masked in whatever is stored or shown. The run that is read back from that must still be valid.
Secret = Annotated[Text, AfterValidator(learn), PlainSerializer(lambda _: MASK, str)]
Address = Annotated[Text, AfterValidator(_secure_address)]
SecretAddress = Annotated[Secret, AfterValidator(_secure_address)]


class Channel(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    NEEDS: ClassVar[tuple[str, ...]] = ()

    enabled: bool = False
    """Whether notices go there."""

    @property
    def missing(self) -> list[str]:
        """The required settings that are not set."""
        return [name for name in self.NEEDS if not getattr(self, name)]


class Chat(Channel):
    TAGS: ClassVar[dict[str, str]]
    """Each form of a tag, and the mention that the service takes for it."""
    TAGS_IN_WORDS: ClassVar[str]

    tag_list: Annotated[list[Text], BeforeValidator(_as_list), Field(max_length=MAX_TAGS)] = []
    """Whom to ping."""

    @classmethod
    def mention(cls, tag: str) -> str:
        """Converts a tag, as the user wrote it, to the service's syntax for a mention."""
        for form, mention in cls.TAGS.items():
            if found := re.fullmatch(form, tag, re.ASCII):
                return found.expand(mention)
        raise ValueError(f"should hold only tags, and a tag is {cls.TAGS_IN_WORDS}")

    @field_validator("tag_list")
    @classmethod
    def _as_mentions(cls, tags: list[str]) -> list[str]:
        return list(dict.fromkeys(map(cls.mention, tags)))


class Telegram(Chat):
    NEEDS = ("bot_token", "chat_id")
    TAGS = {r"@?(\w{1,32})": r"@\1"}
    TAGS_IN_WORDS = "a user name, such as @name"

    bot_token: Annotated[Secret, AfterValidator(_bot_token)] | None = None
    """The token of your bot."""
    chat_id: Text | None = None
    """The chat's number, or @channel."""
    api_url: Address = "https://api.telegram.org"
    """The Bot API server."""


class Webhook(Chat):
    NEEDS = ("webhook_url",)

    webhook_url: SecretAddress | None = None
    """The address of the incoming webhook."""


class Discord(Webhook):
    TAGS = {
        "@?(here|everyone)": r"@\1",
        r"(\d{1,20})": r"<@\1>",
        r"<@!?(\d{1,20})>": r"<@\1>",
        r"role:(\d{1,20})": r"<@&\1>",
        r"<@&(\d{1,20})>": r"<@&\1>",
    }
    TAGS_IN_WORDS = "@here, @everyone, a user's number or role:NUMBER"


class Slack(Webhook):
    TAGS = {
        r"<(@\w{1,30}|!here|!channel|!everyone|!subteam\^\w{1,30})>": r"<\1>",
        "@(here|channel|everyone)": r"<!\1>",
    }
    TAGS_IN_WORDS = "<@MEMBER_ID>, <!here>, <!channel>, <!everyone> or <!subteam^GROUP_ID>"


class File(Channel):
    NEEDS = ("path",)

    path: Text | None = None
    """The file to append to. It may hold {date}, {time} and {session_id}."""
    format: Literal["markdown", "json"] = "markdown"
    """json is one object on each line."""


class Apprise(Channel):
    NEEDS = ("urls",)

    urls: Annotated[list[Secret], BeforeValidator(_as_list)] = []
    """Addresses in apprise's form, such as ntfys://topic."""


class Notifications(Section):
    events: Annotated[list[Occasion], BeforeValidator(_as_list)] = ["ended", "blocked", "paused", "question"]
    """What you are told of. idle is the end of any turn in a host."""
    telegram: Telegram = Telegram()
    """A Telegram bot."""
    discord: Discord = Discord()
    """A Discord webhook."""
    slack: Slack = Slack()
    """A Slack webhook."""
    file: File = File()
    """A file."""
    desktop: Channel = Channel()
    """This machine's desktop."""
    apprise: Apprise = Apprise()
    """Any other service, through the apprise extra."""

    def channels(self) -> dict[str, Channel]:
        return {name: channel for name, channel in self if isinstance(channel, Channel)}

    def destinations(self) -> dict[str, Channel]:
        """Returns the channels that are on and complete. Each apprise URL is its own, so a retry repeats no other."""
        found = {name: each for name, each in self.channels().items() if each.enabled and not each.missing}
        urls = self.apprise.urls if found.pop("apprise", None) else []
        return found | {f"apprise {number}": Apprise(urls=[url]) for number, url in enumerate(urls, 1)}


def is_secret(path: tuple[str | int, ...]) -> bool:
    """Whether the setting at that path is, or can hold, a channel's secret."""
    return bool(path) and any(
        all(ours == given for ours, given in zip(("notifications", *secret), path, strict=False))
        for secret in SECRET_KEYS.items()
    )


def secrets_in(settings: Mapping[str, Any]) -> Iterator[str]:
    """Yields the keys that hold a channel's secret, in settings that have been validated."""
    channels = settings.get("notifications", {})
    return (f"notifications.{name}.{key}" for name, key in SECRET_KEYS.items() if channels.get(name, {}).get(key))
