"""What a proxy and the Claude Code in front of it both have to know."""

from pathlib import Path

from omc.core.paths import state_dir

NO_LOGIN = "omc-has-no-claude-login"
"""Stands in for a login, without which Claude Code does not start. The proxy sends it nowhere."""


def settings_file(proxy: str) -> Path:
    return state_dir() / "proxies" / f"{proxy}.json"
