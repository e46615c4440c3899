"""Decides which role and worker play each part of a run. The request's options win over the config.

A part is a place in a workflow: `author`, a built-in role such as `planner`, or a team member such as `seat-01`.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from omc.agents.roster import ALIASES, Role, Roster
from omc.agents.routing import assign, in_category
from omc.agents.second_vendor import second_vendors
from omc.agents.workers import WORKER_OF_HOST, WorkerNames, find_worker, with_commands
from omc.agents.workers.contract import ReportsOwnCost
from omc.config import trust
from omc.config.load import project_settings
from omc.config.schema import DEFAULT_MAX_COST, Config
from omc.core import debug
from omc.core.errors import OmcError, UsageError
from omc.gate import recipe_search
from omc.project.place import locate
from omc.runs.billing import bills, headless_roles, with_default_limit
from omc.runs.job import READ_ONLY_TEAM_STAGES, Job
from omc.runs.named_vendors import refuse_unnamed, tier_steps
from omc.runs.request import RunRequest
from omc.workflows import PLANNING_PARTS, parts_in
from omc.workflows.sizing import COMMITTEE
from omc.workflows.team.members import member_name, parse_lineup

FLEET_HINT = "Plans and reviews are made on this machine; --worker and --reviewer say by whom."
SETUP_PROMPT = "You find out how a project is installed and how its tests are run."
ADVISER = Role(
    name="adviser",
    prompt="Answer the question. Read the project where it bears on the answer, and say how sure you are.",
)


@dataclass(frozen=True)
class RoleAssignments:
    roles: dict[str, Role]
    """The role of each part."""
    members: tuple[str, ...]
    stages: tuple[str, ...]
    """The job's stages, unless the team's roles are read-only and so can only answer a question."""
    config: Config
    """The settings, with the run's worker, reviewer and cost limit filled in."""
    fallback_reviewers: tuple[str, ...] = ()


def assign_roles(request: RunRequest, job: Job, roster: Roster, config: Config, folder: Path) -> RoleAssignments:
    """Gives every part a role and a worker. Raises if a worker is not ready, or is one that the user did not name."""
    worker_was_chosen = "worker" in config.model_fields_set
    if request.host and not worker_was_chosen:
        config = config.model_copy(update={"worker": WORKER_OF_HOST.get(request.host, request.host)})
    members = _assign_members(request, job, roster, config) if job.lineup else {}
    stages = _stages_for(members, job, config)
    if request.remote_tasks and ("team" not in stages or (job.plan and not job.plan.changes_code)):
        raise UsageError("Only a team that changes code can work on other machines. Run this one here.")
    if members and not worker_was_chosen:  # a team that names its workers needs no other program to plan and review
        config = config.model_copy(update={"worker": next(iter(members.values())).worker})
    not_needed = _parts_not_needed(stages, job, roster, config)
    parts = [part for part in parts_in(stages) if part not in not_needed]
    if job.plan_is_unclear and "planner" not in parts:
        parts.append("planner")
    roles = _assign_parts(request, parts, roster, config) | members
    if "attempts" in stages:  # the rounds after the choice go to a worker that was named for the attempts
        roles["author"] = next(iter(members.values()))
    vendors = [] if config.reviewer else second_vendors(roles, config, folder)
    if vendors:
        config = config.model_copy(update={"reviewer": vendors[0]})
    if debug.is_on():
        for part, role in roles.items():
            route = assign(role, config)
            debug.log("roles", f"{part}: {role.name} on {route.worker}, {route.models[0]}, {route.level}")

    headless = headless_roles(roles, request.host)
    remote_parts = tuple(members) if request.remote_tasks else ()
    place = locate(folder)
    trusted = trust.is_trusted(place, project_settings(place))
    if not trusted:
        refuse_unnamed(headless.values(), config, request)
    require_workers(headless, config, folder, config.max_cost, remote_parts)
    config = with_default_limit(config, bills(headless, remote_parts, config, folder, trusted))
    spares = dict.fromkeys([*vendors, config.worker] if vendors else [])
    fallbacks = [name for name in list(spares)[1:] if _may_take_reviews(name, roles, config, request, folder, trusted)]
    if not (request.host or request.remote_tasks):
        roles |= _for_setup(roles)
    return RoleAssignments(roles, tuple(members), stages, config, tuple(fallbacks))


