"""Prints a run's report, and what the user can do next."""

import sys
from typing import NoReturn

import click

from omc.cli.printing import print_json, say
from omc.core.text import plain
from omc.engine.result import RunResult
from omc.knowledge.lessons import offer
from omc.runs.report import markdown

WAYS_ON = {
    "blocked": 'omc resume {id} --answer "..."',
    "paused": "omc resume {id}",
    "interrupted": "omc resume {id}",
    "cancelled": "omc resume {id}",
    "failed": "omc resume {id}",
    "running": "omc logs -f {id}",
}


def print_report(run: RunResult, as_json: bool) -> None:
    if as_json:
        print_json(run)
    else:
        click.echo(err=True)
        say(markdown(run))


def finish(run: RunResult, as_json: bool) -> NoReturn:
    print_report(run, as_json)
    print_next_steps(run)
    sys.exit(run.exit_code)


def print_next_steps(run: RunResult) -> None:
    steps = []
    if run.status in WAYS_ON and (run.workflow != "verify" or run.status != "failed"):
        steps.append(WAYS_ON[run.status].format(id=run.id))
    if run.status in ("failed", "interrupted"):
        steps.append(f"omc logs {run.id}")
    if run.branch and run.changed_files:
        steps.append(f"omc diff {run.id}")
        if run.status in ("verified", "unverified") and not run.applied:
            steps.append(f"omc apply {run.id}" if run.status == "verified" else f"omc apply --force {run.id}")
    if run.status == "done" and run.plan_file and run.tasks and not run.checks:
        steps.append(f"omc run --plan {run.plan_file.removeprefix(run.workspace + '/')}")
    steps += [f"{command}  # saves what fixed it as a note" for command in offer(run.id)]
    lines = [
        run.answer_file and f"Saved in {run.answer_file}",
        run.apply_error,
        run.applied and "The change is in your working files.",
        steps and "Next:",
    ]
    for line in [*filter(None, lines), *(f"  {step}" for step in steps)]:
        click.echo(plain(str(line)), err=True)
