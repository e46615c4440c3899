"""Code goes only to vendors that the user named. A project's own files name one only after `omc trust`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from omc.agents.roster import Role, load_roster
from omc.agents.routing import assign
from omc.agents.workers import WORKER_OF_HOST
from omc.config.load import load, no_project
from omc.config.schema import Config
from omc.config.trust import ROUTE_DIRECTIVE, may_name_a_vendor
from omc.core.errors import UsageError

WORKERS_OF_MANY_VENDORS = ("claude", "opencode", "deepagents")
"""With these, the model's name decides where a request goes."""


def refuse_unnamed(roles: Iterable[Role], config: Config, options: Mapping[str, Any]) -> None:
    """For a project without trust."""
    own = load(no_project()).config
    named = set(_named_in(own)) | set(_named_by_flags(options, config))
    chose_another = options.get("host") or options.get("worker")
    if "worker" in own.model_fields_set or not chose_another:
        named.add(own.worker)
    for role in roles:
        for name in _destinations(role, config):
            if name not in named and name.partition("/")[0].lower() not in map(str.lower, own.providers):
                raise UsageError(
                    f"This project's settings would have the {role.name} send your code to {name}, which you have "
                    "not named. Agree with `omc trust`, or choose for yourself with --worker, --reviewer or --model."
                )


def _destinations(role: Role, config: Config) -> Iterator[str]:
    """The role's worker, and those of its models that may be another vendor's."""
    for tiers_up in range(1 + 2 * role.writes):
        route = assign(role, config, tiers_up)
        yield route.worker
        if route.worker in WORKERS_OF_MANY_VENDORS and route.worker not in config.workers:
            yield from filter(may_name_a_vendor, (*route.models, *ROUTE_DIRECTIVE.findall(role.whole_prompt)))


def _named_in(own: Config) -> Iterator[str | None]:
    """By the user's own config, variables and role files."""
    yield from (own.reviewer, *own.workers, *own.models.values(), *own.fallback_models)
    yield from (name for name, is_agreed in own.review_vendors.items() if is_agreed)
    yield from _words_of(",".join(own.autopilot.team.agent_types))
    roles = load_roster(no_project(), own).roles.values()
    yield from (name for role in roles for name in ROUTE_DIRECTIVE.findall(role.whole_prompt))
    yield from (name for role in roles for name in (role.worker, role.model, *(role.fallback_models or ())))
    for category in own.categories.values():
        yield from (category.worker, category.model, *(category.fallback_models or ()))


def _named_by_flags(options: Mapping[str, Any], config: Config) -> Iterator[str | None]:
    yield from map(options.get, ("worker", "reviewer", "model"))
    yield WORKER_OF_HOST.get(host := options.get("host") or "", host)
    # A lineup that was not typed is the one from the settings.
    usual = ",".join(name if name[0].isdigit() else f"1:{name}" for name in config.autopilot.team.agent_types)
    if options.get("team") != usual:
        yield from _words_of(options.get("team") or "")


def _words_of(lineup: str) -> list[str]:
    return [word.strip() for word in lineup.replace(":", ",").split(",")]
