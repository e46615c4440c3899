"""Prints a run's report, and what the user can do next."""

import sys
from typing import NoReturn

import click

from omc.cli.printing import print_json, say
from omc.core.text import plain
from omc.engine.result import RunResult
from omc.knowledge.lessons import offer
from omc.runs.report import markdown
from omc.runs.store import can_be_resumed


def print_report(run: RunResult, as_json: bool) -> None:
    if as_json:
        print_json(run)
    else:
        click.echo(err=True)
        say(markdown(run))


def report_and_exit(run: RunResult, as_json: bool) -> NoReturn:
    print_report(run, as_json)
    print_next_steps(run)
    sys.exit(run.exit_code)


def print_next_steps(run: RunResult) -> None:
    """Prints on stderr where the run's results are, and the commands that the user may want next."""
    lines = []
    if run.answer_file:
        lines.append(f"Saved in {run.answer_file}")
    if run.apply_error:
        lines.append(run.apply_error)
    if run.applied:
        lines.append("The change is in your working files.")
    if commands := _next_commands(run):
        lines += ["Next:", *(f"  {command}" for command in commands)]
    for line in lines:
        click.echo(plain(line), err=True)


def _next_commands(run: RunResult) -> list[str]:
    commands = []
    if run.status == "running":
        commands.append(f"omc logs -f {run.id}")
    if can_be_resumed(run):
        commands.append(f'omc resume {run.id} --answer "..."' if run.status == "blocked" else f"omc resume {run.id}")
    if run.status in ("failed", "interrupted"):
        commands.append(f"omc logs {run.id}")
    if run.branch and run.changed_files:
        commands.append(f"omc diff {run.id}")
        if (run.is_approved or run.status == "unverified") and not run.applied:
            commands.append(f"omc apply {run.id}" if run.is_approved else f"omc apply --force {run.id}")
    if run.status == "done" and run.plan_file and run.tasks and not run.checks:
        commands.append(f"omc run --plan {run.plan_file.removeprefix(run.workspace + '/')}")
    commands += [f"{command}  # saves what fixed it as a note" for command in offer(run.id)]
    return commands
