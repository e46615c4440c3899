"""The services that the settings name."""

from omc.config.schema import Config
from omc.config.services import ServiceSettings, variable_prefix
from omc.core.errors import UsageError
from omc.toolchains.services.model import Service


def configured_services(config: Config) -> tuple[Service, ...]:
    """In the order in which they start: web services last, since they use the others."""
    services = (_service(name, settings) for name, settings in config.services.items())
    return tuple(sorted(services, key=lambda service: bool(service.pages)))


def detects_services(config: Config) -> bool:
    return config.detect_services and not any(service.pages for service in configured_services(config))


def service_folders(config: Config) -> tuple[str, ...]:
    """The folders whose packages have to be set up for the services to run."""
    return tuple(settings.cwd for settings in config.services.values() if settings.cwd)


def refuse_unusable_services(config: Config) -> None:
    """Raises UsageError for what only the merged settings can show, since one file may add to another's service."""
    names: dict[str, str] = {}
    for name, settings in config.services.items():
        if not (settings.command or settings.port):
            raise UsageError(f"services.{name} needs a command, or the port on which it is running already.")
        if settings.command and settings.port:
            raise UsageError(f"services.{name} takes a command, which gets a free $PORT, or a port, and not both.")
        if settings.port and (settings.pages or settings.setup):
            raise UsageError(f"services.{name} needs a command to have pages or setup.")
        if (other := names.setdefault(variable_prefix(name), name)) != name:
            raise UsageError(f"The services {other} and {name} would get the same variables. Rename one.")


def _service(name: str, settings: ServiceSettings) -> Service:
    is_web = settings.command and (settings.ready or name == "web")
    usual_pages = ["/"] if is_web else []
    given = settings.model_dump(by_alias=False, exclude_none=True)
    return Service.model_validate({"name": name, "pages": usual_pages, **given})
