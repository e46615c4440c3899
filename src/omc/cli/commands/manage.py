"""The commands that act on an existing run: `omc apply`, `omc undo` and `omc cancel`."""

import click

from omc.cli.printing import json_option, print_json, say, warn
from omc.cli.run_options import run_argument
from omc.core.text import count, some
from omc.project.place import locate
from omc.runs import store


@click.command()
@run_argument
@click.option("--force", is_flag=True, help="Also if the run is neither verified nor reviewed.")
@json_option
def apply(run_id: str | None, force: bool, as_json: bool) -> None:
    """Bring the change of RUN (default: the latest) into your working files, wholly or not at all.

    It is merged with what you have changed meanwhile. Nothing is staged or committed, and `omc undo` takes it back.
    """
    from omc.runs import actions

    written = actions.apply(store.find(locate(), run_id), force)
    run, paths = written.run, written.paths
    if not run.is_approved:
        warn([f"This change is not verified: the run is {run.status}."])
    if as_json:
        print_json(run)
    elif paths:
        say(f"Applied {count(len(paths), 'file')} to {run.workspace}: {some(paths)}")
    else:
        say(f"Applied already: {run.workspace} has all of the change.")


@click.command()
@run_argument
@json_option
def undo(run_id: str | None, as_json: bool) -> None:
    """Take back exactly what the last apply wrote (of RUN, if given), or what an --in-place run changed.

    Your later edits stay. If one of them would be lost, nothing is changed.
    """
    from omc.runs import actions
    from omc.runs.undo import last_applied

    place = locate()
    written = actions.undo(store.find(place, run_id) if run_id else last_applied(place))
    run, paths = written.run, written.paths
    if as_json:
        print_json(run)
    elif paths:
        say(f"Undid {run.id} in {count(len(paths), 'file')} of {run.workspace}: {some(paths)}")
    else:
        say(f"Undid {run.id}. No file had to change.")


@click.command()
@run_argument
@json_option
def cancel(run_id: str | None, as_json: bool) -> None:
    """Stop RUN (default: the one that is running) and all that it started. Its work stays on its branch."""
    from omc.runs import actions

    place = locate()
    run = actions.cancel(store.find(place, run_id or actions.running_run_id(place)))
    if as_json:
        print_json(run)
    elif run.status == "cancelled":
        say(f"Cancelled {run.id}." + (f" Its work is on {run.branch}." if run.branch else ""))
    else:
        say(f"The run {run.id} had ended already: {run.status}.")
