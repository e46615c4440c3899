"""Prints a run's report, and what the user can do next."""

import re
import sys
from pathlib import Path
from typing import NoReturn

import click

from omc.cli.printing import print_json
from omc.core.text import plain
from omc.engine.result import RunResult
from omc.knowledge.lessons import offer
from omc.runs.report import markdown
from omc.runs.store import can_be_resumed, takes_replies

FENCE = re.compile(r"(`{3,})\w*")
HEADING = re.compile(r"#{1,6} (.*)")
CODE_OR_BOLD = re.compile(r"(?<!`)(?P<ticks>`+)(?P<code>[^`].*?)(?<!`)(?P=ticks)(?!`)|\*\*(?P<bold>[^*`]+)\*\*")
QUOTE_BAR = click.style("│ ", dim=True)


def print_report(run: RunResult, as_json: bool) -> None:
    if as_json:
        print_json(run)
    else:
        click.echo(err=True)
        report = plain(markdown(run))
        click.echo(_styled(report) if sys.stdout.isatty() else report)


def _styled(report: str) -> str:
    """The report for a terminal: styles take the place of the marks for headings, emphasis, code and quotations."""
    lines = []
    open_fence = ""
    for line in report.split("\n"):
        quote, text = (QUOTE_BAR, line[2:]) if line.startswith(">") else ("", line)
        fence = FENCE.fullmatch(text)
        if fence and (not open_fence or text == open_fence):
            open_fence = "" if open_fence else fence[1]
        elif open_fence:
            lines.append(f"{quote}  {text}")
        elif heading := HEADING.fullmatch(text):
            lines.append(quote + click.style(CODE_OR_BOLD.sub(_unmarked, heading[1]), bold=True, underline=not quote))
        else:
            lines.append(quote + CODE_OR_BOLD.sub(_in_style, text))
    return "\n".join(lines)


def _unmarked(found: re.Match[str]) -> str:
    return found["bold"] or found["code"].strip()


def _in_style(found: re.Match[str]) -> str:
    return click.style(_unmarked(found), bold=True) if found["bold"] else click.style(_unmarked(found), fg="cyan")


def report_and_exit(run: RunResult, as_json: bool) -> NoReturn:
    print_report(run, as_json)
    print_next_steps(run)
    sys.exit(run.exit_code)


def print_detached(run: RunResult, as_json: bool) -> None:
    """Prints the id of a run that goes on in the background, and how to follow it."""
    if as_json:
        print_json(run)
    else:
        click.echo(run.id)
        print_next_steps(run)


def print_next_steps(run: RunResult) -> None:
    """Prints on stderr where the run's results are, and the commands that the user may want next."""
    lines = []
    if run.answer_file:
        lines.append(f"Saved in {run.answer_file}")
    if run.apply_error:
        lines.append(run.apply_error)
    if run.applied:
        lines.append("The change is in your working files.")
    if run.pull_request:
        lines.append(f"Its pull request is {run.pull_request}")
    if commands := _next_commands(run):
        lines += ["Next:", *(f"  {command}" for command in commands)]
    for line in lines:
        click.echo(plain(line), err=True)


def _next_commands(run: RunResult) -> list[str]:
    commands = []
    if run.status == "running":
        commands.append(f"omc logs -f {run.id}")
    if can_be_resumed(run):
        commands.append(f'omc reply {run.id} "..."' if run.status == "blocked" else f"omc resume {run.id}")
    if takes_replies(run) and (held_up := [finding.number for finding in run.findings if finding.holds_up]):
        commands.append(f'omc reply {run.id} --waive {held_up[0]} "why the finding is wrong"')
    if run.status in ("failed", "interrupted"):
        commands.append(f"omc logs {run.id}")
    if run.branch and run.changed_files:
        commands.append(f"omc diff {run.id}")
        if (run.is_approved or run.status == "unverified") and not run.applied:
            commands.append(f"omc apply {run.id}" if run.is_approved else f"omc apply --force {run.id}")
        if run.is_approved and Path(run.workspace, ".git").exists():
            commands.append(f"omc pr {run.id}")
        if takes_replies(run) and run.status != "blocked":
            commands.append(f'omc reply {run.id} "what to change"')
    others = [attempt.number for attempt in run.attempts if attempt.status == "passed" and not attempt.is_chosen]
    if others and takes_replies(run):
        commands.append(f"omc reply {run.id} --attempt {others[0]}")
    if run.status == "done" and run.plan_file and run.tasks and not run.checks:
        commands.append(f"omc run --plan {run.plan_file.removeprefix(run.workspace + '/')}")
    commands += [f"{command}  # saves what fixed it as a note" for command in offer(run.id)]
    return commands
