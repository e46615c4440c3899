"""The options and arguments that the commands for runs share."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from omc.core.errors import UsageError
from omc.core.files import USER_FILE_LIMIT, decode_user_text, read_user_file

Command = TypeVar("Command", bound=Callable[..., Any])


def together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    """Combines several click options into one decorator."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


run_argument = click.argument("run_id", metavar="[RUN]", required=False)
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
