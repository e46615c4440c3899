"""Which role and worker play each part of a run. Flags beat what the config says about a role."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from omc.agents.roster import ALIASES, Role, Roster
from omc.agents.routing import assign, in_category
from omc.agents.second_vendor import second_vendor
from omc.agents.workers import NAMES, WORKER_OF_HOST, find_worker, with_commands
from omc.config import trust
from omc.config.load import project_settings
from omc.config.schema import Config
from omc.core.errors import OmcError, UsageError
from omc.plans.plan import Plan
from omc.project.place import locate
from omc.runs.billing import bills, with_default_limit
from omc.runs.named_vendors import refuse_unnamed
from omc.workflows import parts_in
from omc.workflows.team.members import member_name, parse_lineup

DONE_HERE = "Plans and reviews are made on this machine; --worker and --reviewer say by whom."
ADVISER = Role(
    name="adviser",
    prompt="Answer the question. Read the project where it bears on the answer, and say how sure you are.",
)


@dataclass(frozen=True)
class RoleAssignments:
    roles: dict[str, Role]
    members: tuple[str, ...]
    stages: tuple[str, ...]
    """A team of readers only consults."""
    config: Config
    """With the run's worker, reviewer and cost limit filled in."""


def assemble(
    roster: Roster,
    config: Config,
    options: Mapping[str, Any],
    stages: tuple[str, ...],
    plan: Plan | None,
    is_remote: bool,
    folder: Path,
) -> RoleAssignments:
    host, names_a_worker = options.get("host"), "worker" in config.model_fields_set
    if host and not names_a_worker:
        config = config.model_copy(update={"worker": WORKER_OF_HOST.get(host, host)})
    members = (
        _assign_members(roster, config, options["team"], options, "consult" in stages) if options.get("team") else {}
    )
    if "team" in stages and not all(writers := [_can_write(role, config) for role in members.values()]):
        if any(writers):
            raise UsageError("A team's roles either all write or all only read. The review is done anyway.")
        stages = ("split", "consult")
    if is_remote and ("team" not in stages or (plan and not plan.changes_code)):
        raise UsageError("Only a team that changes code can work on other machines. Run this one here.")
    if members and not names_a_worker:  # a team that names its workers needs no other program to plan and review
        config = config.model_copy(update={"worker": next(iter(members.values())).worker})
    parts = [part for part in parts_in(stages) if part != "planner" or not plan]
    roles, absent = _assign_parts(roster, config, parts, options) | members, members if is_remote else {}
    if not config.reviewer:
        config = config.model_copy(update={"reviewer": second_vendor(roles, config, folder)})
    headless = {part: role for part, role in roles.items() if part != "author" or not host}
    place = locate(folder)
    trusted = trust.is_trusted(place, project_settings(place))
    if not trusted:
        refuse_unnamed(headless.values(), config, options)
    require_workers(headless, config, folder, config.max_cost, absent)
    config = with_default_limit(config, bills(headless, absent, config, folder, trusted))
    return RoleAssignments(roles, tuple(members), stages, config)


def require_workers(
    roles: Mapping[str, Role], config: Config, folder: Path, max_cost: float | None, absent: Collection[str] = ()
) -> None:
    """The parts that are `absent` are played on other machines, so their programs need not be on this one."""
    here = {assign(role, config).worker for part, role in roles.items() if part not in absent}
    routes = [assign(role, config, tiers_up) for role in roles.values() for tiers_up in range(1 + 2 * role.writes)]
    for name in dict.fromkeys(route.worker for route in routes):
        worker = find_worker(name, with_commands([name], config) if absent else config, folder)
        models = [model for route in routes if route.worker == name for model in route.models]
        if max_cost and (unpriced := [model for model in models if not worker.has_price(model)]):
            raise UsageError(
                f"--max-cost cannot be kept: omc knows no price for the worker {name} with {unpriced[0]}. "
                "Use --max-iterations or --max-time instead."
            )
        try:
            if name in here:
                find_worker(name, config, folder).require_ready(*models)
        except OmcError as error:
            raise type(error)(f"{error} {DONE_HERE}" if absent else str(error)) from None


def _assign_parts(roster: Roster, config: Config, parts: Sequence[str], options: Mapping[str, Any]) -> dict[str, Role]:
    roles = {}
    for part in parts:
        if part == "author":
            role = _author(roster, config, options.get("role"), options)
            if not _can_write(role, config):
                raise UsageError(f"The {role.name} is read-only here, so it cannot be the author. Check `permissions`.")
        else:
            role = roster.get(part).model_copy(update={"writes": False})
        flag = options.get("reviewer" if role.lane == "review" and not role.writes else "worker")
        roles[part] = role.model_copy(update={"worker": flag or role.worker})
    return roles


def _assign_members(
    roster: Roster, config: Config, lineup: str, options: Mapping[str, Any], only_reads: bool
) -> dict[str, Role]:
    roles = {}
    for number, (worker, name) in enumerate(
        parse_lineup(lineup, {*NAMES, *config.workers}, {*roster.roles, *ALIASES}), 1
    ):
        named = name or options.get("role")
        role = ADVISER if only_reads and not named else _author(roster, config, named, options)
        role = role.model_copy(update={"model": options.get("model") or role.model})
        chosen = worker or options.get("worker") or role.worker or config.worker
        roles[member_name(number)] = role.model_copy(
            update={"worker": chosen, "writes": role.writes and not only_reads}
        )
    return roles


def _can_write(role: Role, config: Config) -> bool:
    return assign(role, config).level != "read-only"


def _author(roster: Roster, config: Config, name: str | None, options: Mapping[str, Any]) -> Role:
    role = roster.get(name or "executor")
    role = in_category(role, options["category"], config) if options.get("category") else role
    return role.model_copy(update={"model": options.get("model") or role.model})
