"""Providers' keys: from their variables, else from the system keyring or a file that only the user can read.

A stored key is bound to the address that it was stored for, and is handed out for no other.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omc.config import jsonc
from omc.core.errors import OmcError, UsageError
from omc.core.files import read_user_file, write_atomically
from omc.core.locks import state_lock
from omc.core.paths import state_dir, user_config_dir
from omc.core.redact import KEYS_FILE
from omc.core.state import APP

MAX_KEY_LENGTH = 8000
# Apart from the keys, since every value in their file is masked as a secret.
ADDRESSES_FILE = "key-addresses.json"
OFFICIAL = "its official address"
"""Stands for the address that omc has built in for a provider, whichever of its APIs is called."""


@dataclass(frozen=True)
class Recipient:
    """A provider at the address that a key is about to be sent to."""

    name: str
    variable: str
    """The variable whose key comes before a stored one."""
    address: str = OFFICIAL
    official_url: str | None = OFFICIAL
    """The address that omc has built in for the provider, or None if it has none."""

    def normalized(self, address: str) -> str:
        """Returns the address in one fixed spelling, so that two addresses can be compared."""
        return OFFICIAL if address.rstrip("/") == self.official_url else address.rstrip("/")


def source(recipient: Recipient) -> str | None:
    """Says where the recipient's key is: a variable's name, "file" or "keyring". None means that there is no key.

    This never opens the keyring, which may ask the user for a password.
    """
    if os.environ.get(recipient.variable, "").strip():
        return recipient.variable
    stored = _read(KEYS_FILE)
    if recipient.name not in stored or other_address(recipient):
        return None
    return "file" if stored[recipient.name] else "keyring"


def find(recipient: Recipient) -> str | None:
    """Returns the key to send to this recipient, or None if there is none for its address."""
    name, key = recipient.name, os.environ.get(recipient.variable, "").strip() or None
    if not key and source(recipient):
        key = _read(KEYS_FILE).get(name) or _from_keyring(name)
    return key and checked(key, name)


def other_address(recipient: Recipient) -> str | None:
    """If the provider's stored key is bound to another address than the recipient's, returns that address."""
    if recipient.name not in _read(KEYS_FILE):
        return None
    if not (bound := address_of(recipient.name)):
        # A key that was stored without an address is for the one in the user's own file, or else omc's. A project's
        # file counts only for a provider that neither of those knows.
        usual = OFFICIAL if recipient.official_url else recipient.address
        bound = bind_if_unbound(recipient.name, addresses_in(_users_settings()).get(recipient.name, usual))
    return None if recipient.normalized(bound) == recipient.normalized(recipient.address) else bound


def store(recipient: Recipient, key: str) -> str:
    """Stores a key in the system keyring, or else in the private file. Returns where it went."""
    name = recipient.name
    in_file: str | None = checked(key, name)
    with state_lock("keys"):
        _drop(KEYS_FILE, name)  # first, so that the old key is never there with the new address
        _put(ADDRESSES_FILE, name, recipient.normalized(recipient.address))
        with suppress(Exception):
            import keyring

            keyring.set_password(APP, name, key)
            if keyring.get_password(APP, name) == key:
                in_file = None
        _put(KEYS_FILE, name, in_file)
    return str(state_dir() / KEYS_FILE) if in_file else "the system keyring"


def remove(provider: str) -> bool:
    """Deletes a provider's stored key. Returns whether there was one."""
    with state_lock("keys"):
        stored = _read(KEYS_FILE)
        if provider not in stored:
            return False
        if stored[provider] is None:
            try:
                import keyring

                if keyring.get_password(APP, provider):
                    keyring.delete_password(APP, provider)
            except Exception as error:
                raise OmcError(f"Cannot take the key of {provider} from the system keyring: {error}") from None
        _drop(KEYS_FILE, provider)
        _drop(ADDRESSES_FILE, provider)
    return True


def address_of(name: str) -> str | None:
    """Returns the address that the stored secret of this name is bound to."""
    return _read(ADDRESSES_FILE).get(name)


def bind(name: str, address: str) -> None:
    with state_lock("keys"):
        _put(ADDRESSES_FILE, name, address)


def bind_if_unbound(name: str, address: str) -> str:
    """Binds the secret of this name to the address, unless it is bound already. Returns the address that now holds."""
    if bound := address_of(name):
        return bound
    bind(name, address)
    return address


def follow_edit(before: Mapping[str, Any], after: Mapping[str, Any]) -> None:
    """Updates stored keys before a config file changes.

    A key stays with its old address, and goes with its provider.
    """
    old, new = addresses_in(before), addresses_in(after)
    remaining = {name.lower() for name in after.get("providers", {})}
    changed = [name for name in old | new if old.get(name) != new.get(name)]
    for name in changed:
        if name in _read(KEYS_FILE):
            users = _users_settings()
            bound = bind_if_unbound(name, (old | addresses_in(users)).get(name, OFFICIAL))
            is_kept_by_user = before != users and addresses_in(users).get(name) == bound
            if name not in remaining and bound == old[name] and not is_kept_by_user:
                remove(name)


def addresses_in(settings: Mapping[str, Any]) -> dict[str, str]:
    """Maps each provider in one config file to the address that the file gives it."""
    providers = settings.get("providers")
    given = providers.items() if isinstance(providers, dict) else ()
    urls = {name.lower(): jsonc.value_at(provider, ["baseUrl"]) for name, provider in given}
    return {name: url.strip().rstrip("/") for name, url in urls.items() if isinstance(url, str)}


def _users_settings() -> Any:
    file = user_config_dir() / "config.jsonc"
    return jsonc.parse(read_user_file(file), file) if file.exists() else {}


def _from_keyring(provider: str) -> str | None:
    try:
        import keyring

        return keyring.get_password(APP, provider)
    except Exception as error:  # each backend has errors of its own
        raise OmcError(f"Cannot read the key of {provider} from the system keyring: {error}") from None


def checked(key: str, provider: str) -> str:
    """Returns the key, or raises UsageError if no header could carry it."""
    if not (0 < len(key) <= MAX_KEY_LENGTH and key.isascii() and key.isprintable()) or " " in key:
        raise UsageError(f"The key of {provider} should be one word of up to {MAX_KEY_LENGTH:,} ASCII characters.")
    return key


def _read(file_name: str) -> dict[str, str | None]:
    """Reads the file of keys or of addresses. In the file of keys, None stands for a key that is in the keyring."""
    file = _path(file_name)
    try:
        return dict(json.loads(read_user_file(file) or "{}")) if file.exists() else {}
    except (ValueError, TypeError):
        raise UsageError(f"{file} is damaged. Delete it, and run `omc auth login` again.") from None


def _put(file_name: str, name: str, value: str | None) -> None:
    _write(file_name, _read(file_name) | {name: value})


def _drop(file_name: str, name: str) -> None:
    _write(file_name, {each: value for each, value in _read(file_name).items() if each != name})


def _write(file_name: str, entries: Mapping[str, str | None]) -> None:
    file = _path(file_name)
    file.touch(0o600)
    file.chmod(0o600)
    write_atomically(file, json.dumps(entries))


def _path(file_name: str) -> Path:
    # Not beside the config, which people keep in their dotfiles.
    return state_dir() / file_name
