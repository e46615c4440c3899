"""The commands that only look at runs."""

import glob
import sys
import time
from collections import Counter
from datetime import datetime

import click

from omc.cli.printing import json_option, print_json, print_table, say
from omc.cli.reporting import print_next_steps, print_report
from omc.core.text import plain
from omc.execution.context import logs_dir
from omc.project.place import locate
from omc.runs import manage, store
from omc.runs.report import dollars

run_argument = click.argument("run_id", metavar="[RUN]", required=False)


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="Those of every project.")
@click.option("-n", "--limit", type=click.IntRange(1), help="How many to list (default 20; all with --json).")
@json_option
def status(everywhere: bool, limit: int | None, as_json: bool) -> None:
    """List this project's runs, newest first."""
    ids = store.ids(None if everywhere else locate())
    runs = [store.result_of(run_id) for run_id in ids[: limit or (None if as_json else 20)]]
    if as_json:
        print_json(runs)
    elif not runs:
        say('No runs yet. Start one with: omc run "..."')
    else:
        rows = [
            (
                run.id,
                run.status + (f": {run.stage}" if run.status == "running" else ", applied" * run.applied),
                datetime.fromisoformat(run.created).astimezone().strftime("%b %d %H:%M"),
                str(run.iterations or ""),
                dollars(run.cost_usd),
                run.goal,
            )
            for run in runs
        ]
        print_table(("RUN", "STATUS", "STARTED", "ROUNDS", "COST", "TASK"), rows)
        if len(ids) > len(runs):
            say(f"and {len(ids) - len(runs)} older ones")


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
    for _ in range(300 * wait):
        time.sleep(0.1 * (run_id not in store.ids(None)))
    run_id = store.find(locate(), run_id)
    pattern = f"*{glob.escape(only)}*.log" if only else "*.log"
    printed: Counter[str] = Counter()
    latest, goes_on = None, True
    while goes_on:
        goes_on = follow and store.result_of(run_id).status == "running"
        for file in [] if as_json else sorted(logs_dir(run_id).glob(pattern)):
            with file.open("rb") as stream:
                stream.seek(printed[file.name])
                lines = stream.read().rpartition(b"\n" if goes_on else b"\0")
            if news := b"".join(lines[:2] if goes_on else lines):
                if latest != file:
                    click.secho(f"==> {file.name} <==", bold=True)
                click.echo(news.decode(errors="replace"), nl=not news.endswith(b"\n"))
                printed[file.name] += len(news)
                latest = file
        time.sleep(0.2 * goes_on)
    if as_json:
        files = sorted(logs_dir(run_id).glob(pattern))
        print_json([{"path": str(file), "text": file.read_text(encoding="utf-8")} for file in files])


@click.command()
@run_argument
@click.option("--stat", is_flag=True, help="Only the files and how much each changed.")
@json_option
def diff(run_id: str | None, stat: bool, as_json: bool) -> None:
    """Print the change that RUN (default: the latest) made. When piped, it is a patch that `git apply` takes."""
    run_id = store.find(locate(), run_id)
    for_reading = as_json or sys.stdout.isatty()
    change = manage.diff(run_id, *(["--stat"] if stat else ["--patch"] if for_reading else ["--patch", "--binary"]))
    if as_json:
        print_json({"id": run_id, "diff": change.decode(errors="replace")})
    elif for_reading:
        print_diff(change)
    else:
        click.echo(change, nl=False)


def print_diff(change: bytes) -> None:
    colours = {"+": "green", "-": "red", "@": "cyan"}
    for line in plain(change.decode(errors="replace")).splitlines():
        click.secho(line, fg=colours.get(line[:1]), bold=line.startswith("diff "))