def require_workers(
    roles: Mapping[str, Role], config: Config, folder: Path, max_cost: float | None, remote_parts: Collection[str] = ()
) -> None:
    """Raises unless each role's worker is ready, and has the prices that `max_cost` needs.

    The `absent` parts are played on other machines, so their programs need not be on this one.
    """
    local_workers = {assign(role, config).worker for part, role in roles.items() if part not in remote_parts}
    routes = [assign(role, config, tiers_up) for role in roles.values() for tiers_up in tier_steps(role)]
    for name in dict.fromkeys(route.worker for route in routes):
        worker = find_worker(name, with_commands([name], config) if remote_parts else config, folder)
        models = [model for route in routes if route.worker == name for model in route.models]
        needs_prices = max_cost and not isinstance(worker, ReportsOwnCost)
        if needs_prices and (unpriced := [model for model in models if not worker.has_price(model)]):
            cure = "State it under `providers.NAME.prices`, or use" if name == "claude" else "Use"
            raise UsageError(
                f"--max-cost cannot be kept: omc knows no price for the worker {name} with {unpriced[0]}. "
                f"{cure} --max-iterations or --max-time instead."
            )
        try:
            if name in local_workers:
                find_worker(name, config, folder).require_ready(*models)
        except OmcError as error:
            raise type(error)(f"{error} {FLEET_HINT}" if remote_parts else str(error)) from None


def _parts_not_needed(stages: Sequence[str], job: Job, roster: Roster, config: Config) -> set[str]:
    """A plan that the user gave needs no planner. A committee that nobody asked for does without disabled roles."""
    parts = {"planner"} if job.plan else set()
    if not {"plan", "team"}.intersection(stages):
        return parts
    optional = set(COMMITTEE).difference(*(PLANNING_PARTS.get(stage, ()) for stage in stages if stage != "plan"))
    if job.plan or job.plan_is_unclear or config.consensus is False:
        return parts | optional
    return parts if config.consensus else parts | (optional - {role.name for role in roster.enabled()})


def _may_take_reviews(
    name: str, roles: Mapping[str, Role], config: Config, request: RunRequest, folder: Path, trusted: bool
) -> bool:
    """Whether a worker can take over the reviews unasked: it is named and ready, and needs no limit that is not set."""
    reviewers = {part: role for part, role in roles.items() if role.reviews}
    config = config.model_copy(update={"reviewer": name})
    try:
        if not trusted:
            refuse_unnamed(reviewers.values(), config, request)
        require_workers(reviewers, config, folder, None if config.max_cost == DEFAULT_MAX_COST else config.max_cost)
    except OmcError:
        return False
    limited = with_default_limit(config, bills(reviewers, (), config, folder, trusted))
    return name not in config.workers and limited.max_cost == config.max_cost


def _for_setup(roles: Mapping[str, Role]) -> dict[str, Role]:
    """The part that works out how to run the tests, if none runs. It reads only, on the first writer's model."""
    changes = {
        "name": recipe_search.PART,
        "prompt": SETUP_PROMPT,
        "prompt_append": "",
        "writes": False,
        "lane": "support",
    }
    writers = [role for role in roles.values() if role.writes]
    return {recipe_search.PART: writers[0].model_copy(update=changes)} if writers else {}


def _stages_for(members: Mapping[str, Role], job: Job, config: Config) -> tuple[str, ...]:
    if "team" not in job.stages:
        return job.stages
    can_write = [_can_write(role, config) for role in members.values()]
    if all(can_write):
        return job.stages
    if any(can_write):
        raise UsageError("A team's roles either all write or all only read. The review is done anyway.")
    return READ_ONLY_TEAM_STAGES


def _assign_parts(request: RunRequest, parts: Sequence[str], roster: Roster, config: Config) -> dict[str, Role]:
    roles = {}
    for part in parts:
        if part == "author":
            role = _author(request.role, request, roster, config)
            if not _can_write(role, config):
                raise UsageError(f"The {role.name} is read-only here, so it cannot be the author. Check `permissions`.")
        else:
            role = roster.get(part).model_copy(update={"writes": False})
        requested_worker = request.reviewer if role.reviews else request.worker
        roles[part] = role.model_copy(update={"worker": requested_worker or role.worker})
    return roles


def _assign_members(request: RunRequest, job: Job, roster: Roster, config: Config) -> dict[str, Role]:
    only_reads = "consult" in job.stages
    lineup = parse_lineup(job.lineup, WorkerNames(config.workers), {*roster.roles, *ALIASES})
    roles = {}
    for number, member in enumerate(lineup, 1):
        role_name = member.role or request.role
        role = ADVISER if only_reads and not role_name else _author(role_name, request, roster, config)
        changes = {
            "model": request.model or role.model,
            "worker": member.worker or request.worker or role.worker or config.worker,
            "writes": role.writes and not only_reads,
        }
        roles[member_name(number)] = role.model_copy(update=changes)
    return roles


def _can_write(role: Role, config: Config) -> bool:
    return assign(role, config).level != "read-only"


def _author(name: str | None, request: RunRequest, roster: Roster, config: Config) -> Role:
    role = roster.get(name or "executor")
    if request.category:
        role = in_category(role, request.category, config)
    return role.model_copy(update={"model": request.model or role.model})
