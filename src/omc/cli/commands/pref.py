"""`omc pref`: lists, adds and removes the user's always and never rules."""

import click

from omc.cli.knowledge_options import print_one, print_rows
from omc.cli.printing import json_option
from omc.knowledge import preferences
from omc.project.place import locate


@click.group()
def pref() -> None:
    """Your always and never rules, which every conversation and every run's author is given."""


@pref.command("list")
@json_option
def list_rules(as_json: bool) -> None:
    """List the rules in effect here."""
    project = locate().project
    rules = preferences.all_of(project)
    rows = [(each.id, each.scope, each.rule) for each in rules]
    if_none = f"There are none. Add one with `omc pref add`, or as a bullet in {preferences.files(project)['global']}"
    print_rows(as_json, list(map(vars, rules)), "ID SCOPE RULE", rows, if_none)


@pref.command("add")
@click.argument("rule", nargs=-1, required=True)
@click.option("--scope", type=click.Choice(["global", "project"]), default="global", help="Where it holds.")
@json_option
def add_rule(rule: tuple[str, ...], scope: str, as_json: bool) -> None:
    """Add a rule, as in: omc pref add "never use emoji"."""
    saved = preferences.add(locate().project, " ".join(rule), scope)
    print_one(as_json, vars(saved), f"Saved as {saved.id}.")


@pref.command("remove")
@click.argument("rule_id", metavar="ID")
@json_option
def remove_rule(rule_id: str, as_json: bool) -> None:
    """Remove a rule."""
    removed = preferences.remove(locate().project, rule_id).preference
    print_one(as_json, vars(removed), f"Removed: {removed.rule}")
