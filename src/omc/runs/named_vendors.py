"""Code goes only to vendors that the user named. A project's own files name one only after `omc trust`."""

from collections.abc import Iterable, Iterator

from omc.agents.roster import Role, load_roster
from omc.agents.routing import assign
from omc.agents.workers import WORKER_OF_HOST
from omc.config.load import load, no_project
from omc.config.schema import Config
from omc.config.trust import ROUTE_DIRECTIVE, may_name_a_vendor
from omc.core.errors import UsageError
from omc.runs.request import RunRequest

WORKERS_OF_MANY_VENDORS = ("claude", "opencode", "deepagents")
"""With these, the model's name decides where a request goes."""


def refuse_unnamed(roles: Iterable[Role], config: Config, request: RunRequest) -> None:
    """Raises if an untrusted project's settings would send code to a worker or model that the user has not named."""
    own = load(no_project()).config
    named = {*_named_in(own), *_named_by(request)}
    chose_another = request.host or request.worker
    if "worker" in own.model_fields_set or not chose_another:
        named.add(own.worker)
    for role in roles:
        for name in _destinations(role, config):
            if name not in named and name.partition("/")[0].lower() not in map(str.lower, own.providers):
                raise UsageError(
                    f"This project's settings would have the {role.name} send your code to {name}, which you have "
                    "not named. Agree with `omc trust`, or choose for yourself with --worker, --reviewer or --model."
                )


def tier_steps(role: Role) -> range:
    """Returns each number of tiers by which the role's model may be raised. Only an author's is, by up to two."""
    return range(3 if role.writes else 1)


def _destinations(role: Role, config: Config) -> Iterator[str]:
    """Yields the role's worker, and those of its models that may be another vendor's."""
    for tiers_up in tier_steps(role):
        route = assign(role, config, tiers_up)
        yield route.worker
        if route.worker in WORKERS_OF_MANY_VENDORS and route.worker not in config.workers:
            yield from filter(may_name_a_vendor, (*route.models, *ROUTE_DIRECTIVE.findall(role.whole_prompt)))


def _named_in(own: Config) -> Iterator[str | None]:
    """Yields the workers and models that the user's own config, variables and role files name."""
    yield from (own.reviewer, *own.workers, *own.models.values(), *own.fallback_models)
    yield from (name for name, is_agreed in own.review_vendors.items() if is_agreed)
    yield from _words_of(",".join(own.autopilot.team.agent_types))
    roles = load_roster(no_project(), own).roles.values()
    yield from (name for role in roles for name in ROUTE_DIRECTIVE.findall(role.whole_prompt))
    yield from (name for role in roles for name in (role.worker, role.model, *(role.fallback_models or ())))
    for category in own.categories.values():
        yield from (category.worker, category.model, *(category.fallback_models or ()))


def _named_by(request: RunRequest) -> Iterator[str | None]:
    yield from (request.worker, request.reviewer, request.model)
    if request.host:
        yield WORKER_OF_HOST.get(request.host, request.host)
    yield from _words_of(f"{request.team or ''},{request.attempts or ''}")


def _words_of(lineup: str) -> list[str]:
    return [word.strip() for word in lineup.replace(":", ",").split(",")]
