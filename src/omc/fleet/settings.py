"""The options that say how to reach a fleet, and their validation."""

from collections.abc import Mapping
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, TypedDict

from pydantic import Field

from omc.config.section import Duration, Text
from omc.config.validate import validate
from omc.core.errors import UsageError
from omc.core.record import Record
from omc.engine.spec import RemoteTasks

File = str | PathLike[str] | None


class FleetOptions(TypedDict, total=False):
    """The fleet's keywords of `omc.run`, and options of `omc team`."""

    fleet: str | None
    remote: str | None
    heartbeat_timeout: float | str | None
    namespace: str | None
    tls: bool | None
    tls_ca: File
    tls_cert: File
    tls_key: File
    tls_server_name: str | None
    api_key_file: File


class Settings(Record):
    """How to reach a fleet. A Temporal setting that is None comes from Temporal's own variables and config file."""

    address: Text | None = None
    namespace: Text | None = None
    tls: bool | None = None
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tls_server_name: Text | None = None
    api_key_file: Path | None = None
    remote: Text = "origin"
    heartbeat_timeout: Annotated[Duration, Field(ge=3)] = 60


def settings_from(options: Mapping[str, Any]) -> Settings:
    given = {name: options[name] for name in Settings.model_fields if options.get(name) is not None}
    settings = validate(Settings, given, "options", lambda name: f"--{name.replace('_', '-')}")
    if "://" in (settings.address or ""):
        raise UsageError("Give Temporal's address as HOST:PORT, without http:// or https://. --tls turns TLS on.")
    # A resume may be typed in another folder.
    files = {name: value.expanduser().absolute() for name, value in settings if isinstance(value, Path)}
    return settings.model_copy(update=files)


def split_fleet_options(options: Mapping[str, Any]) -> tuple[RemoteTasks | None, dict[str, Any]]:
    """Takes the `FleetOptions` out of a run's keywords. Returns where they have its tasks done, and the other ones."""
    others = {name: value for name, value in options.items() if name not in FleetOptions.__annotations__}
    return _remote_tasks(options), others


def _remote_tasks(options: Mapping[str, Any]) -> RemoteTasks | None:
    if options.get("fleet") is None:
        if unused := [name for name in FleetOptions.__annotations__ if options.get(name) is not None]:
            raise UsageError(f"--{unused[0].replace('_', '-')} is only for a team with --fleet ADDRESS.")
        return None
    if not options["fleet"].strip():
        raise UsageError("--fleet is empty. Give Temporal's address, such as localhost:7233.")
    settings = settings_from({**options, "address": options["fleet"]})
    import_module("omc.fleet.backend")  # raises with the install command if the extra is missing
    return RemoteTasks(backend="fleet", settings=settings.model_dump(mode="json", exclude_defaults=True))
