"""`omc clean`."""

import click

from omc.cli.printing import json_option, print_json, say
from omc.core.text import count
from omc.project.place import locate


@click.command()
@click.argument("names", metavar="[RUN]...", nargs=-1)
@click.option("--all", "unfinished_too", is_flag=True, help="Also paused, blocked and interrupted runs.")
@click.option("--forget", is_flag=True, help="Also delete their records and logs.")
@click.option("--force", is_flag=True, help="Also when files cannot be saved, or a program is working there.")
@json_option
def clean(names: tuple[str, ...], unfinished_too: bool, forget: bool, force: bool, as_json: bool) -> None:
    """Remove the worktrees of this project's ended runs, or of each RUN.

    Branches stay, and work that is on no branch is first saved under a ref. Build output is dropped, and named.
    Without RUN, the project's stored environments and check results go too.
    """
    from omc.runs.clean import clean_runs

    outcomes = clean_runs(locate(), names, unfinished_too=unfinished_too, forget_them=forget, force=force)
    if as_json:
        print_json(outcomes)
        return
    for outcome in outcomes:
        for line in outcome.lines():
            say(line)
    say(f"Cleaned {count(sum(outcome.removed for outcome in outcomes), 'run')}.")
