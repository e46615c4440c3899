"""Takes secrets out of text before it is logged, stored or sent."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from omc.core.dotenv_files import all_dotenv_files, known_dotenv_files, read_dotenv
from omc.core.key_patterns import common_keys
from omc.core.secret_variables import NAMED_PASSWORD, PASSWORD_IN_VALUE, is_secret_by_name
from omc.core.state import state_folder
from omc.core.text import map_strings

MASK = "[redacted]"
PLACEHOLDER = re.compile(r"\[redacted:[0-9a-f]{8}\]")
"""A mask that stands for one secret of the user's own words. See as_typed.py."""
KEYS_FILE = "keys.json"
CHANNELS_FILE = "channels.json"

LONG_SECRET = 12
"""From this length on, a secret is masked wherever it stands, also inside a word."""
SHORTEST_WORD = 6
"""A secret that is shorter than this is masked only where it follows its variable's name."""
SHORTEST_PLAIN_WORD = 8
"""The same for a secret that is all letters or all digits."""
DEFAULT_PASSWORD = re.compile(
    r"password|postgres(?:ql)?|changeme|changeit|database|localhost|development|production|undefined|disabled|required"
    r"|minioadmin|rabbitmq|keycloak|username|external|internal|placeholder|12345678\d*",
    re.I,
)
URL_TOKEN = re.compile(r"://([\w-]{20,200})@")  # in the place of a user's name
URL_USER = re.compile(r"://((?=[\w-]*\d)[\w-]{12,200})@")  # in a variable, as in SENTRY_DSN
URL_PASSWORD = re.compile(
    r"""://(?:\[redacted[:\w]{0,9}\]|[^\s/:@"\[]{0,100}):"""
    r"(?![$<{]|%[s(]|\*\*\*|\d+[?#,])"  # neither a template's blank nor a port
    r"""([^\s/"]{1,200})@"""
)

_learned: set[str] = set()
_dotenv_variables: set[tuple[str, str]] = set()


def is_secret_variable(name: str, value: str) -> bool:
    """Whether the name is of a kind that holds secrets, or the value holds a password or a common kind of key."""
    return is_secret_by_name(name, value) or bool(PASSWORD_IN_VALUE.search(value)) or any(common_keys(value))


def learn(secret: str) -> str:
    """Masks this secret from now on. Returns it, so that this can be a setting's validator."""
    _learned.update(_with_its_last_part(secret))
    return secret


def learn_dotenv(folder: Path, everywhere: bool = False) -> None:
    """Masks the secrets of the project's .env files from now on. Without `everywhere`, the search is a quick one."""
    for file in all_dotenv_files(folder) if everywhere else known_dotenv_files(folder):
        _dotenv_variables.update(read_dotenv(file))


def redact(text: str) -> str:
    """Replaces every secret in the text with [redacted]."""
    return Masker().redact(text)


def redact_json(value: Any) -> Any:
    """Redacts every string in a JSON value."""
    return map_strings(value, Masker().redact)


def _plain_mask(_secret: str) -> str:
    return MASK


class Masker:
    """Masks the secrets that are known when it is made, and those that it recognises by their form."""

    def __init__(self, mask_for: Callable[[str], str] = _plain_mask, uses_rule_set: bool | None = None) -> None:
        self._mask_for = mask_for
        # Hooks and the status line, which alone start with `python -S`, have no time to load the rule set.
        self._uses_rule_set = not sys.flags.no_site if uses_rule_set is None else uses_rule_set
        known = {(secret, "") for secret in _learned | _stored_keys()}
        for name, value in {*os.environ.items(), *_dotenv_variables}:
            known.update(_secrets_in_variable(name, value))
        self._known = sorted(known, key=lambda pair: (-len(pair[0]), pair))

    def redact(self, text: str) -> str:
        """Masks the secrets, and turns placeholders into plain masks too."""
        return PLACEHOLDER.sub(MASK, self.mask(text))

    def mask(self, text: str) -> str:
        """Masks the secrets, and leaves placeholders as they are."""
        for secret, context in self._known:
            if secret in text:
                text = _replace(text, secret, context, self._mask_for(secret))
        text = _without_common_forms(text, self._mask_for)
        return self._without_rarer_forms(text) if self._uses_rule_set else text

    def known_secrets_in(self, text: str) -> list[str]:
        """The long secrets of the user's own variables, .env files and stored keys that the text holds."""
        return [secret for secret, context in self._known if not context and secret in text]

    def _without_rarer_forms(self, text: str) -> str:
        from omc.core.key_rules import keys_by_rule_set

        for secret in sorted({key.text for key in keys_by_rule_set(text)}, key=len, reverse=True):
            if len(secret) >= LONG_SECRET and "[redacted" not in secret:
                text = text.replace(secret, self._mask_for(secret))
        return text


