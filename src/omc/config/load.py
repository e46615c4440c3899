"""Loads the settings from all their sources, and merges them."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, get_args

from pydantic.alias_generators import to_snake

from omc.config import jsonc, keys, trust
from omc.config.notifications import Telegram, secrets_in
from omc.config.schema import Config, Tier, lifts_limit
from omc.config.validate import unknown_keys, validate
from omc.core import debug
from omc.core.errors import UsageError
from omc.core.files import read_user_file
from omc.core.paths import state_dir, user_config_dir
from omc.core.redact import CHANNELS_FILE
from omc.project.place import Place

FILE_NAME = "config.jsonc"
KEYS_FROM_VARIABLES = (
    "worker",
    "reviewer",
    "permissions",
    "routing",
    "maxIterations",
    "maxCost",
    "maxTime",
    "checkTimeout",
    "workerTimeout",
)

TELEGRAM_TOKEN = "notifications/telegram"
"""The name under which the stored token of the Telegram bot is bound to its address."""

Settings = dict[str, Any]


@dataclass(frozen=True)
class Loaded:
    """The merged settings, with where they came from and what was ignored."""

    config: Config
    layers: dict[str, Settings]
    """What each source sets, weakest first."""
    warnings: list[str]
    trusted: bool


def user_file() -> Path:
    return user_config_dir() / FILE_NAME


def channels_file() -> Path:
    """The file with the notification channels' secrets.

    It is the weakest layer, and is kept apart from the config file, which people put in their dotfiles.
    """
    return state_dir() / CHANNELS_FILE


def project_files(place: Place) -> list[Path]:
    return [folder / FILE_NAME for folder in place.settings_dirs()]


def no_project() -> Place:
    """Returns a place outside any project, where only the user's own settings count."""
    nowhere = user_config_dir() / "no project"
    return Place(nowhere, nowhere, "", has_git=False)


def read_layer(file: Path) -> Settings:
    """Reads and validates one config file. A missing file sets nothing."""
    settings: Settings = jsonc.parse(read_user_file(file), file) if os.path.lexists(file) else {}
    validate(Config, settings, str(file))
    return settings


def project_settings(place: Place) -> Settings:
    return reduce(merge, map(read_layer, project_files(place)))


def load(place: Place, flags: Mapping[str, Any] | None = None) -> Loaded:
    """Merges the user's file, the project's files, OMC_* variables and flags.

    Untrusted project settings are left out.
    """
    files = [*filter(Path.exists, [channels_file()]), user_file(), *project_files(place)]
    layers = {str(file): read_layer(file) for file in files}
    warnings = [f"{file}: {line}" for file, layer in layers.items() for line in unknown_keys(Config, layer)]
    if (key := next(secrets_in(layers[str(user_file())]), None)) and user_file().stat().st_mode & 0o077:
        warnings.append(f"{user_file()} holds {key}, and others can read it. Run `chmod 600` on it.")

    trusted = trust.is_trusted(place, project_settings(place))
    if not trusted:
        for file in map(str, project_files(place)):
            if held := _needing_trust(layers[file], layers[str(user_file())]):
                layers[file] = {key: value for key, value in layers[file].items() if key not in held}
                warnings.append(f"{file}: {', '.join(held)} ignored until you run `omc trust`.")

    warnings += _withhold_misdirected_token(layers)
    layers["environment"] = _from_variables()
    validate(Config, layers["environment"], "environment", _variable_name)
    layers["flags"] = {key: value for key, value in (flags or {}).items() if value is not None}
    validate(Config, layers["flags"], "options", lambda key: "--" + to_snake(key).replace("_", "-"))
    _log_sources(layers, trusted)
    return Loaded(Config.model_validate(reduce(merge, layers.values())), layers, warnings, trusted)


def _log_sources(layers: Mapping[str, Settings], trusted: bool) -> None:
    """Logs which keys each source sets. Their values are left out, since any of them may be a secret."""
    if not debug.is_on():
        return
    for source, settings in layers.items():
        if os.path.isabs(source) and not os.path.exists(source):
            debug.log("config", f"{source} does not exist")
        else:
            debug.log("config", f"{source} sets {', '.join(settings) or 'nothing'}")
    debug.log("config", "the project is trusted" if trusted else "the project is not trusted")


def audience_of(place: Place, config: Config) -> dict[str, Any]:
    """Returns the channels and events that notifications use in this place.

    It holds no secret. The sender loads those later, by passing `source` to `config_of`.
    """
    channels, source = list(config.notifications.destinations()), ""
    with suppress(UsageError):
        if channels and "notifications" in project_settings(place):
            source = json.dumps([str(place.project), str(place.workspace)])
    return {"channels": channels, "events": config.notifications.events if channels else [], "source": source}


def config_of(source: str) -> Config:
    """Loads the settings that an audience's `source` refers to."""
    if not source:
        return load(no_project()).config
    project, workspace = map(Path, json.loads(source))
    return load(Place(project, workspace, "", has_git=False)).config


def merge(weaker: Settings, stronger: Settings) -> Settings:
    """Merges two layers. Objects merge key by key; lists and plain values are replaced."""
    merged = dict(weaker)
    for key, value in stronger.items():
        both_objects = isinstance(value, dict) and isinstance(weaker.get(key), dict)
        merged[key] = merge(weaker[key], value) if both_objects else value
    return merged


def telegram_address(settings: Settings) -> str:
    return str(jsonc.value_at(settings, ("notifications", "telegram", "apiUrl")) or Telegram().api_url).rstrip("/")


def bind_telegram_token() -> str | None:
    """Returns the address that the stored Telegram token is bound to, or None if there is no token.

    A token that is not yet bound is bound to the address in the user's own config.
    """
    with suppress(UsageError):  # a file that is not valid may be about to be mended
        if jsonc.value_at(read_layer(channels_file()), ("notifications", "telegram", "botToken")):
            return keys.bind_if_unbound(TELEGRAM_TOKEN, telegram_address(read_layer(user_file())))
    return None


def _needing_trust(project: Settings, user: Settings) -> list[str]:
    """Returns the project's keys that wait for `omc trust`. It may lower the user's cost limit, but not raise it."""
    held = [key for key in trust.held_back(project) if key != "maxCost" or key not in user]
    if not lifts_limit(user.get("maxCost")) and trust.raises_cost_limit(project, float(user["maxCost"])):
        held.append("maxCost")
    return held


def _withhold_misdirected_token(layers: dict[str, Settings]) -> list[str]:
    """Drops the stored Telegram token if the settings would send it to a new address, and returns a warning then."""
    stored = jsonc.value_at(layers.get(str(channels_file())), ("notifications", "telegram")) or {}
    if not stored.get("botToken"):
        return []
    bound, address = bind_telegram_token(), telegram_address(reduce(merge, layers.values()))
    if bound == address:
        return []
    del stored["botToken"]
    cure = "`omc config-stop-callback telegram --token` stores one for it."
    return [f"The stored Telegram token is for {bound}, so it is not sent to {address}. {cure}"]


def _variable_name(key: str) -> str:
    return "OMC_" + to_snake(key.replace("models.", "model_")).upper()


def _from_variables() -> Settings:
    settings: Settings = {key: value for key in KEYS_FROM_VARIABLES if (value := os.environ.get(_variable_name(key)))}
    models = {tier: model for tier in get_args(Tier) if (model := os.environ.get(_variable_name(f"models.{tier}")))}
    return settings | ({"models": models} if models else {})
