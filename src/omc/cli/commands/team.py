"""The commands for teams, and for asking several agents at once."""

from pathlib import Path
from typing import Any

import click

from omc.cli.commands import manage as manage_commands
from omc.cli.commands.fleet import fleet_options
from omc.cli.printing import carry_on_without_reader, json_option, print_json, print_table, say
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
    run_argument,
    spending_options,
)
from omc.core.errors import UsageError
from omc.project.place import locate
from omc.runs import store


class TeamGroup(click.Group):
    """Reads `omc team ...` as `omc team start ...`, unless it names another subcommand."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args and args[0] not in (*self.commands, "-h", "--help"):
            args = ["start", *args]
        return super().parse_args(ctx, args)


@click.group(cls=TeamGroup)
def team() -> None:
    """Have several agents work at once, as in: omc team 2:codex,1:gemini "fix all type errors"

    `omc team start --help` lists the options.
    """


@team.command()
@click.argument("words", metavar="[N:WORKER[:ROLE],...] [TASK]", nargs=-1)
@file_option
@click.option("--plan", metavar="FILE", help="Carry out these tasks instead of asking a planner.")
@consensus_option
@gate_options
@click.option("--model", metavar="NAME", help="The workers' model.")
@permissions_option
@limit_options
@apply_option
@detach_option
@click.option("--tmux", is_flag=True, help="Show each worker in a tmux pane.")
@fleet_options
@dry_run_option
@json_option
def start(
    words: tuple[str, ...], file: Path | None, detach: bool, tmux: bool, dry_run: bool, as_json: bool, **options: Any
) -> None:
    """Start a team. The word `start` can be left out."""
    from omc.fleet.settings import split_fleet_options
    from omc.runs.request import RunRequest

    carry_on_without_reader()
    lineup, task_words = _split_lineup(words)
    task = read_task(task_words, file, may_be_empty=bool(options["plan"] or dry_run))
    remote_tasks, options = split_fleet_options(options)
    request = RunRequest(task=task, workflow="team", team=lineup, remote_tasks=remote_tasks, **options)
    if dry_run:
        from omc.cli.dry_run import print_dry_run

        print_dry_run(request, as_json)
        return
    from omc.cli.driving import start_and_report
    from omc.runs.prepare import prepare

    prepared = prepare(request)
    if tmux:
        from omc.cli.panes import show_in_tmux

        click.echo(show_in_tmux(prepared.spec), err=True)
    start_and_report(prepared, detach, as_json)


def _split_lineup(words: tuple[str, ...]) -> tuple[str | None, tuple[str, ...]]:
    """Returns the line-up, if the first word is one, and the task's words. A mistyped one counts, to be refused."""
    from omc.workflows.team.members import LINEUP

    if not words:
        return None, words
    first, rest = words[0], words[1:]
    looks_like_a_lineup = ":" in first and " " not in first and rest
    if LINEUP.fullmatch(first) or looks_like_a_lineup:
        return first, rest
    return None, words


@team.command()
@run_argument
@json_option
def status(run_id: str | None, as_json: bool) -> None:
    """List the tasks of RUN (default: the latest)."""
    run = store.result_of(store.find(locate(), run_id))
    if as_json:
        print_json(run)
        return
    say(f"{run.id} is {run.status}. {run.reason}")
    rows = [(task.id, task.status, task.worker or "", task.reason or task.title) for task in run.tasks]
    print_table(("TASK", "STATUS", "WORKER", ""), rows)


team.add_command(manage_commands.cancel, "shutdown")


@team.command()
@click.argument("words", metavar="[RUN] [TASK] MESSAGE", nargs=-1, required=True)
@json_option
def tell(words: tuple[str, ...], as_json: bool) -> None:
    """Steer a task, or without one every task. An agent that is at work is stopped, and goes on with your message."""
    from omc.runs import actions

    *names, message = words
    if len(names) > 2:
        raise UsageError("Put the message in quotes.")
    run_id, task = actions.find_addressee(locate(), names)
    actions.tell(run_id, task, message)
    if as_json:
        print_json({"id": run_id, "task": task or None})
    else:
        say(f"Told {task or 'every task'} in {run_id}.")


@click.command()
@click.argument("providers", metavar="WORKER[,WORKER]")
@click.argument("words", metavar="[QUESTION]", nargs=-1)
@click.option("-p", "--prompt", help="The question, if not given as an argument, in a file or on stdin.")
@file_option
@click.option("--agent-prompt", "role", metavar="ROLE", help="Have them answer in this role.")
@click.option("--model", metavar="NAME", help="The model to ask.")
@spending_options
@json_option
def ask(
    providers: str, words: tuple[str, ...], prompt: str | None, file: Path | None, as_json: bool, **options: Any
) -> None:
    """Ask one agent, or several side by side with a synthesis. They can read the project, and change nothing."""
    from omc.cli.progress import following
    from omc.runs.prepare import prepare
    from omc.runs.request import RunRequest
    from omc.runs.start import start_run

    if prompt and words:
        raise UsageError("Give the question as an argument or with --prompt, not both.")
    lineup = ",".join(f"1:{name.strip()}" for name in providers.split(","))
    question = read_task((prompt,) if prompt else words, file, may_be_empty=False)
    prepared = prepare(RunRequest(kind="question", task=question, team=lineup, **options))
    with following() as caller:
        result = start_run(prepared, caller)
    if as_json:
        print_json(result)
    else:
        say(result.answer)
        click.echo(f"{result.reason} {result.answer_file or ''}", err=True)
    raise SystemExit(result.exit_code)
