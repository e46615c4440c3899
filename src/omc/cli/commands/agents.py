"""`omc agents`."""

import click

from omc.agents import name_warnings
from omc.agents.roster import ALIASES, Role, load_roster
from omc.agents.routing import assign, categories, in_category
from omc.cli.printing import json_option, print_json, print_table, say, warn
from omc.config.load import load
from omc.config.schema import Config
from omc.core.errors import refuse_unused
from omc.project.place import locate


@click.command()
@click.argument("name", required=False)
@click.option("--routing", metavar="PRESET", help="As they would be under premium, balanced, budget or cheap-first.")
@click.option("--categories", "by_category", is_flag=True, help="List the task categories instead.")
@json_option
def agents(name: str | None, routing: str | None, by_category: bool, as_json: bool) -> None:
    """List the roles with their workers and models, or print the prompt of the role NAME."""
    place = locate()
    loaded = load(place, {"routing": routing})
    config = loaded.config
    roster = load_roster(place, config)
    warn([*loaded.warnings, *name_warnings.of_roles(roster, config)])
    if name:
        refuse_unused(f"`omc agents {name}`", {"--categories": by_category})
        role = roster.get(name)
        if as_json:
            print_json(_describe(role, config) | {"prompt": role.whole_prompt})
        else:
            say(role.whole_prompt)
        return
    roles = roster.enabled()
    if by_category:
        roles = [
            in_category(roster.get("executor"), category, config).model_copy(
                update={"name": category, "description": about.get("description", "")}
            )
            for category, about in categories(config).items()
        ]
    listed = [_describe(role, config) for role in roles]
    if as_json:
        print_json(listed)
    else:
        columns = ("name", "lane", "worker", "model", "permissions", "description")
        print_table([column.upper() for column in columns], [[str(row[c]) for c in columns] for row in listed])


def _describe(role: Role, config: Config) -> dict[str, object]:
    routed = assign(role, config)
    return {
        "name": role.name,
        "description": role.description,
        "lane": role.lane,
        "tier": routed.tier,
        "worker": routed.worker,
        "model": routed.models[0],
        "fallback_models": routed.models[1:],
        "reasoning_effort": role.reasoning_effort,
        "permissions": routed.level,
        "aliases": [alias for alias, target in ALIASES.items() if target == role.name],
    }
