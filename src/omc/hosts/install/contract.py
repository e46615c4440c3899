"""What every installer does."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Protocol

from omc.agents.roster import Roster, load_roster
from omc.config.load import load
from omc.config.schema import Config
from omc.core.paths import user_config_dir
from omc.core.record import Record
from omc.hosts.install.ledger import Ledger
from omc.project.place import Place, locate

LAUNCHER_NAME = "launch.py"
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
        """Can be run again at any time. Gives what the user should be told."""

    def refresh(self) -> None:
        """Writes again what is generated from the settings, and leaves the user's files alone."""

    def uninstall(self) -> None: ...

    def diagnose(self) -> Iterator[Finding]: ...


def launcher_text() -> str:
    packages = [path for path in sys.path if path.endswith("-packages")]
    return LAUNCHER.format(paths=list(dict.fromkeys([str(Path(__file__).parents[3]), *packages])))


def launcher_command(launcher: Path, *arguments: str) -> list[str]:
    """Isolated, so that nothing in the user's project or environment can stand in for a module."""
    return [sys.executable, "-I", "-S", str(launcher), *arguments]


def settings_of(project: Path | None) -> tuple[Config, Roster]:
    """What is installed for the user depends on no project."""
    nowhere = user_config_dir() / "no project"
    place = locate(project) if project else Place(nowhere, nowhere, "", has_git=False)
    config = load(place).config
    return config, load_roster(place, config)
