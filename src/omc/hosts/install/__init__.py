"""One installer for each host. An installer only translates: what it installs is the same everywhere."""

import shutil
from importlib import import_module
from pathlib import Path

from omc.core.errors import unknown_name
from omc.hosts.install.contract import Installer
from omc.hosts.install.ledger import recorded_installs

INSTALLERS = {
    "claude": "omc.hosts.install.claude:ClaudeInstaller",
    "codex": "omc.hosts.install.codex:CodexInstaller",
    "gemini": "omc.hosts.install.gemini:GeminiInstaller",
    "opencode": "omc.hosts.install.opencode:OpenCodeInstaller",
    "dcode": "omc.hosts.install.dcode:DcodeInstaller",
}


def installer(host: str, project: Path | None = None, home: Path | None = None) -> Installer:
    """For the user, or for one project."""
    if host not in INSTALLERS:
        raise unknown_name("host", host, INSTALLERS)
    module, _, name = INSTALLERS[host].partition(":")
    made: Installer = getattr(import_module(module), name)(project, home)
    return made


def found() -> list[str]:
    """The hosts on this machine. One may be there as an editor's extension alone, and then has only its folder."""
    return [host for host in INSTALLERS if shutil.which(host) or installer(host).ledger.home.is_dir()] or ["claude"]


def installed() -> list[Installer]:
    candidates = [*map(installer, INSTALLERS), *(installer(*place) for place in recorded_installs())]
    return list({each.ledger.home: each for each in candidates if each.is_installed()}.values())


def renew_all() -> None:
    """After a change to the settings."""
    for each in installed():
        each.refresh()
