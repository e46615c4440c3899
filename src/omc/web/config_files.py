"""Edits the settings files for the dashboard. A setting changes only if it is still as the page showed it."""

import hmac
import json
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path

from omc.agents import name_warnings
from omc.config import edit, jsonc
from omc.config.jsonc import value_at
from omc.config.load import merge, project_files, read_layer, user_file
from omc.config.schema import Config
from omc.config.validate import validate
from omc.config.values import KeyPath
from omc.core.errors import OmcError
from omc.core.paths import make_project_folder
from omc.hosts.install import renew_all
from omc.models.providers import Catalog
from omc.project.place import Place

# A version goes to the browser, so a secret must not be guessable from it.
_SALT = secrets.token_bytes(16)


def files(place: Place) -> dict[str, Path]:
    """The settings file of each scope."""
    return {"user": user_file(), "project": project_files(place)[-1]}


def version(settings: object, path: Sequence[str]) -> str:
    """A hash of the value under `path`, by which a later save can tell that it has changed."""
    return hmac.new(_SALT, json.dumps(value_at(settings, path), sort_keys=True).encode(), "sha256").hexdigest()[:16]


UNSET = version(None, ())


def change(place: Place, scope: str, watched: KeyPath, seen: str, values: Mapping[KeyPath, object]) -> list[str]:
    """Writes `values` to the scope's file, keeping its comments. A value of None removes its key.

    Returns the warnings that this causes. Raises unless the setting under `watched` still has the version `seen`.
    """
    file = files(place)[scope]

    def edited(text: str) -> str:
        if version(jsonc.parse(text.removeprefix("\ufeff"), file), watched) != seen:
            why = f"is set in {file} already" if seen == UNSET else f"was changed in {file} meanwhile"
            raise OmcError(f"Nothing was saved: {'.'.join(watched)} {why}.")
        for path, value in values.items():
            text = edit.changed(text, path, value)
        if watched[0] in ("providers", "gateway"):
            settings = jsonc.parse(text.removeprefix("\ufeff"), file)
            # The user's file must be valid by itself, since other projects use it too.
            alone = settings if scope == "user" else merge(read_layer(user_file()), settings)
            Catalog(validate(Config, alone, str(file)))
        return text

    with name_warnings.of_edit(place) as warnings:
        edit.rewrite(file, edited)
    if scope == "project":
        make_project_folder(file.parent.parent)
    renew_all()
    return warnings
