"""Changes one setting in a config file, and nothing else in it."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from omc.config import jsonc, keys
from omc.config.load import bind_telegram_token
from omc.config.schema import Config
from omc.config.secrets import has_secret, refuse_new_secrets
from omc.config.validate import unknown_keys, validate
from omc.core.errors import UsageError
from omc.core.files import decode_user_text, read_user_file, write_atomically
from omc.core.locks import state_lock


def set_value(file: Path, key: str, value: object) -> None:
    set_at(file, key.split("."), value)


def set_at(file: Path, path: Sequence[str], value: object) -> None:
    rewrite(file, lambda text: _with_value(text, path, value))


def unset_value(file: Path, key: str) -> None:
    if file.exists():
        rewrite(file, lambda text: changed(text, key.split("."), None))


def changed(text: str, path: Sequence[str], value: object) -> str:
    """Returns the file's text with the setting at `path` set to `value`. None removes the setting."""
    return _with_comments_of(text, jsonc.without(text, path)) if value is None else _with_value(text, path, value)


def rewrite(file: Path, change: Callable[[str], str]) -> None:
    """Applies `change` to a config file's text under a lock, and saves it if it is valid and leaks no secret."""
    with state_lock("config"):
        text, before = "", {}
        if file.exists():
            if not isinstance(before := jsonc.parse(read_user_file(file), file), dict):
                raise UsageError(f"{file}: the top level should be an object.")
            text = file.read_bytes().decode()
        text = change(text)
        settings = jsonc.parse(decode_user_text(text.encode(), file), file)
        validate(Config, settings, str(file))
        refuse_new_secrets(file, before, settings)
        bind_telegram_token()
        keys.follow_edit(before, settings)
        if has_secret(settings):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch(0o600)
            file.chmod(0o600)
        write_atomically(file, text)


def _with_value(text: str, path: Sequence[str], value: object) -> str:
    alone = jsonc.parse(jsonc.with_value("", path, value), ".".join(path))
    if unknown := next(unknown_keys(Config, alone), None):
        raise UsageError(unknown.replace(" is ignored", "").replace("unknown", "Unknown", 1))
    return _with_comments_of(text, jsonc.with_value(text, path, value))


def _with_comments_of(old: str, new: str) -> str:
    """Restores the comments that an edit dropped with a list or an object, on the lines above the edit."""
    lost_comments = Counter(jsonc.comments(old)) - Counter(jsonc.comments(new))
    first_change = next((at for at, (was, now) in enumerate(zip(old, new, strict=False)) if was != now), 0)
    line_start = max(new.rfind(end, 0, first_change) for end in "\r\n") + 1
    head, rest = new[:line_start], new[line_start:]
    newline = "\r\n" if "\r\n" in old else "\n"
    indent = rest[: len(rest) - len(rest.lstrip(" \t"))]
    return head + "".join(f"{indent}{comment}{newline}" for comment in lost_comments.elements()) + rest
