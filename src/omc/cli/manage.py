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


@click.command()
@click.argument("names", metavar="[RUN]...", nargs=-1)
@click.option("--all", "unfinished_too", is_flag=True, help="Also paused, blocked and interrupted runs.")
@click.option("--forget", is_flag=True, help="Also delete their records and logs.")
@json_option
def clean(names: tuple[str, ...], unfinished_too: bool, forget: bool, as_json: bool) -> None:
    """Remove the worktrees of this project's ended runs, or of each RUN.

    Branches stay, and work that is on no branch is first saved under a ref.
    """
    place = locate()
    ids = [store.find(place, name) for name in names] or [
        i for i in store.ids(place) if forget or manage.has_checkout(i)
    ]
    outcomes = [manage.clean(run_id, unfinished_too or bool(names), forget) for run_id in ids]
    if as_json:
        print_json(outcomes)
        return
    for outcome in outcomes:
        for ref in outcome.saved:
            say(f"Saved work from {outcome.id} as {ref}")
        if not outcome.removed:
            say(f"Kept {outcome.id}: {outcome.reason}")
    say(f"Cleaned {count(sum(outcome.removed for outcome in outcomes), 'run')}.")
