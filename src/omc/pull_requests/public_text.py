"""Makes text fit to be published under the user's name."""

import re
import tempfile
from collections.abc import Container
from pathlib import Path

from omc.core.paths import state_dir
from omc.core.redact import redact
from omc.core.text import plain
from omc.execution.checkout import worktrees_dir

CODE_OR_MENTION = re.compile(r"^(`{3,}|~{3,}).*?^\1|`[^`\n]+`|(?<![\w`/])(?P<mention>@\w[\w/-]*)", re.M | re.S)
SLASH_COMMAND = re.compile(r"^[ \t]*/[\w-]+(?:[ \t].*)?$", re.M | re.I)
PATH_START = r"(?<![\w.-])"
PATH_END = r"(?![\w-])"


def without_private_details(text: str, workspace: Path) -> str:
    """Masks secrets, makes paths in a checkout relative, and takes this machine's folders out of other paths."""
    text = redact(plain(text))
    checkout = rf"{PATH_START}(?:{re.escape(str(worktrees_dir()))}/[\w.-]+|{re.escape(str(workspace))})"
    text = re.sub(rf"{checkout}/(?=[\w.])", "", text)
    text = re.sub(checkout + PATH_END, ".", text)
    private_folders = {state_dir(): "…", Path.home(): "~"}
    if (temporary := Path(tempfile.gettempdir())) != Path("/tmp"):
        private_folders[temporary] = "$TMPDIR"
    for folder, name in private_folders.items():
        if folder.name:
            text = re.sub(PATH_START + re.escape(str(folder)) + PATH_END, name, text)
    return text


def without_side_effects(markdown: str, allowed_lines: Container[str] = ()) -> str:
    """Keeps a model's words from notifying people, from commanding the forge or a bot, and from posing as omc's marks.

    GitLab carries out a line such as `/merge` in a description or a comment, and so do many bots on GitHub.
    """

    def inert_command(line: re.Match[str]) -> str:
        return line[0] if line[0].strip() in allowed_lines else f"`{line[0].strip().replace('`', '')}`"

    def inert_mention(found: re.Match[str]) -> str:
        return f"`{found[0]}`" if found["mention"] else found[0]

    text = SLASH_COMMAND.sub(inert_command, markdown).replace("<!-- omc:", "<!-- ")
    return CODE_OR_MENTION.sub(inert_mention, text)
