"""The record that describes a service."""

from omc.config.services import READY_SECONDS
from omc.core.record import Record


class Service(Record):
    """A server or database. A field without a description is the setting of that name."""

    name: str
    command: str = ""
    port: int | None = None
    cwd: str = ""
    ready: str = ""
    ready_timeout: float = READY_SECONDS
    setup: str = ""
    exports: dict[str, str] = {}
    pages: tuple[str, ...] = ()
    """Empty unless it is a web service."""
    guessed_from: str = ""
    """The file that shows it, if it was detected."""
    may_ignore_port: bool = False
    """Its port may be written in the project's code, so omc takes the one on which it listens."""
    serves_only_files: bool = False
    """It runs none of the project's code, so only a change to what a browser loads can concern it."""


def detected(command: str, cwd: str, guessed_from: str, **fields: bool) -> Service:
    """A dev server that a detector has found. It is given its name afterwards."""
    return Service.model_validate(
        {"name": "", "command": command, "cwd": cwd, "guessed_from": guessed_from, "pages": ["/"], **fields}
    )
