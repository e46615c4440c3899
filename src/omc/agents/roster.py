"""The roles: built-in files, then the user's files, the project's, and the config."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from omc.config.schema import Config, Effort, Lane, Level, RoleSettings, Tier
from omc.config.validate import unknown_keys, validate
from omc.core import front_matter
from omc.core.errors import UsageError, nearest, unknown_name
from omc.core.files import read_user_file
from omc.core.paths import MARKDOWN, user_config_dir
from omc.core.record import Record
from omc.project.place import Place

BUILT_IN = Path(__file__).parent / "roles"
NOT_IN_A_NAME = re.compile(r"[/\\]")  # a role becomes a file in each host
ADVERSARIES = ("critic", "code-reviewer", "security-reviewer")
ALIASES = {
    "sisyphus": "orchestrator",
    "atlas": "orchestrator",
    "hephaestus": "executor",
    "oracle": "architect",
    "librarian": "document-specialist",
    "prometheus": "planner",
    "metis": "analyst",
    "momus": "critic",
    "multimodal-looker": "visual-analyst",
    "navigator": "visual-analyst",
    "vision": "visual-analyst",
    "claude-reviewer": "code-reviewer",
    "claude-scout": "explore",
    "document-writer": "writer",
    "frontend-ui-ux-engineer": "designer",
    "ui-designer": "designer",
}


class Role(Record):
    """A role with all its settings merged. config/schema.py describes the fields."""

    name: str
    prompt: str
    description: str = ""
    lane: Lane = "support"
    tier: Tier = "sonnet"
    writes: bool = False
    web: bool = False
    code_tools: bool = False
    worker: str | None = None
    model: str | None = None
    fallback_models: tuple[str, ...] | None = None
    reasoning_effort: Effort | None = None
    prompt_append: str = ""
    permissions: Level | None = None
    permission: dict[str, Any] = {}
    disabled: bool = False

    @property
    def reviews(self) -> bool:
        """Whether the setting `reviewer` names this role's worker."""
        return self.lane == "review" and not self.writes

    @property
    def whole_prompt(self) -> str:
        return f"{self.prompt}\n\n{self.prompt_append}".strip()


@dataclass(frozen=True)
class Roster:
    """All the roles by name, with the warnings from loading them."""

    roles: Mapping[str, Role]
    warnings: list[str]

    def get(self, name: str) -> Role:
        """Returns the role with this name or alias. Raises UsageError if it is unknown or disabled."""
        role = self.roles.get(canonical(name))
        if not role:
            raise unknown_name("role", name, self.roles)
        if role.disabled:
            raise UsageError(f"The role {role.name} is needed here, but it is disabled in your settings.")
        return role

    def enabled(self) -> list[Role]:
        return [role for role in self.roles.values() if not role.disabled]


def canonical(name: str) -> str:
    """Normalises a role's name as typed, and resolves an alias."""
    spelled = name.strip().lower().removeprefix("@").replace("_", "-")
    return ALIASES.get(spelled, spelled)


def load_roster(place: Place, config: Config, substitutes: Mapping[Path, Path] | None = None) -> Roster:
    """Loads all the roles. `substitutes` maps a `.omc` folder to the folder that is read in its place."""
    parents = [(substitutes or {}).get(parent, parent) for parent in (user_config_dir(), *place.settings_dirs())]
    return _roster([parent / "agents" for parent in parents], config)


def built_in_roster(config: Config) -> Roster:
    """Loads the built-in roles with the config's changes, but without the user's or any project's role files."""
    return _roster([], config)


def _roster(folders: list[Path], config: Config) -> Roster:
    fields: dict[str, dict[str, Any]] = {}
    warnings: list[str] = []
    for name, settings in _changes(folders, config, warnings):
        fields.setdefault(canonical(name), {}).update(settings.model_dump(by_alias=False, exclude_none=True))
    for values in fields.values():
        if str(values.get("model")).lower() == "inherit":  # Claude Code's word for no model of its own
            del values["model"]
    roles = {name: Role(name=name, **values) for name, values in fields.items() if "prompt" in values}
    for name in sorted(fields.keys() - roles.keys()):
        hint = f"Did you mean {guess}?" if (guess := nearest(name, [*roles, *ALIASES])) else "A new role needs one."
        warnings.append(f"The settings for the role {name} are ignored: it has no prompt. {hint}")
    return Roster(roles, warnings)


def _from_claude_code(header: dict[str, Any]) -> dict[str, Any]:
    """Translates the keys of a Claude Code agent file. omc's own keys win."""
    own = {key: value for key, value in header.items() if key not in ("name", "color", "effort", "tools")}
    implied = {"reasoningEffort": header["effort"]} if header.get("effort") in get_args(Effort) else {}
    if tools := set(re.findall(r"[\w*]+", str(header.get("tools") or ""))):
        implied["web"] = not tools.isdisjoint(("WebFetch", "WebSearch", "*"))
        implied["writes"] = not tools.isdisjoint(("Edit", "MultiEdit", "Write", "*"))
        if implied["writes"] and tools.isdisjoint(("Bash", "*")):
            implied["permission"] = {"bash": "deny"}
    return implied | own


def _changes(folders: list[Path], config: Config, warnings: list[str]) -> Iterator[tuple[str, RoleSettings]]:
    """Yields each source's settings for a role, weakest first."""
    for folder in (BUILT_IN, *folders):
        for file in sorted(folder.glob(f"[!.]{MARKDOWN}")):
            header, body = front_matter.split(read_user_file(file), file)
            if isinstance(header, dict):
                header = _from_claude_code(header)
            settings = validate(RoleSettings, header, str(file))
            warnings += [f"{file}: {line}" for line in unknown_keys(RoleSettings, header)]
            yield file.stem, settings.model_copy(update={"prompt": body} if body else {})
    for name, settings in config.agents.items():
        if NOT_IN_A_NAME.search(name):
            warnings.append(f"The settings for the role {name} are ignored: a name cannot hold a slash.")
        else:
            yield name, settings
    yield from ((name, RoleSettings(disabled=True)) for name in config.disabled_agents)
