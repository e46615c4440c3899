"""Reads the MCP servers that skills declare in their `mcp:` front matter. `omc trust` covers a project's."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from omc.core.errors import UsageError
from omc.core.files import read_user_file
from omc.core.paths import MARKDOWN, claude_home, user_config_dir
from omc.project.place import Place

HOMES = (".agents", ".opencode", ".claude", ".omc")


def user_skills() -> list[Path]:
    claude = claude_home()
    return _skills([Path.home() / ".agents", user_config_dir().with_name("opencode"), claude, Path.home() / ".omc"])


def project_skills(place: Place) -> list[Path]:
    return _skills(folder.with_name(home) for folder in place.settings_dirs() for home in HOMES)


def declared(file: Path) -> object:
    """Returns the `mcp:` field of a skill file, not yet validated, or None."""
    if "mcp" not in (text := read_user_file(file)):
        return None
    from omc.core import front_matter

    fields, _ = front_matter.split(text, file)
    return fields.get("mcp") if isinstance(fields, dict) else None


def needing_trust(place: Place) -> Iterator[tuple[str, str]]:
    """Yields each project skill that declares servers, with those servers as JSON.

    A skill is named by its path from the checkout's root, so that it is the same in every worktree.
    """
    found = set()
    for file in project_skills(place):
        try:
            servers = declared(file)
            text = json.dumps(servers, default=str, skipkeys=True)
        except (UsageError, ValueError):
            continue
        root = place.workspace if file.is_relative_to(place.workspace) else place.project
        if servers:
            found.add((str(file.relative_to(root)), text))
    for name in sorted({name for name, _ in found}):
        yield name, " ".join(sorted(text for other, text in found if other == name))


def _skills(homes: Iterable[Path]) -> list[Path]:
    patterns = (f"skills/{MARKDOWN}", "skills/*/SKILL.md")
    return [file for home in homes for pattern in patterns for file in sorted(home.glob(pattern)) if file.is_file()]
