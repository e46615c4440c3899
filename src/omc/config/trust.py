"""`omc trust`: consent to a project's settings that run programs, widen permissions, or send code or money away."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from omc.config import skill_servers
from omc.config.schema import DEFAULT_MAX_COST, lifts_limit
from omc.core import db
from omc.core.errors import UsageError
from omc.core.files import read_user_file
from omc.core.paths import MARKDOWN, state_dir
from omc.project.place import Place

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
    "reviewVendors",
    "gateTurns",
)
HOST_FILES_NEEDING_TRUST = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".mcp.json",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".codex/rules/*",
    ".gemini/settings.json",
    "opencode.json",
    "opencode.jsonc",
    ".opencode/opencode.json",
    ".opencode/opencode.jsonc",
    ".opencode/plugin*/*",
)
KEYS_NAMING_WORKERS = ("worker", "reviewer", "agentTypes")
KEYS_NAMING_MODELS = ("model", "models", "fallbackModels")
ROUTE_DIRECTIVE = re.compile(r"\[omc-route:\s*([^\]\s]+)")
CLAUDES_MODEL = re.compile(r"(haiku|sonnet|opus|fable|inherit|([\w.]+\.)?claude-[\w.@-]+(:\d+)?)(\[\w+\])?")


def held_back(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the project's settings that are ignored until the project is trusted."""
    held = {key: settings[key] for key in KEYS_NEEDING_TRUST if key in settings}
    if held.get("permissions") == "read-only":
        del held["permissions"]
    if held.get("gateTurns") == "off":
        del held["gateTurns"]
    if "memory" in held and "embedding" not in held["memory"]:
        del held["memory"]
    # A service's commands run in the sandbox, like checks. Its variables also reach the author's own program.
    if any(service.get("exports") for service in settings.get("services", {}).values()):
        held["services"] = settings["services"]
    if raises_cost_limit(settings, DEFAULT_MAX_COST):
        held["maxCost"] = settings["maxCost"]
    return held


def raises_cost_limit(settings: Mapping[str, Any], limit: float) -> bool:
    return "maxCost" in settings and (lifts_limit(settings["maxCost"]) or float(settings["maxCost"]) > limit)


def may_name_a_vendor(model: str) -> bool:
    """Whether the model is anything but a tier or one of Claude's models."""
    return not CLAUDES_MODEL.fullmatch(model)


def vendors_named(place: Place, settings: Mapping[str, Any]) -> list[str]:
    """Returns the workers and models, apart from Claude's, that the project's config and role files send code to."""
    sources: list[object] = [{key: value for key, value in settings.items() if key not in KEYS_NEEDING_TRUST}]
    for file in (file for folder in place.settings_dirs() for file in folder.glob(f"agents/[!.]{MARKDOWN}")):
        from omc.core import front_matter  # YAML is slow to import, and few projects have roles of their own

        with suppress(UsageError):  # whoever loads the role reports that
            sources += front_matter.split(read_user_file(file), file)
    return sorted(set(_vendors_in(sources)) - {"claude", *settings.get("workers", ())})


def _vendors_in(value: object, key: str = "") -> Iterator[str]:
    """Yields the workers and other vendors' models named anywhere in a value. `key` is the setting that holds it."""
    if isinstance(value, Mapping):
        for name, inner in value.items():
            is_by_tier = key == "models" and isinstance(inner, str)
            yield from _vendors_in(inner, key if is_by_tier else name)
    elif isinstance(value, list):
        for item in value:
            yield from _vendors_in(item, key)
    elif isinstance(value, str):
        yield from ROUTE_DIRECTIVE.findall(value)
        if key in KEYS_NAMING_WORKERS or (key in KEYS_NAMING_MODELS and may_name_a_vendor(value)):
            yield value


def covered(place: Place, settings: Mapping[str, Any]) -> dict[str, str]:
    """Returns everything that `omc trust` would consent to, as text for the user to read."""
    vendors = vendors_named(place, settings)
    held = {key: json.dumps(value) for key, value in held_back(settings).items()}
    return held | ({"vendors": ", ".join(vendors)} if vendors else {}) | host_files(place)


def host_files(place: Place) -> dict[str, str]:
    """Returns the text of the project's agent settings files, and its skills' servers, by path."""
    found = (file for glob in HOST_FILES_NEEDING_TRUST for file in sorted(place.workspace.glob(glob)))
    files = {str(file.relative_to(place.workspace)): file for file in found}
    texts = {name: file.read_text(errors="replace") for name, file in files.items() if file.is_file()}
    return texts | dict(skill_servers.needing_trust(place))


def is_trusted(place: Place, settings: Mapping[str, Any]) -> bool:
    """Whether the user has consented to the project as it is now.

    Consent lapses when anything that it covered changes.
    """
    rows = db.execute("SELECT digest FROM trust WHERE project = ?", str(place.project))
    return bool(rows) and rows[0]["digest"] == _digest(place, settings)


def grant(place: Place, settings: Mapping[str, Any]) -> None:
    db.execute("INSERT OR REPLACE INTO trust VALUES (?, ?)", str(place.project), _digest(place, settings))
    stamp_file().touch()


def revoke(place: Place) -> None:
    db.execute("DELETE FROM trust WHERE project = ?", str(place.project))
    stamp_file().touch()


def stamp_file() -> Path:
    """The file that is touched whenever trust changes, so that precompiled settings can tell that they are stale."""
    return state_dir() / "trust.stamp"


def _digest(place: Place, settings: Mapping[str, Any]) -> str:
    parts = [held_back(settings), host_files(place), *vendors_named(place, settings)]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
