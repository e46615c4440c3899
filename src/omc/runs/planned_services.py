"""The services that a run would use, for `--dry-run`."""

from omc.config.schema import Config
from omc.core.record import Record
from omc.gate.services.naming import with_pages
from omc.toolchains.model import Tree
from omc.toolchains.services.configured import configured_services, detects_services, refuse_unusable_services
from omc.toolchains.services.detection import detect_all_services


class PlannedService(Record):
    name: str
    command: str
    """Empty if it is running already."""
    port: int | None
    cwd: str
    pages: tuple[str, ...]
    source: str
    is_detected: bool
    """It is started only to load its pages, and only for a change that concerns it."""


def planned_services(config: Config, tree: Tree, start: str) -> tuple[PlannedService, ...]:
    refuse_unusable_services(config)
    detected = detect_all_services(tree, start, config.services) if detects_services(config) else []
    services, _ = with_pages([*configured_services(config), *detected], config.pages)
    return tuple(
        PlannedService(
            **each.model_dump(include={"name", "command", "port", "cwd", "pages"}),
            source=f"guessed from {each.guessed_from}" if each.guessed_from else "`services` in the config",
            is_detected=bool(each.guessed_from),
        )
        for each in services
    )
