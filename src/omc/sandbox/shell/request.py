"""What an author's shell is told."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from omc.sandbox.request import Request


@dataclass(frozen=True)
class ShellRequest:
    sandbox: Request
    """What its commands may read and write."""
    folder: Path
    """An existing folder for this turn's files, which no sandbox may write."""
    package_managers: Sequence[str] = ()
    """How package managers are called, as in `npm` or `python -m pip`. Their installs get the registry logins."""
    functions: str = ""
    """Definitions of bash functions for the commands that the agent types."""
