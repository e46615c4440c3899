"""One installer for each host. An installer only translates: what it installs is the same everywhere."""

from importlib import import_module
from pathlib import Path

from omc.base.errors import unknown_name
from omc.hosts.install.contract import Installer
from omc.hosts.install.ledger import recorded_installs

INSTALLERS = {"claude": "omc.hosts.install.claude:ClaudeInstaller"}


def installer(host: str, project: Path | None = None) -> Installer:
    """For the user, or for one project."""
    if host not in INSTALLERS:
        raise unknown_name("host", host, INSTALLERS)
    module, _, name = INSTALLERS[host].partition(":")
    found: Installer = getattr(import_module(module), name)(project)
    return found


def installed() -> list[Installer]:
    places = dict.fromkeys([*((host, None) for host in INSTALLERS), *recorded_installs()])
    return [found for host, project in places if (found := installer(host, project)).is_installed()]
