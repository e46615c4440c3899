"""The project's instructions for agents."""

from pathlib import Path

from omc.core import as_typed
from omc.core.text import clip, plain
from omc.git.repository import CommitTree
from omc.project.place import Place

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
INSTRUCTIONS_LIMIT = 40_000


def instructions_in(tree: CommitTree, place: Place, secrets: as_typed.Secrets) -> str:
    """Those of each folder from the root to where omc was started. Their secrets are moved to `secrets`."""
    start = Path(place.start)
    paths = [str(folder / name) for folder in [*reversed(start.parents), start] for name in INSTRUCTION_FILES]
    texts = dict.fromkeys(text for path in paths if (text := tree.read(path).strip()) and text not in INSTRUCTION_FILES)
    return clip(as_typed.hide(plain("\n\n".join(texts)), secrets), INSTRUCTIONS_LIMIT)
