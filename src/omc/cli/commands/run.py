"""The commands that drive a run: `omc run`, `omc verify` and `omc resume`."""

from pathlib import Path
from typing import Any

import click

from omc.cli.printing import json_option
from omc.cli.run_options import (
    apply_option,
    consensus_option,
    detach_option,
    dry_run_option,
    file_option,
    gate_options,
    limit_options,
    permissions_option,
    read_task,
    resume_options,
    run_argument,
    spending_options,
)
from omc.core.errors import refuse_unused


@click.command()
@click.argument("task", nargs=-1)
@file_option
@click.option(
    "--workflow", metavar="NAME", help="ralph (default), ralplan, autopilot, execute, autoresearch, or one of your own."
)
@click.option("--plan", metavar="FILE", help="Carry out this plan, step by step.")
@consensus_option
@gate_options
@click.option("--role", "--agent", metavar="NAME", help="The author's role (default executor).")
@click.option("--category", metavar="NAME", help="The kind of task, which picks the author's model.")
@click.option("--model", metavar="NAME", help="The author's model.")
@permissions_option
@limit_options
@click.option("--attempts", metavar="N", help="Make N independent attempts, or one by each of claude,codex.")
@click.option("--fresh", is_flag=True, help="Start each round in a new conversation.")
@click.option("--in-place", is_flag=True, help="Work in your own checkout instead of a worktree.")
@click.option("--evaluator", metavar="CMD", help="For autoresearch: prints the number to improve.")
@click.option("--minimize/--maximize", default=None, help="Which way is better (default: higher).")
@click.option("--from", "start_from", metavar="RUN", help="Go on from that run's files.")
@apply_option
@detach_option
@dry_run_option
@json_option
def run(task: tuple[str, ...], file: Path | None, detach: bool, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Take TASK to a branch that passed checks which omc ran, and that a second agent reviewed.

    TASK may also come from --file or stdin. Your checkout stays untouched until `omc apply`.
    """
    from omc.runs.request import RunRequest

    if not options["evaluator"]:
        refuse_unused("A run without --evaluator", {"--maximize": options["minimize"] is False})
    excused = options["allow_failing"]
    if not (task or file or options["plan"]) and excused and " " in excused[-1].strip():
        # In `--allow-failing "the task"`, click takes the task for the option's value.
        task = (excused[-1],)
        options["allow_failing"] = (*excused[:-1], "*")
    request = RunRequest(task=read_task(task, file, may_be_empty=bool(options["plan"] or dry_run)), **options)
    if dry_run:
        from omc.cli.dry_run import print_dry_run

        print_dry_run(request, as_json)
    else:
        from omc.cli.driving import start_and_report
        from omc.runs.prepare import prepare

        start_and_report(prepare(request), detach, as_json)


@click.command()
@click.option("--base", metavar="REF", help="Compare with where HEAD left this (default: the main branch).")
@click.option("--goal", metavar="TEXT", help="What the change is meant to do, for the reviewer.")
@gate_options
@spending_options
@json_option
def verify(base: str | None, goal: str | None, as_json: bool, **options: Any) -> None:
    """Run the gate on your present files, uncommitted ones included: checks, test guard, proof and review."""
    from omc.cli.driving import start_and_report
    from omc.runs.prepare import prepare
    from omc.runs.request import RunRequest

    request = RunRequest(kind="verify", task=goal or "", base=base, **options)
    start_and_report(prepare(request), detach=False, as_json=as_json)


@click.command()
@run_argument
@click.option("-m", "--answer", metavar="TEXT", default="", help="Your reply, as with `omc reply`.")
@resume_options
@json_option
def resume(as_json: bool, **options: Any) -> None:
    """Go on with RUN (default: the latest). No finished step is done again.

    Limits are totals for the whole run. One that was reached grants the same again, unless you give a new one.
    """
    from omc.cli.driving import resume_and_report
    from omc.runs.request import ResumeRequest

    resume_and_report(ResumeRequest(**options), as_json)
