"""The command that imports from the oh-my-* tools."""

from itertools import groupby

import click

from omc import importer
from omc.cli.knowledge_options import is_confirmed, yes_option
from omc.cli.printing import json_option, print_json, say, warn
from omc.config.load import load
from omc.core.text import one_line
from omc.importer.item import Item
from omc.project.place import locate

HEADINGS = {"new": "To import", "present": "Here already", "left": "Not imported"}


@click.command("import")
@yes_option
@json_option
def import_(yes: bool, as_json: bool) -> None:
    """Convert the settings, memory, skills and plans of the oh-my-* tools: your own, and this project's.

    It shows what it would do, and asks. Their files are only read, and nothing that you have in omc is replaced.
    """
    place = locate()
    items = importer.find_items(place)
    if not as_json:
        _print(items)
    new = [item for item in items if item.status == "new"]
    failures: list[Item] = []
    is_done = bool(new) and is_confirmed(f"Import those {len(new)}?", yes, as_json)
    if is_done:
        items, failures = importer.import_items(items)
        warn([*(f"{item.source} {item.name}: {item.detail}" for item in failures), *load(place).warnings])
    if as_json:
        rows = [{"source": str(i.source), "name": i.name, "status": i.status, "detail": i.detail} for i in items]
        print_json({"imported": is_done, "items": rows})
    elif is_done:
        say(f"Imported {len(new) - len(failures)} of {len(new)}.")
    click.get_current_context().exit(bool(failures))


def _print(items: list[Item]) -> None:
    if not items:
        say("Found nothing of an oh-my-* tool, for you or in this project.")
    for status, heading in HEADINGS.items():
        if chosen := [item for item in items if item.status == status]:
            click.secho(heading, bold=True)
        for place, group in groupby(chosen, lambda item: item.source if item.name else item.source.parent):
            say(f"  {place}")
            for item in group:
                say(f"    {one_line(item.name or item.source.name, 80)}: {one_line(item.detail, 200)}")
