"""One installer for each host. Each writes the same roles, skills, hooks and tools in its host's own format."""

import shutil
from importlib import import_module
from pathlib import Path

from omc.core.errors import unknown_name
from omc.core.state import state_path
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
    """The installer for a host: for the user, or with `project`, for that project alone."""
    if host not in INSTALLERS:
        raise unknown_name("host", host, INSTALLERS)
    module, _, name = INSTALLERS[host].partition(":")
    made: Installer = getattr(import_module(module), name)(project, home)
    return made


def found() -> list[str]:
    """The hosts on this machine, by their program or their folder, since an editor's extension has only a folder."""
    return [host for host in INSTALLERS if shutil.which(host) or installer(host).ledger.home.is_dir()] or ["claude"]


def installed() -> list[Installer]:
    """An installer for each place where omc is installed, for the user or in any project."""
    candidates = [*map(installer, INSTALLERS), *(installer(*place) for place in recorded_installs())]
    return without_duplicates([each for each in candidates if each.is_installed()])


def without_duplicates(installers: list[Installer]) -> list[Installer]:
    """One installer for each host folder."""
    return list({each.ledger.home: each for each in installers}.values())


def renew_all() -> None:
    """Regenerates the files of every install. Call it after a change to the settings."""
    from filelock import FileLock

    # Every open conversation notices the change at once, and one would delete the files that another is writing.
    with FileLock(state_path("installs.lock")):
        for each in installed():
            each.refresh()
