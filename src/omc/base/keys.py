"""Providers' keys: from their variables, else from the system keyring or a file that only the user can read."""

import json
import os
from contextlib import suppress
from pathlib import Path

from omc.base.errors import OmcError, UsageError
from omc.base.files import read_user_file, write_atomically
from omc.base.paths import state_dir
from omc.base.redact import KEYS_FILE
from omc.base.state import APP

LONGEST_KEY = 8000


def source(provider: str, variable: str) -> str | None:
    """Where its key is. This never opens the keyring, which may ask the user for a password."""
    if os.environ.get(variable, "").strip():
        return variable
    stored = _stored()
    return None if provider not in stored else "file" if stored[provider] else "keyring"


def find(provider: str, variable: str) -> str | None:
    stored = _stored()
    key = os.environ.get(variable, "").strip() or stored.get(provider)
    if not key and provider in stored:
        try:
            import keyring

            key = keyring.get_password(APP, provider)
        except Exception as error:  # each backend has errors of its own
            raise OmcError(f"Cannot read the key of {provider} from the system keyring: {error}") from None
    return key and _checked(key, provider)


def store(provider: str, key: str) -> str:
    """Gives the place that it went to."""
    in_file: str | None = _checked(key, provider)
    with suppress(Exception):
        import keyring

        keyring.set_password(APP, provider, key)
        if keyring.get_password(APP, provider) == key:
            in_file = None
    _write(_stored() | {provider: in_file})
    return str(_file()) if in_file else "the system keyring"


def remove(provider: str) -> bool:
    stored = _stored()
    if provider not in stored:
        return False
    if stored.pop(provider) is None:
        try:
            import keyring

            if keyring.get_password(APP, provider):
                keyring.delete_password(APP, provider)
        except Exception as error:
            raise OmcError(f"Cannot take the key of {provider} from the system keyring: {error}") from None
    _write(stored)
    return True


def _checked(key: str, provider: str) -> str:
    if not (0 < len(key) <= LONGEST_KEY and key.isascii() and key.isprintable()) or " " in key:
        raise UsageError(f"The key of {provider} should be one word of up to {LONGEST_KEY:,} ASCII characters.")
    return key


def _file() -> Path:
    # Not beside the config, which people keep in their dotfiles.
    return state_dir() / KEYS_FILE


def _stored() -> dict[str, str | None]:
    """None stands for a key that is in the keyring."""
    try:
        return dict(json.loads(read_user_file(_file()) or "{}")) if _file().exists() else {}
    except (ValueError, TypeError):
        raise UsageError(f"{_file()} is damaged. Delete it, and run `omc auth login` again.") from None


def _write(stored: dict[str, str | None]) -> None:
    _file().touch(0o600)
    _file().chmod(0o600)
    write_atomically(_file(), json.dumps(stored))
