"""Keeps secrets out of the config files that git shares."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl

from pydantic.alias_generators import to_snake

from omc.config.load import channels_file, user_file
from omc.config.notifications import is_secret
from omc.core.errors import UsageError
from omc.core.redact import is_secret_variable, redact
from omc.git.repository import Git

KeyPath = tuple[str, ...]

FREE_FORM = {"env", "headers", "initialization", "exports"}
"""Settings whose keys are chosen by the user, and say what kind of value they hold."""
REFERENCE = re.compile(r"\$(?:\{\w+(?::-([^}]*))?\}|[A-Z_]\w*)")
ONLY_A_SCHEME = re.compile(r"(?i)\s*(bearer|basic|token)?\s*")
NAMED_VALUE = re.compile(r"""(?:(?<![\w-])--([\w-]+)[ =]|(?<![\w-])([\w-]+)=)["']?([^\s"'&-][^\s"'&]*)""")
HEADER = re.compile(r"""(?:^|["']|--header[ =])([\w-]+): *(?!//)([^"']+)""")
VARIABLE_NAME = re.compile(r"[A-Z_][A-Z0-9_]*|[A-Za-z]*(_[A-Za-z]+)*_?\d{0,2}")
MAX_WORD_LENGTH_IN_A_NAME = 19


def refuse_new_secrets(file: Path, before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
    """Refuses a change that puts a key where a variable's name belongs, or a secret into a file that git shares."""
    known = set(_texts(before))
    added = [(path, text) for path, text in _texts(after) if (path, text) not in known]
    for path, text in added:
        if path[-1] == "apiKeyEnv" and not _is_variable_name(text):
            raise UsageError(
                f"{'.'.join(path)} takes the name of a variable, such as MY_API_KEY, and this looks like a key. "
                "Nothing was saved. Store a provider's key with `omc auth login`."
            )
    secret = next((path for path, text in added if _holds_secret(path, text)), None)
    if not secret or file == channels_file():
        return
    refusal = f"{'.'.join(secret)} holds a secret, and git shares {file}. Nothing was saved."
    other_way = "use `omc config-stop-callback`" if is_secret(secret) else "refer to a variable, as in ${NAME}"
    if file != user_file():
        raise UsageError(f"{refusal} Save it in your own file, {user_file()}, with --user, or {other_way}.")
    if _is_tracked(file):
        raise UsageError(f"{refusal} Take that file out of git, or {other_way}.")


def has_secret(settings: Mapping[str, Any]) -> bool:
    return any(_holds_secret(path, text) for path, text in _texts(settings))


def _texts(value: object, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Yields each value in the settings as text, with its path. An argument is joined to the option before it."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _texts(inner, (*path, key))
    elif isinstance(value, list):
        for previous, item in zip([None, *value], value, strict=False):
            follows_option = isinstance(previous, str) and re.fullmatch(r"--[\w-]+", previous)
            yield from _texts(f"{previous} {item}" if follows_option else item, path)
    elif isinstance(value, str | int) and not isinstance(value, bool):
        yield path, str(value)


def _holds_secret(path: KeyPath, text: str) -> bool:
    """Whether a setting's text holds a literal secret. A reference such as ${NAME} is none."""
    if is_secret(path):
        return bool(text)
    literal = REFERENCE.sub(lambda reference: reference[1] or "", text)
    if redact(literal) != literal:
        return True
    named = [(path[-1], literal)] if FREE_FORM & set(path[:-1]) else []
    if path[0] in ("mcpServers", "lsp", "workers", "providers", "checks", "setup", "services"):
        # A reference is marked, so that the word after it is not taken for its option's value.
        marked = REFERENCE.sub(lambda reference: reference[1] or "\0", text)
        pairs = [(option or name, value) for option, name, value in NAMED_VALUE.findall(marked)]
        pairs += [*HEADER.findall(marked), *parse_qsl(marked.partition("?")[2])]
        named += [(name, value) for name, value in pairs if "\0" not in value and not value.startswith("$")]
    return any(_is_secret_pair(name, value) for name, value in named)


def _is_secret_pair(name: str, value: str) -> bool:
    """Whether a named value is a secret. The name is a variable's, a header's, an option's or a URL parameter's."""
    if ONLY_A_SCHEME.fullmatch(value):
        return False
    as_variable = (name if name.isupper() else to_snake(name)).replace("-", "_").upper()
    return as_variable.endswith(("AUTHORIZATION", "COOKIE")) or is_secret_variable(as_variable, value)


def _is_variable_name(text: str) -> bool:
    has_short_words = all(len(word) <= MAX_WORD_LENGTH_IN_A_NAME for word in text.split("_"))
    return text in os.environ or (bool(VARIABLE_NAME.fullmatch(text)) and has_short_words and redact(text) == text)


def _is_tracked(file: Path) -> bool:
    """Whether git tracks the file. People keep their own config in a repository of dotfiles, often behind a link."""
    target = file.resolve()
    return target.exists() and bool(Git(target.parent).maybe("ls-files", "--", target.name))
