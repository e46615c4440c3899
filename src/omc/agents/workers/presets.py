"""Agent programs that the command worker runs, with flags from their manuals. No test runs the real programs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from omc.config.schema import Level

BRIEF = "{brief}"
"""Stands for a sentence that points to a file with the brief, which may be too long for an argument."""
BRIEF_FILE = "{brief_file}"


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
        # Without --verbatim, the model gets only a part of a brief of over 100 KB.
        ["grok", "--no-auto-update", "--always-approve", "--verbatim", "--output-format", "plain"],
        "xai",
        {
            # Where its sandbox cannot start it goes on without, so a reader's tools are limited too.
            "read-only": (
                ["--sandbox", "read-only", "--tools", "read_file,grep,list_dir,web_search", "--deny", "MCPTool(*)"],
                "reading tools and web search",
            ),
            "workspace": (["--sandbox", "workspace"], "edits, and any command: in Grok's sandbox if that can start"),
            "full": (["--sandbox", "off"], "any command, no sandbox"),
        },
        ["--prompt-file", BRIEF_FILE],
    ),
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
