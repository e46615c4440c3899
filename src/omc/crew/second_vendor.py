"""A model is kinder to its own family's work, so reviews go to another vendor if one is set up."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from omc.base.config.schema import Config
from omc.base.errors import OmcError
from omc.crew.roster import Role
from omc.crew.routing import assign
from omc.crew.workers import find_worker
from omc.crew.workers.contract import tier_of

VENDORS = ("claude", "codex", "gemini")


def second_vendor(roles: Mapping[str, Role], config: Config, workspace: Path) -> str | None:
    """None leaves reviews with the run's worker. Calls no model."""
    reviewers = [role for role in roles.values() if role.lane == "review" and not (role.writes or role.worker)]
    routes = [assign(role, config) for role in reviewers]
    authors = [assign(role, config) for role in roles.values() if role.writes] or routes
    if not routes or any(author.worker in config.workers for author in authors):
        return None
    models = [model for route in routes for model in route.models]
    if any(role.model for role in reviewers) or not all(map(tier_of, models)):
        return None  # the user chose a model, which another vendor would not have
    providers = {find_worker(author.worker, config, workspace).provider(author.models[0]) for author in authors}
    for name in VENDORS:
        worker = find_worker(name, config, workspace)
        if name not in config.workers and worker.provider(models[0]) not in providers:
            with suppress(OmcError):
                worker.require_ready()
                if not config.max_cost or all(map(worker.has_price, models)):
                    return name
    return None
