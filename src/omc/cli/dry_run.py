"""Prints what `--dry-run` found."""

from collections.abc import Iterable
from dataclasses import replace

from omc.cli.printing import print_json, say, warn
from omc.core.text import one_line
from omc.runs.dry_run import NO_TASK, PlannedCommand, PlannedTask, dry_run
from omc.runs.planned_services import PlannedService
from omc.runs.request import RunRequest


def print_dry_run(request: RunRequest, as_json: bool) -> None:
    planned = dry_run(request if request.task or request.plan else replace(request, task=NO_TASK))
    warn(planned.warnings)
    if as_json:
        print_json(planned)
        return
    _section("Setup", (_command(each, each.command) for each in planned.setup), "None.")
    _section("Checks", (_command(each, f"{each.kind}: {each.command}") for each in planned.checks), "None was found.")
    _section(
        "If no test runs with those", (_command(each, f"{each.kind}: {each.command}") for each in planned.kept_recipe)
    )
    _section("Services", map(_service, planned.services))
    _section("Tasks", map(_task, planned.tasks))
    if planned.done:
        say("\n".join(["Done already", *(f"  {task}" for task in planned.done), ""]))
    _section("Left out", ((each.command, f"{each.source}: {each.reason}") for each in planned.left_out))
    say("Nothing was run. In a run, a command that cannot work on this machine gives way to the next source.")


def _section(title: str, rows: Iterable[tuple[str, str]], if_empty: str = "") -> None:
    lines = ["  {}\n      {}".format(text.replace("\n", "\n  "), detail) for text, detail in rows]
    if lines or if_empty:
        say("\n".join([title, *(lines or [f"  {if_empty}"]), ""]))


def _command(planned: PlannedCommand, text: str) -> tuple[str, str]:
    return f"{text} (in {planned.cwd})" if planned.cwd else text, planned.source


def _service(service: PlannedService) -> tuple[str, str]:
    what = service.command or f"running already on port {service.port}"
    where = f" (in {service.cwd})" if service.cwd else ""
    loads = f"; loads {', '.join(service.pages)}" if service.pages else ""
    when = " if the change concerns it" if service.is_detected else ""
    return f"{service.name}: {what}{where}", f"{service.source}{loads}{when}"


def _task(task: PlannedTask) -> tuple[str, str]:
    details = [task.source, *([f"after {', '.join(task.needs)}"] if task.needs else [])]
    details += [f"check: {check}" for check in task.checks]
    title = task.description.partition("\n\n")[0]
    return f"{task.id}: {one_line(title)}", "; ".join(details)
