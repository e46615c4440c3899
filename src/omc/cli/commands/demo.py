"""`omc demo`."""

import sys

import click

from omc.cli.commands.inspect import print_diff
from omc.cli.printing import json_option
from omc.cli.reporting import print_report
from omc.runs import change


@click.command()
@json_option
def demo(as_json: bool) -> None:
    """Watch omc refuse a hollow change, and then verify a real one. The agent is scripted; all else is real.

    It runs in a temporary folder, needs no key, and leaves nothing behind.
    """
    from omc.cli.progress import following
    from omc.runs.prepare import prepare
    from omc.runs.request import RunRequest
    from omc.runs.start import start_run
    from omc.testing.demo import INTRODUCTION, TASK, demo_project

    click.echo(INTRODUCTION, err=True)
    with demo_project() as project:
        prepared = prepare(RunRequest(task=TASK, cwd=project, use_knowledge=False))
        with following(may_ask=False) as caller:
            result = start_run(prepared, caller)
        print_report(result, as_json)
        if not as_json:
            print_diff(change.diff(result.id, "--patch"))
    click.echo('\nWith a real agent, in your own project: omc run "..."', err=True)
    sys.exit(result.exit_code)
