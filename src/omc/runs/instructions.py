"""Reads the project's instructions for agents: AGENTS.md and CLAUDE.md."""

from pathlib import Path

from omc.core import as_typed
from omc.core.text import clip, plain
from omc.git.repository import CommitTree
from omc.project.place import Place

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
INSTRUCTIONS_LIMIT = 40_000


def instructions_in(tree: CommitTree, place: Place, secrets: as_typed.Secrets) -> str:
    """Returns the instructions of each folder from the root to where omc was started. Adds secrets to `secrets`."""
    start = Path(place.start)
    paths = [str(folder / name) for folder in [*reversed(start.parents), start] for name in INSTRUCTION_FILES]
    contents = [tree.read(path).strip() for path in paths]
    # A symbolic link from one of these files to another reads as that file's name.
    texts = dict.fromkeys(text for text in contents if text and text not in INSTRUCTION_FILES)
    return clip(as_typed.hide(plain("\n\n".join(texts)), secrets), INSTRUCTIONS_LIMIT)
