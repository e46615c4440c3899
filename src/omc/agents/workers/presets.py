"""Agent programs that speak no ACP, which the command worker runs with flags from their manuals. No test runs them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from omc.config.schema import Level

BRIEF = "{brief}"
"""Stands for a sentence that points to a file with the brief, which may be too long for an argument."""


@dataclass(frozen=True)
class Preset:
    """How to call one agent program."""

    command: Sequence[str]
    provider: str
    levels: Mapping[Level, tuple[Sequence[str], str]]
    """For each level, its flags and what the manual says that they allow."""
    last: Sequence[str]
    """The last arguments, which pass the brief."""


PRESETS = {
    "antigravity": Preset(
        ["agy", "--print-timeout", "24h"],
        "google",
        {
            "read-only": ([], "tools that need approval are denied, and its changes are dropped"),
            "workspace": (["--mode", "accept-edits"], "edits, and the commands that your Antigravity settings allow"),
            "full": (["--dangerously-skip-permissions"], "any command, no sandbox"),
        },
        ["-p", BRIEF],
    ),
}
