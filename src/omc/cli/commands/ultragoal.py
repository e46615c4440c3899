"""`omc ultragoal`: the commands for a ledger of goals."""

import sys
from pathlib import Path
from typing import Any

import click

from omc.cli.printing import json_option, print_json, print_table, say
from omc.cli.run_options import gate_options, limit_options, read_task
from omc.core.errors import refuse_unused
from omc.core.text import progress_bar
from omc.project.place import locate
from omc.runs import goals
from omc.runs.goals import Goal, Ledger

plan_option = click.option("--plan-id", metavar="ID", help="Which plan, if the project has several.")


@click.group()
def ultragoal() -> None:
    """Keep a ledger of goals over many runs. Only the gate can complete one."""


@ultragoal.command("create-goals")
@click.option("--brief", metavar="TEXT", help="The whole effort. Each item of its list becomes a goal.")
@click.option("--brief-file", type=click.Path(path_type=Path), help="The same, from a file.")
@click.option("--from-stdin", is_flag=True, help="The same, from stdin.")
@click.option("--goal", "given", metavar="TITLE::OBJECTIVE", multiple=True, help="A goal. Repeatable.")
@plan_option
@click.option("--auto-plan-id", is_flag=True, help="Make up a plan id.")
@click.option("--force", is_flag=True, help="Replace the plan's goals.")
@json_option
def create_goals(
    brief: str | None,
    brief_file: Path | None,
    from_stdin: bool,
    given: tuple[str, ...],
    plan_id: str | None,
    auto_plan_id: bool,
    force: bool,
    as_json: bool,
) -> None:
    """Make a plan of goals."""
    if plan_id:
        refuse_unused("--plan-id", {"--auto-plan-id": auto_plan_id})
    if from_stdin:
        refuse_unused("--from-stdin", {"--brief": brief})
    words = (brief,) if brief else ()
    text = read_task(("-",) if from_stdin else words, brief_file, may_be_empty=True)
    if auto_plan_id:
        plan_id = goals.new_plan_id(text or "".join(given))
    ledger = Ledger(locate(), plan_id or goals.DEFAULT_PLAN)
    ledger.create(text, given, replace=force)
    _print(ledger, as_json)


@ultragoal.command("add-goal")
@click.option("--title", required=True)
@click.option("--objective", default="")
@plan_option
@json_option
def add_goal(title: str, objective: str, plan_id: str | None, as_json: bool) -> None:
    """Add a goal to the end of a plan."""
    ledger = Ledger(locate(), plan_id)
    ledger.add(title, objective, ledger.existing()[0].brief)
    _print(ledger, as_json)


@ultragoal.command("complete-goals")
@click.argument("goal_id", required=False)
@click.option("--retry-failed", is_flag=True, help="Also take up goals that failed.")
@click.option("--by-hand", is_flag=True, help="Only mark the next goal as begun, and print it.")
@plan_option
@gate_options
@limit_options
@json_option
def complete_goals(
    goal_id: str | None, retry_failed: bool, by_hand: bool, plan_id: str | None, as_json: bool, **options: Any
) -> None:
    """Take each open goal through a run, in order, and apply it once it is verified. Stops at the first that is not."""
    from omc.cli.progress import following
    from omc.runs import goal_runs
    from omc.runs.request import RunRequest

    if by_hand:
        refuse_unused("--by-hand", _as_flags(options))
    ledger = Ledger(locate(), plan_id)
    open_goals = goal_runs.begin_goals(ledger, goal_id, retry_failed)
    exit_code = 0
    if by_hand:
        if goal := next(open_goals, None):
            next_step = f"omc ultragoal checkpoint --goal-id {goal.id} --status complete"
            click.echo(f"{goal.objective}\n\nThen: {next_step}", err=True)
    elif stopped_run := goal_runs.complete_goals(ledger, open_goals, RunRequest(**options), following):
        exit_code = stopped_run.exit_code or 1
    _print(ledger, as_json)
    sys.exit(exit_code)


@ultragoal.command()
@click.option("--goal-id", required=True)
@click.option("--status", "wanted", type=click.Choice(["complete", "failed", "blocked"]), default="complete")
@click.option("--evidence", "remark", default="", help="A remark for the ledger. It proves nothing.")
@plan_option
@gate_options
@json_option
def checkpoint(
    goal_id: str, wanted: goals.GoalStatus, remark: str, plan_id: str | None, as_json: bool, **options: Any
) -> None:
    """Record how a goal stands. For `complete`, the gate judges the present checkout against the goal."""
    from omc.cli.progress import following
    from omc.runs import goal_runs
    from omc.runs.request import RunRequest

    ledger = Ledger(locate(), plan_id)
    goal = ledger.get(goal_id)
    exit_code = 0
    if wanted == "complete":
        exit_code = goal_runs.verify_goal(ledger, goal, RunRequest(**options), remark, following).exit_code
    else:
        refuse_unused(f"--status {wanted}", _as_flags(options))
        ledger.note(goal.id, wanted, remark)
    _print(ledger, as_json)
    sys.exit(exit_code)


@ultragoal.command()
@plan_option
@json_option
def status(plan_id: str | None, as_json: bool) -> None:
    """List a plan's goals with their evidence."""
    _print(Ledger(locate(), plan_id), as_json)


@ultragoal.command("list-plans")
@json_option
def list_plans(as_json: bool) -> None:
    """List this project's plans."""
    names = goals.plans(locate())
    if as_json:
        print_json(names)
    else:
        say("\n".join(names) or "There are no plans.")


def _as_flags(options: dict[str, Any]) -> dict[str, Any]:
    from omc.runs.request import flag_for

    return {flag_for(name): value for name, value in options.items()}


def _print(ledger: Ledger, as_json: bool) -> None:
    listed = ledger.existing()
    if as_json:
        print_json({"plan_id": ledger.plan, "goals": listed})
        return
    say(f"{ledger.plan}: {progress_bar(sum(goal.status == 'complete' for goal in listed), len(listed))}")
    print_table(("GOAL", "STATUS", "RUN", "EVIDENCE"), [_row(goal) for goal in listed])


def _row(goal: Goal) -> tuple[str, str, str, str]:
    if not goal.checkpoints:
        return goal.id, goal.status, "", ""
    last = goal.checkpoints[-1]
    return goal.id, goal.status, last.run or "", last.evidence or last.remark
