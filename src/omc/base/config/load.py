import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, get_args

from pydantic.alias_generators import to_snake

from omc.base.config import jsonc, trust
from omc.base.config.notifications import secrets_in
from omc.base.config.schema import Config, Tier
from omc.base.config.validate import unknown_keys, validate
from omc.base.errors import UsageError
from omc.base.files import read_user_file
from omc.base.paths import state_dir, user_config_dir
from omc.base.project import Place
from omc.base.redact import CHANNELS_FILE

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

Settings = dict[str, Any]


@dataclass(frozen=True)
class Loaded:
    config: Config
    layers: dict[str, Settings]
    """What each source sets, weakest first."""
    warnings: list[str]
    trusted: bool


def user_file() -> Path:
    return user_config_dir() / FILE_NAME


def channels_file() -> Path:
    """The weakest layer: the channels' secrets, kept apart from the file that people have in their dotfiles."""
    return state_dir() / CHANNELS_FILE


def project_files(place: Place) -> list[Path]:
    return [folder / FILE_NAME for folder in place.settings_dirs()]


def read_layer(file: Path) -> Settings:
    settings: Settings = jsonc.parse(read_user_file(file), file) if os.path.lexists(file) else {}
    validate(Config, settings, str(file))
    return settings


def project_settings(place: Place) -> Settings:
    return reduce(merge, map(read_layer, project_files(place)))


def load(place: Place, flags: Mapping[str, Any] | None = None) -> Loaded:
    files = [*filter(Path.exists, [channels_file()]), user_file(), *project_files(place)]
    layers = {str(file): read_layer(file) for file in files}
    warnings = [f"{file}: {line}" for file, layer in layers.items() for line in unknown_keys(Config, layer)]
    if (key := next(secrets_in(layers[str(user_file())]), None)) and user_file().stat().st_mode & 0o077:
        warnings.append(f"{user_file()} holds {key}, and others can read it. Run `chmod 600` on it.")

    trusted = trust.is_trusted(place, project_settings(place))
    for file in [] if trusted else map(str, project_files(place)):
        if held := trust.held_back(layers[file]):
            layers[file] = {key: value for key, value in layers[file].items() if key not in held}
            warnings.append(f"{file}: {', '.join(held)} ignored until you run `omc trust`.")

    layers["environment"] = _from_variables()
    validate(Config, layers["environment"], "environment", _variable_name)
    layers["flags"] = {key: value for key, value in (flags or {}).items() if value is not None}
    validate(Config, layers["flags"], "options", lambda key: "--" + to_snake(key).replace("_", "-"))
    return Loaded(Config.model_validate(reduce(merge, layers.values())), layers, warnings, trusted)


def audience_of(place: Place, config: Config) -> dict[str, Any]:
    """Who is told of what here, with no secret. The sender finds those again with `config_of`."""
    channels, source = list(config.notifications.destinations()), ""
    with suppress(UsageError):
        if channels and "notifications" in project_settings(place):
            source = json.dumps([str(place.project), str(place.workspace)])
    return {"channels": channels, "events": config.notifications.events if channels else [], "source": source}


def config_of(source: str) -> Config:
    project, workspace = map(Path, json.loads(source) if source else [user_config_dir() / "no project"] * 2)
    return load(Place(project, workspace, "", has_git=False)).config


def merge(weaker: Settings, stronger: Settings) -> Settings:
    """Objects merge key by key. Lists and plain values are replaced."""
    merged = dict(weaker)
    for key, value in stronger.items():
        both_objects = isinstance(value, dict) and isinstance(weaker.get(key), dict)
        merged[key] = merge(weaker[key], value) if both_objects else value
    return merged


def _variable_name(key: str) -> str:
    return "OMC_" + to_snake(key.replace("models.", "model_")).upper()


def _from_variables() -> Settings:
    settings: Settings = {key: value for key in KEYS_FROM_VARIABLES if (value := os.environ.get(_variable_name(key)))}
    models = {tier: model for tier in get_args(Tier) if (model := os.environ.get(_variable_name(f"models.{tier}")))}
    return settings | ({"models": models} if models else {})
