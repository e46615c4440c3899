"""Changes one setting in a config file, and nothing else in it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock

from omc.base.config import jsonc
from omc.base.config.notifications import secrets_in
from omc.base.config.schema import Config
from omc.base.config.validate import unknown_keys, validate
from omc.base.errors import UsageError
from omc.base.files import decode_user_text, read_user_file, write_atomically
from omc.base.paths import state_dir


def set_value(file: Path, key: str, value: object) -> None:
    set_at(file, key.split("."), value)


def set_at(file: Path, path: Sequence[str], value: object) -> None:
    alone = jsonc.parse(jsonc.with_value("", path, value), ".".join(path))
    if unknown := next(unknown_keys(Config, alone), None):
        refusal = unknown.replace(" is ignored", "").replace("unknown", "Unknown", 1)
        raise UsageError(f"{refusal} `omc config` lists the keys.")
    _rewrite(file, lambda text: jsonc.with_value(text, path, value))


def unset_value(file: Path, key: str) -> None:
    if file.exists():
        _rewrite(file, lambda text: jsonc.without(text, key.split(".")))


def _rewrite(file: Path, change: Callable[[str], str]) -> None:
    with FileLock(state_dir() / "config.lock"):
        text = ""
        if file.exists():
            if not isinstance(jsonc.parse(read_user_file(file), file), dict):
                raise UsageError(f"{file}: the top level should be an object.")
            text = file.read_bytes().decode()
        text = change(text)
        settings = jsonc.parse(decode_user_text(text.encode(), file), file)
        validate(Config, settings, str(file))
        if any(secrets_in(settings)):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch(0o600)
            file.chmod(0o600)
        write_atomically(file, text)
