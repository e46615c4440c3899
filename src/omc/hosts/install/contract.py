"""The `Installer` protocol, and the launcher script through which each host starts omc."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Protocol

from omc.agents.roster import Roster, load_roster
from omc.config.load import load, no_project
from omc.config.schema import Config
from omc.core.record import Record
from omc.hosts.install.ledger import Ledger
from omc.project.place import locate

LAUNCHER_NAME = "launch.py"
# Installed launchers outlive an upgrade, so the two functions that this one imports must stay where they are.
LAUNCHER = '''\
"""Written by `omc setup`. It spares hooks the time that Python takes to find its packages."""
import sys

sys.path += {paths!r}
if sys.argv[1] == "mcp":
    from omc.mcp.server import serve

    serve()
else:
    from omc.hosts.entry import main

    main(*sys.argv[1:])
'''


class Finding(Record):
    """One line of `omc doctor`."""

    check: str
    status: Literal["ok", "warning", "error"]
    message: str
    setup_mends_it: bool = False


class Installer(Protocol):
    host: str
    project: Path | None
    ledger: Ledger

    def is_installed(self) -> bool: ...

    def install(self) -> list[str]:
        """Installs omc, or brings an install up to date. Returns what the user should be told."""

    def refresh(self) -> None:
        """Writes again what is generated from the settings, and leaves the user's files alone."""

    def uninstall(self) -> None: ...

    def diagnose(self) -> Iterator[Finding]: ...


def launcher_text() -> str:
    packages = [path for path in sys.path if path.endswith("-packages")]
    return LAUNCHER.format(paths=list(dict.fromkeys([str(Path(__file__).parents[3]), *packages])))


def launcher_command(launcher: Path, *arguments: str) -> list[str]:
    """The command that runs a launcher. It is isolated, so that no project or variable can replace a module."""
    return [sys.executable, "-I", "-S", str(launcher), *arguments]


def settings_of(project: Path | None) -> tuple[Config, Roster]:
    """The config and roles for an install. One for the user (no `project`) ignores every project's settings."""
    place = locate(project) if project else no_project()
    config = load(place).config
    return config, load_roster(place, config)
