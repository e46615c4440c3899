"""The commands that act on a run from outside."""

import click

from omc.base.project import locate
from omc.base.text import count, some
from omc.cli.inspect import run_argument
from omc.cli.printing import json_option, print_json, say, warn
from omc.engine.runs import manage, store


@click.command()
@run_argument
@json_option
def apply(run_id: str | None, as_json: bool) -> None:
    """Bring the change of RUN (default: the latest) into your working files, wholly or not at all.

    It is merged with what you have changed meanwhile. Nothing is staged or committed.
    """
    run = manage.apply(store.find(locate(), run_id))
    if run.status != "verified":
        warn([f"This change is not verified: the run is {run.status}."])
    if as_json:
        print_json(run)
    else:
        say(f"Applied {count(len(run.changed_files), 'file')} to {run.workspace}: {some(run.changed_files)}")


@click.command()
@run_argument
@json_option
def cancel(run_id: str | None, as_json: bool) -> None:
    """Stop RUN (default: the one that is running) and all that it started. Its work stays on its branch."""
    place = locate()
    run = manage.cancel(store.find(place, run_id or manage.the_running_one(place)))
    if as_json:
        print_json(run)
    elif run.status == "cancelled":
        say(f"Cancelled {run.id}." + (f" Its work is on {run.branch}." if run.branch else ""))
    else:
        say(f"The run {run.id} had ended already: {run.status}.")
