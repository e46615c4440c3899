"""A model is kinder to its own family's work, so reviews go to another vendor if the user has agreed to that."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from omc.agents.roster import Role
from omc.agents.routing import assign
from omc.agents.workers import find_worker, with_commands
from omc.config.schema import DEFAULT_MAX_COST, Config
from omc.core.errors import OmcError
from omc.models.tiers import tier_of

VENDORS = {"claude": "Anthropic", "codex": "OpenAI", "gemini": "Google"}


def second_vendor(roles: Mapping[str, Role], config: Config, workspace: Path) -> str | None:
    """One that the user has agreed to. None leaves reviews with the run's worker."""
    return _first_fit([name for name in VENDORS if config.review_vendors.get(name)], roles, config, workspace)


def vendor_to_offer(roles: Mapping[str, Role], config: Config, workspace: Path) -> str | None:
    """One that could review, and that the user has not been asked about."""
    return _first_fit([name for name in VENDORS if name not in config.review_vendors], roles, config, workspace)


def _first_fit(names: list[str], roles: Mapping[str, Role], config: Config, workspace: Path) -> str | None:
    """The first that is logged in and from another vendor than every author. Calls no model."""
    config = with_commands([role.worker for role in roles.values()], config)
    reviewers = [role for role in roles.values() if role.lane == "review" and not (role.writes or role.worker)]
    routes = [assign(role, config) for role in reviewers]
    authors = [assign(role, config) for role in roles.values() if role.writes] or routes
    if not (names and routes) or any(author.worker in config.workers for author in authors):
        return None
    models = [model for route in routes for model in route.models]
    if any(role.model for role in reviewers) or not all(map(tier_of, models)):
        return None  # the user chose a model, which another vendor would not have
    providers = {find_worker(author.worker, config, workspace).provider(author.models[0]) for author in authors}
    needs_prices = config.max_cost not in (None, DEFAULT_MAX_COST)
    for name in names:
        worker = find_worker(name, config, workspace)
        if name not in config.workers and worker.provider(models[0]) not in providers:
            with suppress(OmcError):
                worker.require_ready()
                if not needs_prices or all(map(worker.has_price, models)):
                    return name
    return None
