"""The commands for a ledger of goals."""

import secrets
import sys
from pathlib import Path
from typing import Any, cast

import click

from omc.cli.commands.run import gate_options, limit_options, read_task
from omc.cli.printing import json_option, print_json, print_table, say
from omc.cli.progress import following
from omc.core.errors import UsageError, refuse_unused
from omc.core.text import progress_bar, slug
from omc.engine.result import RunResult
from omc.hosts.briefing import with_knowledge
from omc.project.place import locate
from omc.runs import goals, launch, manage, store
from omc.runs.goals import Goal, Ledger
from omc.runs.options import GateOptions, ResumeOptions, RunOptions
from omc.runs.prepare import prepare_run
from omc.runs.prepare_verify import prepare_verify

RESUMABLE = ("paused", "blocked", "interrupted", "cancelled", "verified", "running")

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
    text = read_task(("-",) if from_stdin else (brief,) if brief else (), brief_file, may_be_empty=True)
    made_up = f"{slug(text or ''.join(given), 20)}-{secrets.token_hex(2)}" if auto_plan_id else goals.DEFAULT_PLAN
    ledger = Ledger(locate(), plan_id or made_up)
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
    if by_hand:
        refuse_unused("--by-hand", _as_flags(options))
    ledger, code = Ledger(locate(), plan_id), 0
    for goal in [ledger.get(goal_id)] if goal_id else ledger.existing():
        if goal.status == "complete":
            continue
        if goal.status == "failed" and not (retry_failed or goal_id):
            raise UsageError(f"{goal.id} has failed. Try it again with --retry-failed, or name a later goal.")
        ledger.note(goal.id, "in_progress")
        if by_hand:
            click.echo(
                f"{goal.objective}\n\nThen: omc ultragoal checkpoint --goal-id {goal.id} --status complete", err=True
            )
            break
        run = _run(ledger, goal, options)
        if ledger.record_run(goal.id, run).status != "complete":
            code = run.exit_code or 1
            break
    _print(ledger, as_json)
    sys.exit(code)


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
    ledger, code = Ledger(locate(), plan_id), 0
    goal = ledger.get(goal_id)
    if wanted == "complete":
        prepared = prepare_verify(goal.base, goal.task, cast(GateOptions, options))
        with following() as caller:
            run = launch.start(prepared, caller)
        ledger.record_run(goal.id, run, remark)
        code = run.exit_code
    else:
        refuse_unused(f"--status {wanted}", _as_flags(options))
        ledger.note(goal.id, wanted, remark)
    _print(ledger, as_json)
    sys.exit(code)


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


def _run(ledger: Ledger, goal: Goal, options: dict[str, Any]) -> RunResult:
    """Goes on with the goal's last run, if that only paused or was finished elsewhere. New terms need a new run."""
    has_new_terms = any(value for name, value in options.items() if not name.startswith("max_"))
    last = next((point.run for point in reversed(goal.checkpoints) if point.run in store.ids(None)), None)
    earlier = store.result_of(last) if last else None
    with following() as caller:
        if earlier and earlier.workflow != "verify" and earlier.status in RESUMABLE and not has_new_terms:
            run = launch.resume(earlier.id, "", cast(ResumeOptions, options | {"apply": True}), caller)
            return run if run.applied or run.status != "verified" else manage.apply(run.id).run
        prepared = prepare_run(goal.task, cast(RunOptions, options | {"apply": True}))
        ledger.note(goal.id, "in_progress", run=prepared.spec.id)
        return launch.start(with_knowledge(prepared), caller)


def _as_flags(options: dict[str, Any]) -> dict[str, Any]:
    return {f"--{name.replace('_', '-').replace('checks', 'check')}": value for name, value in options.items()}


def _print(ledger: Ledger, as_json: bool) -> None:
    listed = ledger.existing()
    if as_json:
        print_json({"plan_id": ledger.plan, "goals": listed})
        return
    say(f"{ledger.plan}: {progress_bar(sum(goal.status == 'complete' for goal in listed), len(listed))}")
    last = {goal.id: goal.checkpoints[-1] for goal in listed if goal.checkpoints}
    rows = [
        (
            goal.id,
            goal.status,
            *((point.run or "", point.evidence or point.remark) if (point := last.get(goal.id)) else ("", "")),
        )
        for goal in listed
    ]
    print_table(("GOAL", "STATUS", "RUN", "EVIDENCE"), rows)
