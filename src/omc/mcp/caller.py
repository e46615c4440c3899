"""Who calls a tool, and from which folder. It is every tool's first argument."""

from functools import cached_property
from pathlib import Path
from typing import Any

from omc.hosts.compiled import settings_for


class Caller:
    def __init__(self, cwd: str, conversation: str, agent: str = "") -> None:
        self.cwd, self.conversation = cwd, conversation
        self.agent = agent
        """Empty for the conversation's main thread."""

    @cached_property
    def settings(self) -> dict[str, Any]:
        return settings_for(self.cwd)

    @property
    def workspace(self) -> Path:
        return Path(self.settings["workspace"])
