"""Builds a proxy's options for `omc proxy serve`."""

import os
from typing import Any

from omc.config.claude_settings import shell_environment, upstream_of
from omc.config.load import load
from omc.config.schema import Config
from omc.core import db
from omc.gateway import state
from omc.gateway.budget import Budget
from omc.gateway.server import Options
from omc.gateway.usage import Payer
from omc.models.providers import Catalog
from omc.project.place import Place


def configure(
    place: Place, port: int, model: str | None, debug: bool, from_parent: dict[str, Any] | None
) -> tuple[Options, Catalog | None]:
    """The proxy's options, and the catalog of a run's frozen settings if the proxy serves a run.

    `from_parent` holds further options from the omc process that started the proxy, if one did.
    """
    given: dict[str, Any] = {"port": port, "model": model, "debug": debug} | (from_parent or {})
    run_id = given.pop("run_id", "")
    role = given.pop("role", "")
    config = given.pop("config", None)
    budget = Budget(given.pop("budget_usd", None), given.pop("needs_costs", False))
    runs = db.execute("SELECT project FROM runs WHERE id = ?", run_id)
    payer = Payer(runs[0][0] if runs else str(place.project), run_id, role)
    frozen_catalog = Catalog(Config.model_validate(config)) if config else None
    if role:  # a worker under `omc cc -p` uses that provider too, since there may be no Claude to review with
        given["model"] = state.switch_for(os.environ.get("OMC_PROXY", ""))[0]
    elif model:
        given["model"] = str(Catalog(load(place).config).get(model).with_model())
    if from_parent is None:
        given["upstream"] = upstream_of(shell_environment())
    return Options(payer=payer, budget=budget, **given), frozen_catalog
