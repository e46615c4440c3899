"""Who pays for a run, and the cost limit that it gets when a key does."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from omc.agents.roster import Role
from omc.agents.routing import assign
from omc.agents.workers import find_worker, with_commands
from omc.agents.workers.contract import Payer, ReportsOwnCost, Worker
from omc.config.schema import DEFAULT_MAX_COST, Config

ON_OTHER_MACHINES = Payer("the login or key of each machine that takes a task", is_metered=True)


@dataclass(frozen=True)
class Bill:
    """Who pays for a worker, and whether omc knows the price of its model."""

    worker: str
    payer: Payer
    is_priced: bool
    reports_own_cost: bool


def headless_roles(roles: Mapping[str, Role], host: str | None) -> dict[str, Role]:
    """Returns the roles that omc starts a worker for. In a host, the conversation itself is the author."""
    return {part: role for part, role in roles.items() if part != "author" or not host}


def bills(
    roles: Mapping[str, Role], remote_parts: Collection[str], config: Config, workspace: Path, trusted: bool
) -> list[Bill]:
    """Returns one bill for each worker and payer. `remote_parts` are played on other machines. Calls no model."""
    config = with_commands([roles[part].worker for part in remote_parts], config)
    workers: dict[str, Worker] = {}  # one of each, since a worker asks its program about the login only once
    found = []
    for part, role in roles.items():
        route = assign(role, config)
        worker = workers.setdefault(route.worker, find_worker(route.worker, config, workspace))
        for model in route.models:
            if part in remote_parts:  # whose program need not be installed here
                payer, is_priced = ON_OTHER_MACHINES, route.worker not in config.workers
            else:
                payer, is_priced = worker.payer(model, trusted and role.writes), worker.has_price(model)
            found.append(Bill(route.worker, payer, is_priced, isinstance(worker, ReportsOwnCost)))
    return list(dict.fromkeys(found))


def with_default_limit(config: Config, run_bills: list[Bill]) -> Config:
    """A run that a key pays for gets a cost limit, unless the user has set one or none."""
    if "max_cost" in config.model_fields_set or not any(bill.payer.is_metered for bill in run_bills):
        return config
    return config.model_copy(update={"max_cost": DEFAULT_MAX_COST})


def billing_lines(run_bills: list[Bill], max_cost: float | None) -> Iterator[str]:
    """Yields the lines that tell the user who pays, and what the cost limit is."""
    yield from dict.fromkeys(f"Billed for {bill.worker}: {bill.payer.name}" for bill in run_bills)
    if max_cost:
        yield f"Cost limit: the run pauses at ${max_cost:g}. --max-cost sets another, or none."
        yield from dict.fromkeys(_without_price(bill) for bill in run_bills if not bill.is_priced)
    elif any(bill.payer.is_metered for bill in run_bills):
        yield "Cost limit: none"


def _without_price(bill: Bill) -> str:
    if bill.reports_own_cost:
        return f"The limit counts what {bill.worker} itself reports as its cost."
    return f"The limit cannot be kept for {bill.worker}: omc knows no price for its model."
