"""The commands that drive a run: `omc run`, `omc verify` and `omc resume`, and options that others share."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from omc.cli.dry_run import print_dry_run
from omc.cli.printing import carry_on_without_reader, json_option, warn
from omc.cli.progress import following
from omc.cli.reporting import print_detached, report_and_exit
from omc.cli.second_vendor import with_agreed_reviewer
from omc.core.errors import UsageError, refuse_unused
from omc.core.files import USER_FILE_LIMIT, decode_user_text, read_user_file
from omc.runs import detached
from omc.runs.billing import billing_lines
from omc.runs.prepare import Prepared, prepare
from omc.runs.request import ResumeRequest, RunRequest
from omc.runs.resume import resume_run
from omc.runs.start import start_run
from omc.runs.start_summary import bills_of

Command = TypeVar("Command", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Combines several click options into one decorator."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


spending_options = together(
    click.option("--max-cost", metavar="USD", help="Pause at this cost, or none (default 25 on an API key)."),
    click.option("--max-time", metavar="TIME", help="Pause after this long, such as 45m."),
)
limit_options = together(
    click.option("--max-iterations", metavar="N", help="Rounds of work before giving up (default 10)."),
    spending_options,
)
gate_options = together(
    click.option("--check", "checks", metavar="CMD", multiple=True, help="A command that must pass. Repeatable."),
    click.option("--protect", metavar="GLOB", multiple=True, help="Files that must not be changed. Repeatable."),
    click.option(
        "--allow-failing",
        metavar="[TEST]",
        multiple=True,
        is_flag=False,
        flag_value="*",
        help="Excuse a test that fails at the start; without a name, all that do.",
    ),
    click.option("--page", "pages", metavar="PATH", multiple=True, help="A page to load before and after. Repeatable."),
    click.option("--require-proof", is_flag=True, default=None, help="Exit with 4 if the run is only reviewed."),
    click.option("--worker", metavar="NAME", help="The agent that does the work (default claude)."),
    click.option("--reviewer", metavar="NAME", help="The agent that reviews it."),
    click.option("--routing", metavar="PRESET", help="premium, balanced, budget or cheap-first."),
)
file_option = click.option(
    "-f", "--file", type=click.Path(path_type=Path, allow_dash=True), help="Read it from a file."
)
detach_option = click.option("--detach", is_flag=True, help="Go on in the background, and print the run's id.")
permissions_option = click.option("--permissions", metavar="LEVEL", help="workspace (default) or full.")
dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Print the setup, checks and tasks with their sources, and run nothing."
)
consensus_option = click.option(
    "--consensus/--no-consensus", default=None, help="Have the plan reviewed (default: if it is large or risky)."
)
apply_option = click.option("--apply", is_flag=True, help="Bring the change into your files if it passes.")
resume_options = together(
    limit_options,
    permissions_option,
    click.option("--reviewer", metavar="NAME", help="The agent that reviews from now on."),
    click.option("--check", "checks", metavar="CMD", multiple=True, help="A check that held a secret, given again."),
    apply_option,
)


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
    if not options["evaluator"]:
        refuse_unused("A run without --evaluator", {"--maximize": options["minimize"] is False})
    excused = options["allow_failing"]
    if not (task or file or options["plan"]) and excused and " " in excused[-1].strip():
        # In `--allow-failing "the task"`, click takes the task for the option's value.
        task = (excused[-1],)
        options["allow_failing"] = (*excused[:-1], "*")
    request = RunRequest(task=read_task(task, file, may_be_empty=bool(options["plan"] or dry_run)), **options)
    if dry_run:
        print_dry_run(request, as_json)
    else:
        start_and_report(prepare(request), detach, as_json)


@click.command()
@click.option("--base", metavar="REF", help="Compare with where HEAD left this (default: the main branch).")
@click.option("--goal", metavar="TEXT", help="What the change is meant to do, for the reviewer.")
@gate_options
@spending_options
@json_option
def verify(base: str | None, goal: str | None, as_json: bool, **options: Any) -> None:
    """Run the gate on your present files, uncommitted ones included: checks, test guard, proof and review."""
    request = RunRequest(kind="verify", task=goal or "", base=base, **options)
    start_and_report(prepare(request), detach=False, as_json=as_json)


@click.command()
@click.argument("run_id", metavar="[RUN]", required=False)
@click.option("-m", "--answer", metavar="TEXT", default="", help="Your reply, as with `omc reply`.")
@resume_options
@json_option
def resume(as_json: bool, **options: Any) -> None:
    """Go on with RUN (default: the latest). No finished step is done again.

    Limits are totals for the whole run. One that was reached grants the same again, unless you give a new one.
    """
    resume_and_report(ResumeRequest(**options), as_json)


def resume_and_report(request: ResumeRequest, as_json: bool) -> None:
    """Continues the run, prints its report and exits with its code."""
    with following() as caller:
        result = resume_run(request, caller)
    report_and_exit(result, as_json)


def start_and_report(prepared: Prepared, detach: bool, as_json: bool) -> None:
    """Drives the run, prints its report and exits with its code. With `detach`, only starts it and prints its id."""
    carry_on_without_reader()
    prepared = with_agreed_reviewer(prepared)
    if not detach:
        with following() as caller:
            result = start_run(prepared, caller)
        report_and_exit(result, as_json)
    warn(prepared.warnings)
    for line in billing_lines(bills_of(prepared.spec), prepared.spec.config.max_cost):
        click.echo(line, err=True)
    print_detached(detached.start(prepared), as_json)


def read_task(words: tuple[str, ...], file: Path | None, may_be_empty: bool) -> str:
    """Returns the task from the arguments, from `--file`, or from stdin."""
    if words and file:
        raise UsageError("Give the task as an argument or with --file, not both.")
    if file and str(file) != "-":
        return read_user_file(file)
    asks_for_stdin = file or words == ("-",)
    is_piped_in = not (words or may_be_empty or sys.stdin.isatty())
    if asks_for_stdin or is_piped_in:
        return decode_user_text(sys.stdin.buffer.read(USER_FILE_LIMIT + 1), "The task on stdin")
    return " ".join(words)
