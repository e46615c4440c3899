"""`omc skill`: lists, searches and changes learned skills."""

import click

from omc.cli import knowledge_options
from omc.cli.knowledge_options import print_one, print_rows
from omc.cli.printing import json_option, warn
from omc.knowledge import skills
from omc.project.place import locate


@click.group()
def skill() -> None:
    """Learned skills: instructions that the model is given when a prompt holds one of their triggers."""


@skill.command("list")
@json_option
def list_skills(as_json: bool) -> None:
    """List the skills in effect here."""
    found, warnings = skills.load(locate())
    warn(warnings)
    _print_skills(found, as_json, skills.NONE_YET)


@skill.command()
@click.argument("query", nargs=-1, required=True)
@json_option
def search(query: tuple[str, ...], as_json: bool) -> None:
    """Find skills, best first."""
    _print_skills(skills.search(locate(), " ".join(query)), as_json, "No skill matches.")


@skill.command()
@click.argument("name")
@json_option
def show(name: str, as_json: bool) -> None:
    """Print a skill."""
    found = skills.find(locate(), name)
    print_one(as_json, vars(found), f"{found.name}\n{found.path}\n\n{found.body}")


@skill.command("add")
@click.argument("name")
@click.argument("text", nargs=-1)
@click.option("-t", "--triggers", "--trigger", multiple=True, help="Words or phrases, with commas between them.")
@click.option("-d", "--description", default="", help="The problem that it solves.")
@click.option("--scope", type=click.Choice(["project", "user"]), default="project", help="Where to save it.")
@json_option
def add_skill(
    name: str, text: tuple[str, ...], triggers: tuple[str, ...], description: str, scope: str, as_json: bool
) -> None:
    """Save TEXT, or stdin, as a skill."""
    saved = skills.add(
        locate(), name, description, ",".join(triggers).split(","), knowledge_options.given_text(text), scope
    )
    print_one(as_json, vars(saved), f"Saved {saved.path}")


@skill.command()
@click.argument("name")
def edit(name: str) -> None:
    """Open a skill in your editor."""
    click.edit(filename=skills.find(locate(), name).path)


@skill.command("remove")
@click.argument("name")
@json_option
def remove_skill(name: str, as_json: bool) -> None:
    """Remove a skill. It can be restored."""
    knowledge_options.print_removed(as_json, "skill", skills.remove(locate(), name))


knowledge_options.add_restore(skill, "skill", lambda: skills.folders(locate()))


def _print_skills(found: list[skills.Skill], as_json: bool, if_none: str) -> None:
    rows = [(each.key, each.scope, ", ".join(each.triggers)[:40] or "-", each.description) for each in found]
    print_rows(as_json, list(map(vars, found)), "NAME SCOPE TRIGGERS DESCRIPTION", rows, if_none)
