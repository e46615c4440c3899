"""Which dev servers a run has in view, and which of their pages are loaded."""

import posixpath
from collections.abc import Iterable, Sequence

from omc.config.schema import Config
from omc.config.services import PAGE
from omc.toolchains.model import Package, Tree
from omc.toolchains.services.configured import detects_services
from omc.toolchains.services.detection import detect_services
from omc.toolchains.services.model import Service


def dev_servers(
    config: Config, tree: Tree, start: str, changes: Iterable[str], packages: Iterable[Package]
) -> tuple[Service, ...]:
    """The dev servers of the run's folder, of the changed files and of the packages that use those."""
    if not detects_services(config):
        return ()
    folders = (posixpath.join(folder, "") for folder in (start, *(package.cwd for package in packages)))
    return tuple(detect_services(tree, [*folders, *changes], config.services))


def with_pages(services: Sequence[Service], named: Iterable[str]) -> tuple[list[Service], list[str]]:
    """Adds the named pages to their services. Also returns the names that belong to none of them.

    A path without a service belongs to the one named web, or else to the last web service.
    """
    pages = {service.name: list(service.pages) for service in services if service.command}
    web_services = [service.name for service in services if service.pages]
    usual = "web" if "web" in web_services else next(reversed(web_services), "")
    unknown = []
    for name in named:
        parts = PAGE.fullmatch(name)
        if parts and (parts[1] or usual) in pages:
            pages[parts[1] or usual].append(parts[2])
        else:
            unknown.append(name)
    updated = [each.model_copy(update={"pages": tuple(dict.fromkeys(pages.get(each.name, ())))}) for each in services]
    return updated, unknown
