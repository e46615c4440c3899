"""Chooses a reviewer from another vendor, if the user has agreed: a model is kinder to its own family's work."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from omc.agents.roster import Role
from omc.agents.routing import assign
from omc.agents.workers import find_worker, with_commands
from omc.config.schema import DEFAULT_MAX_COST, Config
from omc.core import debug
from omc.core.errors import OmcError
from omc.models.tiers import tier_of

VENDORS = {"claude": "Anthropic", "codex": "OpenAI", "gemini": "Google"}


def second_vendors(roles: Mapping[str, Role], config: Config, workspace: Path) -> list[str]:
    """Returns the suitable workers that the user has agreed to for reviews. With none, the run's own worker reviews."""
    return list(_suitable([name for name in VENDORS if config.review_vendors.get(name)], roles, config, workspace))


def vendor_to_offer(roles: Mapping[str, Role], config: Config, workspace: Path) -> str | None:
    """Returns a worker that could review, and that the user has not yet been asked about."""
    unasked = [name for name in VENDORS if name not in config.review_vendors]
    return next(_suitable(unasked, roles, config, workspace), None)


def _suitable(names: list[str], roles: Mapping[str, Role], config: Config, workspace: Path) -> Iterator[str]:
    """Yields those of these workers that are logged in and have another provider than every author. Calls no model."""
    config = with_commands([role.worker for role in roles.values()], config)
    reviewers = [role for role in roles.values() if role.reviews and not role.worker]
    routes = [assign(role, config) for role in reviewers]
    authors = [assign(role, config) for role in roles.values() if role.writes] or routes
    if not (names and routes) or any(author.worker in config.workers for author in authors):
        return
    models = [model for route in routes for model in route.models]
    if any(role.model for role in reviewers) or not all(map(tier_of, models)):
        return  # the user chose a model, which another vendor would not have
    providers = {find_worker(author.worker, config, workspace).provider(author.models[0]) for author in authors}
    needs_prices = config.max_cost not in (None, DEFAULT_MAX_COST)
    for name in names:
        worker = find_worker(name, config, workspace)
        if name in config.workers or worker.provider(models[0]) in providers:
            continue
        try:
            worker.require_ready()
            if not needs_prices or all(map(worker.has_price, models)):
                debug.log("routing", f"{name} can review as a second vendor")
                yield name
            else:
                debug.log("routing", f"{name} cannot review: the cost limit needs a price, and it has none")
        except OmcError as error:
            debug.log("routing", f"{name} cannot review: {error}")
