"""Takes secrets out of text before it is logged, stored or sent."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from omc.base.secret_variables import PASSWORD_IN_VALUE, is_secret_by_name
from omc.base.state import state_path
from omc.base.text import map_strings

MASK = "[redacted]"
KEYS_FILE = "keys.json"
CHANNELS_FILE = "channels.json"
SHORTEST_SECRET = 12
SECRET_NAME = re.compile(r"(?:^|_)(?:API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?|WEBHOOK(?:_URL)?)$", re.I)
DOTENV_LINE = re.compile(r"""^(?:export +)?(\w+) *= *["']?([^\s"']+)""", re.M)

# Each shape begins with a literal, which lets the search skip through megabytes of output.
SHAPES = [
    re.compile(shape)
    for shape in (
        r"sk-(?<![A-Za-z0-9]sk-)(?:ant-[\w-]{12,}|(?=[\w-]{0,80}\d)[\w-]{20,})",
        r"sk_(?:live|test)_\w{16,}",
        r"gh[pousr]_[A-Za-z0-9]{30,}",
        r"github_pat_\w{30,}",
        r"glpat-[\w-]{20,}",
        r"xox[abeprs]-[\w-]{10,}",
        r"xai-[A-Za-z0-9]{30,}",
        r"AIza[\w-]{35}",
        r"A[KS]IA[0-9A-Z]{16}\b",
        r"npm_[A-Za-z0-9]{36}",
        r"pypi-[\w-]{50,}",
        r"hf_[A-Za-z0-9]{30,}",
        r"eyJ(?<![\w-]eyJ)[\w-]{8,4096}\.eyJ[\w-]{8,}\.[\w-]{8,}",
        r":(?<=\d{8}:)[\w-]{35}(?![\w-])",  # a Telegram bot's token
        r"hooks\.slack\.com/(?:services|triggers|workflows)/[\w/]+",
        r"discord(?:app)?\.com/api/(?:v\d+/)?webhooks/[\w/-]+",
        r"Bearer (?=[\w.~+/=-]{0,80}\d)[\w.~+/=-]{20,}",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[A-Za-z0-9+/=\s]|\\n)*(?:-----END [A-Z ]{0,20}KEY-----)?",
    )
]
URL_TOKEN = re.compile(r"://[\w-]{20,200}@")  # in the place of a user's name
URL_PASSWORD = re.compile(r"(://[^\s/:@\"]{1,100}:)[^\s/@\"$]{1,200}@")


def is_secret_variable(name: str, value: str) -> bool:
    """Whether the name is of a kind that holds secrets, or the value holds a password or a recognised key."""
    if is_secret_by_name(name, value) or PASSWORD_IN_VALUE.search(value):
        return True
    return any(shape.search(value) for shape in SHAPES)


def _secret_values(variables: Mapping[str, str]) -> set[str]:
    return {
        value
        for name, value in variables.items()
        if len(value) >= SHORTEST_SECRET and SECRET_NAME.search(name) and not value.startswith(("/", "~"))
    }


_learned: set[str] = set()


def learn(secret: str) -> str:
    """Gives it back, so that it can be a setting's validator."""
    _learned.update(_forms_of(secret))
    return secret


def _forms_of(secret: str) -> set[str]:
    """A service may echo only the last part of a webhook's address, which is its token."""
    last = re.split("[/ ]", secret)[-1]
    return {form for form in (secret, last if re.search(r"\d", last) else "") if len(form) >= SHORTEST_SECRET}


def learn_dotenv(folder: Path) -> None:
    """Treat the secrets in the folder's .env files as those in the environment."""
    for file in folder.glob(".env*"):
        if file.is_file() and not file.name.endswith(("example", "sample", "template")):
            _learned.update(_secret_values(dict(DOTENV_LINE.findall(file.read_text(errors="replace")))))


def redact(text: str) -> str:
    return _without(_known_secrets(), text)


def redact_json(value: Any) -> Any:
    return map_strings(value, partial(_without, _known_secrets()))


def _known_secrets() -> list[str]:
    return sorted(_secret_values(os.environ) | _learned | _stored_keys(), key=len, reverse=True)


def _stored_keys() -> set[str]:
    """Those of `omc auth login` and of the channels, which an agent could read and print."""
    found: set[str] = set()
    for name in (KEYS_FILE, CHANNELS_FILE):
        with suppress(OSError, ValueError), open(state_path(name), "rb") as file:
            found.update(form for secret in _values(json.load(file)) for form in _forms_of(secret))
    return found


def _values(value: object) -> list[str]:
    if isinstance(value, dict | list):
        return [each for inner in (value.values() if isinstance(value, dict) else value) for each in _values(inner)]
    return [value] if isinstance(value, str) else []


def _without(secrets: list[str], text: str) -> str:
    for value in secrets:
        text = text.replace(value, MASK)
    for shape in SHAPES:
        text = shape.sub(MASK, text)
    return URL_TOKEN.sub(f"://{MASK}@", URL_PASSWORD.sub(rf"\1{MASK}@", text))
