"""The commands that only look at runs: `omc status`, `omc show`, `omc logs` and `omc diff`."""

import sys
from datetime import datetime

import click

from omc.cli.printing import json_option, print_json, print_table, say
from omc.cli.reporting import print_next_steps, print_report
from omc.cli.run_options import run_argument
from omc.core.text import plain
from omc.engine.result import RunResult
from omc.project.place import locate
from omc.runs import change, store
from omc.runs.logs import log_files, read_logs, wait_until_stopped, wait_until_stored
from omc.runs.report import dollars


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="Those of every project.")
@click.option("-n", "--limit", type=click.IntRange(1), help="How many to list (default 20; all with --json).")
@json_option
def status(everywhere: bool, limit: int | None, as_json: bool) -> None:
    """List this project's runs, newest first."""
    ids = store.ids(None if everywhere else locate())
    if not (limit or as_json):
        limit = 20
    runs = [store.with_present_status(store.stored_result(run_id), patience=0) for run_id in ids[:limit]]
    if as_json:
        print_json(runs)
    elif not runs:
        say('No runs yet. Start one with: omc run "..."')
    else:
        print_table(("RUN", "STATUS", "STARTED", "ROUNDS", "COST", "TASK"), [_row(run) for run in runs])
        if len(ids) > len(runs):
            say(f"and {len(ids) - len(runs)} older ones")


def _row(run: RunResult) -> tuple[str, ...]:
    state: str = run.status
    if run.status == "running":
        state += f": {run.stage}"
    elif run.applied:
        state += ", applied"
    started = datetime.fromisoformat(run.created).astimezone().strftime("%b %d %H:%M")
    return run.id, state, started, str(run.iterations or ""), dollars(run.cost_usd), run.goal


@click.command()
@run_argument
@json_option
def show(run_id: str | None, as_json: bool) -> None:
    """Print the report of RUN (default: the latest), in markdown."""
    run = store.result_of(store.find(locate(), run_id))
    print_report(run, as_json)
    if not as_json:
        print_next_steps(run)


@click.command()
@run_argument
@click.option("-f", "--follow", is_flag=True, help="Keep printing until the run ends.")
@click.option(
    "--only", metavar="NAME", default="", help="Only the logs with this in their name, such as run or seat-01."
)
@click.option("--wait", is_flag=True, hidden=True)
@json_option
def logs(run_id: str | None, follow: bool, only: str, wait: bool, as_json: bool) -> None:
    """Print the events of RUN (default: the latest), and each step's brief and output."""
    if wait:
        wait_until_stored(run_id)
    run_id = store.find(locate(), run_id)
    if as_json:
        if follow:
            wait_until_stopped(run_id)
        files = log_files(run_id, only)
        print_json([{"path": str(file), "text": file.read_text("utf-8", "replace")} for file in files])
        return
    previous_file = None
    for file, content in read_logs(run_id, only, follow):
        if file != previous_file:
            click.secho(f"==> {file.name} <==", bold=True)
        click.echo(content.decode(errors="replace"), nl=not content.endswith(b"\n"))
        previous_file = file


@click.command()
@run_argument
@click.option("--stat", is_flag=True, help="Only the files and how much each changed.")
@json_option
def diff(run_id: str | None, stat: bool, as_json: bool) -> None:
    """Print the change that RUN (default: the latest) made. When piped, it is a patch that `git apply` takes."""
    run_id = store.find(locate(), run_id)
    for_reading = as_json or sys.stdout.isatty()
    if stat:
        patch = change.diff(run_id, "--stat")
    elif for_reading:
        patch = change.diff(run_id, "--patch")
    else:
        patch = change.diff(run_id, "--patch", "--binary")
    if as_json:
        print_json({"id": run_id, "diff": patch.decode(errors="replace")})
    elif for_reading:
        print_diff(patch)
    else:
        click.echo(patch, nl=False)


def print_diff(patch: bytes) -> None:
    colours = {"+": "green", "-": "red", "@": "cyan"}
    for line in plain(patch.decode(errors="replace")).splitlines():
        click.secho(line, fg=colours.get(line[:1]), bold=line.startswith("diff "))
