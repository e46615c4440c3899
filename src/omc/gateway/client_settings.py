"""Names that a proxy shares with the code that points Claude Code at it."""

from pathlib import Path

from omc.core.paths import state_dir

NO_LOGIN = "omc-has-no-claude-login"
"""A placeholder token, since Claude Code does not start without a login. The proxy never forwards it."""
LIMIT_REACHED = "omc: The cost limit was reached."
LIMIT_NOT_KEPT = "omc: The cost limit cannot be kept"
"""These two begin the errors with which a proxy ends a run's turn."""


def settings_file(proxy: str) -> Path:
    """The Claude Code settings file that holds this proxy's URL."""
    return state_dir() / "proxies" / f"{proxy}.json"
