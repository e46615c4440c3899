"""Finds names in the settings that are valid, but do not do what the user is likely to mean."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from omc.agents.roster import Roster, load_roster
from omc.agents.routing import assign, categories, in_category
from omc.agents.workers import WorkerNames
from omc.config.load import load
from omc.config.schema import Config
from omc.core.errors import UsageError, unknown_name
from omc.models import CLAUDE
from omc.models.providers import ALIASES, Catalog
from omc.project.place import Place

NAMES_OF_ANTHROPIC = ("arn:", f"{CLAUDE}/", "anthropic/")


def of_roles(roster: Roster, config: Config) -> list[str]:
    """Warnings on roles that are ignored, and on workers and providers that a role is given but omc does not know."""
    roles = roster.enabled()
    if executor := roster.roles.get("executor"):
        roles += [in_category(executor, name, config) for name in categories(config)]
    routes = [assign(role, config) for role in roles]
    workers = WorkerNames(config.workers)
    unknown = [str(unknown_name("worker", route.worker, workers)) for route in routes if route.worker not in workers]
    # Other workers have providers of their own.
    models = [model for route in routes if route.worker == CLAUDE for model in route.models]
    return list(dict.fromkeys([*roster.warnings, *unknown, *_unknown_providers(models, config)]))


@contextmanager
def of_edit(place: Place) -> Iterator[list[str]]:
    """Wraps an edit of the settings. Afterwards, the list that it yields holds the warnings which the edit caused."""
    before = of_settings(place, with_aliases=True)
    caused: list[str] = []
    yield caused
    caused += [warning for warning in of_settings(place, with_aliases=True) if warning not in before]


def of_settings(place: Place, with_aliases: bool = False) -> list[str]:
    """The warnings on the settings in effect. A provider may take an alias on purpose, so that is said only once."""
    with suppress(UsageError):  # settings that are not valid are reported where they are used
        config = load(place).config
        return [*of_roles(load_roster(place, config), config), *(_aliases_taken(config) if with_aliases else ())]
    return []


def _unknown_providers(models: list[str], config: Config) -> list[str]:
    try:
        catalog = Catalog(config)
    except UsageError as error:
        return [str(error)]
    warnings = []
    for model in models:
        if "/" in model and not model.startswith(NAMES_OF_ANTHROPIC) and not catalog.find(model):
            why = unknown_name("provider", model.partition("/")[0], [*catalog.providers, *catalog.aliases])
            warnings.append(f"The model {model} would be asked of Claude. {why}")
    return warnings


def _aliases_taken(config: Config) -> Iterator[str]:
    for name in map(str.lower, config.providers):
        if name in ALIASES:
            yield f"{name} was short for {ALIASES[name].split()[0]}, and now means your provider of that name."
