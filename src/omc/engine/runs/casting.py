"""Which role and worker play each part of a run. Flags beat what the config says about a role."""

from collections.abc import Mapping, Sequence
from typing import Any

from omc.base.config.schema import Config
from omc.base.errors import UsageError
from omc.crew.roster import ALIASES, Role, Roster
from omc.crew.routing import assign, in_category
from omc.crew.workers import NAMES
from omc.engine.team.seats import parse_lineup, seat_name

ADVISER = Role(
    name="adviser",
    prompt="Answer the question. Read the project where it bears on the answer, and say how sure you are.",
)


def cast(roster: Roster, config: Config, parts: Sequence[str], options: Mapping[str, Any]) -> dict[str, Role]:
    roles = {}
    for part in parts:
        if part == "author":
            role = _author(roster, config, options.get("role"), options)
            if not can_write(role, config):
                raise UsageError(f"The {role.name} is read-only here, so it cannot be the author. Check `permissions`.")
        else:
            role = roster.get(part).model_copy(update={"writes": False})
        flag = options.get("reviewer" if role.lane == "review" and not role.writes else "worker")
        roles[part] = role.model_copy(update={"worker": flag or role.worker})
    return roles


def seat(roster: Roster, config: Config, lineup: str, options: Mapping[str, Any], only_reads: bool) -> dict[str, Role]:
    roles = {}
    for number, (worker, name) in enumerate(
        parse_lineup(lineup, {*NAMES, *config.workers}, {*roster.roles, *ALIASES}), 1
    ):
        named = name or options.get("role")
        role = ADVISER if only_reads and not named else _author(roster, config, named, options)
        role = role.model_copy(update={"model": options.get("model") or role.model})
        chosen = worker or options.get("worker") or role.worker or config.worker
        roles[seat_name(number)] = role.model_copy(update={"worker": chosen, "writes": role.writes and not only_reads})
    return roles


def can_write(role: Role, config: Config) -> bool:
    return assign(role, config).level != "read-only"


def _author(roster: Roster, config: Config, name: str | None, options: Mapping[str, Any]) -> Role:
    role = roster.get(name or "executor")
    role = in_category(role, options["category"], config) if options.get("category") else role
    return role.model_copy(update={"model": options.get("model") or role.model})
