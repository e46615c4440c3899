import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, get_args

from pydantic.alias_generators import to_snake

from omc.base.config import jsonc, trust
from omc.base.config.schema import Config, Tier
from omc.base.config.validate import unknown_keys, validate
from omc.base.files import read_user_file
from omc.base.paths import user_config_dir
from omc.base.project import Place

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


def project_files(place: Place) -> list[Path]:
    return [folder / FILE_NAME for folder in place.settings_dirs()]


def read_layer(file: Path) -> Settings:
    settings: Settings = jsonc.parse(read_user_file(file), file) if os.path.lexists(file) else {}
    validate(Config, settings, str(file))
    return settings


def project_settings(place: Place) -> Settings:
    return reduce(merge, map(read_layer, project_files(place)))


def load(place: Place, flags: Mapping[str, Any] | None = None) -> Loaded:
    layers = {str(file): read_layer(file) for file in (user_file(), *project_files(place))}
    warnings = [f"{file}: {line}" for file, layer in layers.items() for line in unknown_keys(Config, layer)]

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
