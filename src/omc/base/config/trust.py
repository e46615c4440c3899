"""A project's settings that could run its programs or widen permissions wait for the user's consent."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from omc.base import db
from omc.base.config import skill_servers
from omc.base.paths import state_dir
from omc.base.project import Place

KEYS_NEEDING_TRUST = (
    "workers",
    "permissions",
    "sandbox",
    "providers",
    "gateway",
    "lsp",
    "mcpServers",
    "memory",
    "notifications",
)
HOST_FILES_NEEDING_TRUST = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".mcp.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".gemini/settings.json",
    "opencode.json",
    "opencode.jsonc",
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
    ".opencode/plugin*/*",
)


def held_back(settings: Mapping[str, Any]) -> dict[str, Any]:
    held = {key: settings[key] for key in KEYS_NEEDING_TRUST if key in settings}
    if held.get("permissions") == "read-only":
        del held["permissions"]
    if "memory" in held and "embedding" not in held["memory"]:
        del held["memory"]
    return held


def host_files(place: Place) -> dict[str, str]:
    found = (file for glob in HOST_FILES_NEEDING_TRUST for file in sorted(place.workspace.glob(glob)))
    files = {str(file.relative_to(place.workspace)): file for file in found}
    texts = {name: file.read_text(errors="replace") for name, file in files.items() if file.is_file()}
    return texts | dict(skill_servers.needing_trust(place))


def is_trusted(place: Place, settings: Mapping[str, Any]) -> bool:
    """Consent is to what the user saw, so it lapses when any of that changes."""
    rows = db.execute("SELECT digest FROM trust WHERE project = ?", str(place.project))
    return bool(rows) and rows[0]["digest"] == _digest(place, settings)


def grant(place: Place, settings: Mapping[str, Any]) -> None:
    db.execute("INSERT OR REPLACE INTO trust VALUES (?, ?)", str(place.project), _digest(place, settings))
    stamp_file().touch()


def revoke(place: Place) -> None:
    db.execute("DELETE FROM trust WHERE project = ?", str(place.project))
    stamp_file().touch()


def stamp_file() -> Path:
    """Its time tells what was compiled from the settings that some trust has changed."""
    return state_dir() / "trust.stamp"


def _digest(place: Place, settings: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps([held_back(settings), host_files(place)], sort_keys=True).encode()).hexdigest()
