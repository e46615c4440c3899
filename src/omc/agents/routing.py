"""Decides which worker, models and permission level a role gets."""

from dataclasses import dataclass
from typing import Any, get_args

from omc.agents.roster import Role
from omc.config.schema import Config, Level, Tier
from omc.core.errors import unknown_name
from omc.models.tiers import TIERS

LEVELS: tuple[Level, ...] = get_args(Level)
PRESETS: dict[str, dict[Tier, Tier]] = {"premium": {"haiku": "sonnet"}, "budget": {"opus": "sonnet"}}
CHEAP_FIRST = "cheap-first"
CATEGORIES: dict[str, dict[str, Any]] = {
    "quick": {"description": "Typos and other trivial edits", "tier": "haiku"},
    "writing": {"description": "Documentation and prose", "tier": "haiku"},
    "unspecified-low": {"description": "Ordinary work", "tier": "sonnet"},
    "visual-engineering": {"description": "Interfaces and styling", "tier": "sonnet", "reasoning_effort": "high"},
    "artistry": {"description": "Work that calls for invention", "tier": "opus"},
    "unspecified-high": {"description": "Demanding work", "tier": "opus", "reasoning_effort": "high"},
    "deep": {"description": "Long problems that span many files", "tier": "opus", "reasoning_effort": "high"},
    "ultrabrain": {"description": "The hardest reasoning", "tier": "opus", "reasoning_effort": "xhigh"},
}


@dataclass(frozen=True)
class Assignment:
    worker: str
    tier: Tier
    models: tuple[str, ...]
    """The first choice, then its fallbacks."""
    level: Level


def assign(role: Role, config: Config, tiers_up: int = 0) -> Assignment:
    """Routes a role. `tiers_up` raises its tier by that many steps, for a task that a weaker model has failed."""
    start = PRESETS.get(config.routing, {}).get(role.tier, role.tier)
    if config.routing == CHEAP_FIRST and role.writes:
        start = TIERS[0]
    tier = TIERS[min(TIERS.index(start) + tiers_up, len(TIERS) - 1)]
    fallbacks = config.fallback_models if role.fallback_models is None else role.fallback_models
    return Assignment(
        worker=role.worker or (config.reviewer if role.reviews else None) or config.worker,
        tier=tier,
        models=tuple(dict.fromkeys([role.model or config.models.get(tier, tier), *fallbacks])),
        level=min(config.permissions, role.permissions or "full", key=LEVELS.index) if role.writes else "read-only",
    )


def hands_over_when_refused(role: Role, config: Config, tiers_up: int) -> bool:
    """Whether work that the gate refuses goes straight to a dearer model, in a new conversation."""
    has_dearer_model = assign(role, config, tiers_up + 1).models != assign(role, config, tiers_up).models
    return config.routing == CHEAP_FIRST and has_dearer_model


def categories(config: Config) -> dict[str, dict[str, Any]]:
    """Returns the built-in task categories, merged with those of the config."""
    own = {name: route.model_dump(by_alias=False, exclude_none=True) for name, route in config.categories.items()}
    return {name: CATEGORIES.get(name, {}) | own.get(name, {}) for name in CATEGORIES | own}


def in_category(role: Role, name: str, config: Config) -> Role:
    """Returns the role as it works on a task of that category. The category's choices beat the role's."""
    known = categories(config)
    if name not in known:
        raise unknown_name("category", name, known)
    choices = {key: value for key, value in known[name].items() if key != "description"}
    choices["prompt_append"] = f"{role.prompt_append}\n\n{choices.get('prompt_append', '')}".strip()
    if "tier" in choices:
        choices.setdefault("model", None)  # or the role's own model would beat the category's tier
    return Role.model_validate(role.model_dump() | choices)
