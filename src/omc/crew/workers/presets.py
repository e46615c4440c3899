"""Agent programs that the command worker runs, with flags from their manuals. None was tried with the real program."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from omc.base.config.schema import Level

BRIEF = "{brief}"
"""Stands for a sentence that points to a file with the brief, which may be too long for an argument."""
BRIEF_FILE = "{brief_file}"


@dataclass(frozen=True)
class Preset:
    command: Sequence[str]
    provider: str
    levels: Mapping[Level, tuple[Sequence[str], str]]
    """The flags of each level, and what the manual says that they come to."""
    last: Sequence[str]


PRESETS = {
    "cursor": Preset(
        ["cursor-agent", "-p", "--trust", "--output-format", "text"],
        "cursor",
        {
            "read-only": (["--mode", "ask"], "Cursor's ask mode"),
            "workspace": (["--sandbox", "enabled"], "edits, and a shell in Cursor's sandbox"),
            "full": (["--force", "--sandbox", "disabled"], "any command, no sandbox"),
        },
        [BRIEF],
    ),
    "grok": Preset(
        ["grok", "--no-auto-update", "--always-approve", "--output-format", "plain"],
        "xai",
        {
            "read-only": (["--sandbox", "read-only"], "Grok's read-only sandbox"),
            "workspace": (["--sandbox", "workspace"], "edits, and a shell in Grok's sandbox"),
            "full": (["--sandbox", "off"], "any command, no sandbox"),
        },
        ["--prompt-file", BRIEF_FILE],
    ),
    "antigravity": Preset(
        ["agy", "--print-timeout", "24h"],
        "google",
        {
            "read-only": ([], "tools that need approval are denied, and its changes are dropped"),
            "workspace": ([], "only what your Antigravity settings allow without asking"),
            "full": (["--dangerously-skip-permissions"], "any command, no sandbox"),
        },
        ["-p", BRIEF],
    ),
}