def _replace(text: str, secret: str, context: str, mask: str) -> str:
    """Masks a secret. If `context` is given, only where that pattern precedes it and it ends a word."""
    if not context:
        return text.replace(secret, mask)
    return re.sub(rf"({context}){re.escape(secret)}(?!\w)", lambda found: found[1] + mask, text)


def _without_common_forms(text: str, mask_for: Callable[[str], str]) -> str:
    def mask_login(found: re.Match[str]) -> str:
        if found[1] == MASK or PLACEHOLDER.fullmatch(found[1]):
            return found[0]
        return f"{text[found.start() : found.start(1)]}{mask_for(found[1])}@"

    for key in sorted({key.text for key in common_keys(text)}, key=len, reverse=True):
        text = text.replace(key, mask_for(key))
    text = URL_PASSWORD.sub(mask_login, text)
    return URL_TOKEN.sub(mask_login, text)


@lru_cache(maxsize=4096)
def _secrets_in_variable(name: str, value: str) -> tuple[tuple[str, str], ...]:
    """Each form in which the variable's secret may be printed, with the context that `_replace` needs."""
    secrets = [value] if is_secret_by_name(name, value) else _passwords_in(value)
    return tuple(form for secret in secrets for form in _forms_to_mask(name, secret.strip()))


def _passwords_in(value: str) -> list[str]:
    """Those in URLs, connection strings and options."""
    return [*URL_PASSWORD.findall(value), *URL_USER.findall(value), *NAMED_PASSWORD.findall(value)]


def _forms_to_mask(name: str, secret: str) -> Iterator[tuple[str, str]]:
    """Yields each way in which the secret may be printed, with the context that must precede it.

    A short secret needs a context: it could be an ordinary word or number, and masking those would garble the output of
    tests.
    """
    from urllib.parse import quote

    if not secret or secret.startswith("${"):
        return
    is_plain = secret.isalpha() or secret.isdigit()
    if DEFAULT_PASSWORD.fullmatch(secret) or len(secret) < (SHORTEST_PLAIN_WORD if is_plain else SHORTEST_WORD):
        yield secret, rf"{re.escape(name)}[\"']? ?[=:] ?[\"']?"
    elif len(secret) < LONG_SECRET:
        yield secret, r"(?<!\w)"
    else:
        lines = [line for line in map(str.strip, secret.splitlines()) if len(line) >= LONG_SECRET]
        escaped = [json.dumps(secret)[1:-1], quote(secret, safe="", errors="replace")]
        yield from ((form, "") for form in (secret, *escaped, *lines) if not form.startswith("-----") or form == secret)


def _with_its_last_part(secret: str) -> set[str]:
    """Returns the secret and its last part, if long enough. A service may echo only the token of a webhook's URL."""
    last = re.split("[/ ]", secret)[-1]
    return {form for form in (secret, last if re.search(r"\d", last) else "") if len(form) >= LONG_SECRET}


def _stored_keys() -> set[str]:
    """Returns the keys stored by `omc auth login` and for notifications, which an agent could read and print."""
    found: set[str] = set()
    folder = state_folder()
    for name in (KEYS_FILE, CHANNELS_FILE):
        with suppress(OSError, ValueError), open(os.path.join(folder, name), "rb") as file:
            found.update(form for secret in _strings_in(json.load(file)) for form in _with_its_last_part(secret))
    return found


def _strings_in(value: object) -> list[str]:
    """Returns every string value in a JSON value, at any depth."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for inner in value for text in _strings_in(inner)]
    return [value] if isinstance(value, str) else []
