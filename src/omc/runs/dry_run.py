"""Works out the setup, checks and tasks that a run would use. It runs none of them, and stores no run."""

import posixpath
from collections.abc import Sequence

from omc import toolchains
from omc.config.schema import Config
from omc.core.record import Record
from omc.core.redact import redact_json
from omc.git.repository import CommitTree
from omc.git.snapshot import snapshot_tree
from omc.project.place import Place, locate, prepare_history
from omc.runs import workspace
from omc.runs.job import Job, work_job
from omc.runs.planned_services import PlannedService, planned_services
from omc.runs.request import RunRequest
from omc.runs.settings import settings_for
from omc.toolchains.model import Check, Package, Tree
from omc.toolchains.recipes.choice import Choice, Findings, choose, with_setup
from omc.toolchains.recipes.learned import kept_proposal, proposal_file
from omc.toolchains.recipes.sources import read_recipes
from omc.toolchains.services.configured import service_folders
from omc.toolchains.table import toolchains_of

NO_TASK = "(no task)"


class PlannedCommand(Record):
    command: str
    cwd: str
    kind: str
    """`setup`, or the kind of check."""
    source: str


class LeftOutCommand(Record):
    command: str
    source: str
    reason: str


class PlannedTask(Record):
    id: str
    description: str
    source: str
    needs: tuple[str, ...] = ()
    checks: tuple[str, ...] = ()


class DryRun(Record):
    workflow: str
    setup: tuple[PlannedCommand, ...]
    checks: tuple[PlannedCommand, ...]
    services: tuple[PlannedService, ...]
    kept_recipe: tuple[PlannedCommand, ...]
    """What an agent has worked out in an earlier run. It is used if no test runs otherwise."""
    tasks: tuple[PlannedTask, ...]
    """In the order in which one author does them."""
    done: tuple[str, ...]
    """The ids and titles of the tasks that the plan marks as finished."""
    left_out: tuple[LeftOutCommand, ...]
    warnings: tuple[str, ...]


def dry_run(request: RunRequest) -> DryRun:
    place, loaded = settings_for(request.overrides, locate(request.cwd))
    job, loaded = work_job(request, place, loaded)
    git, config = prepare_history(place), loaded.config
    if request.start_from:
        from omc.runs import continuation

        files = continuation.starting_point(continuation.earlier_run(place, request)).base.commit
    else:
        files = snapshot_tree(git, "HEAD" if git.commit_id("HEAD") else None)
    tree = CommitTree(git, files)
    given = workspace.given_checks(request.checks, config, place, tree)
    folders = (*(job.plan.folders if job.plan else ()), *service_folders(config))
    touched = [posixpath.join(folder, "_") for folder in folders]
    guessed = toolchains.detect(tree, place.start, touched)
    recipes = read_recipes(tree, place.start, touched, guessed)
    choice = choose(recipes, guessed, Findings(), only_setup=given is not None)

    checks = [_planned(check, "--check" if request.checks else "`checks` in the config") for check in given or ()]
    checks += [_planned(check, "the task") for check in job.acceptance]
    if given is None:
        owners = {check: package for package in choice.packages for check in package.checks}
        checks += [_planned(check, _guessed_from(owners[check], tree)) for check in choice.checks]
    planned = DryRun(
        workflow=job.workflow,
        setup=tuple(_setup(choice, config, tree)),
        checks=tuple(checks),
        services=planned_services(config, tree, place.start),
        kept_recipe=tuple(_kept_recipe(place) if given is None else ()),
        tasks=tuple(_tasks(job, request)),
        done=tuple(job.plan.done) if job.plan else (),
        left_out=tuple(LeftOutCommand.model_validate(each, from_attributes=True) for each in choice.left_out),
        warnings=tuple(loaded.warnings),
    )
    return DryRun.model_validate(redact_json(planned.model_dump()))


def _planned(check: Check, source: str) -> PlannedCommand:
    return PlannedCommand(command=check.command, cwd=check.cwd, kind=check.kind, source=check.source or source)


def _setup(choice: Choice, config: Config, tree: Tree) -> Sequence[PlannedCommand]:
    commands: dict[tuple[str, str], PlannedCommand] = {}
    for package in with_setup(choice.packages, config.setup):
        source = _guessed_from(package, tree) if config.setup is None else "`setup` in the config"
        for setup in package.setup:
            shown = setup.label if "$OMC_OVERLAY_VENV" in setup.command else setup.command
            planned = PlannedCommand(command=shown, cwd=setup.cwd, kind="setup", source=setup.source or source)
            commands.setdefault((setup.cwd, setup.command), planned)
    return list(commands.values())


def _kept_recipe(place: Place) -> Sequence[PlannedCommand]:
    kept = kept_proposal(place.project, place.start)
    by_kind = {"setup": kept.setup, "build": kept.build, "test": [kept.test]} if kept else {}
    source = str(proposal_file(place.project, place.start))
    return [
        PlannedCommand(command=command, cwd=place.start, kind=kind, source=source)
        for kind, commands in by_kind.items()
        for command in commands
    ]


def _guessed_from(package: Package, tree: Tree) -> str:
    names = (name for toolchain in toolchains_of([package]) for name in toolchain.manifests)
    manifests = (path for name in names if (path := posixpath.join(package.cwd, name)) in tree.files)
    return f"guessed from {next(manifests, 'the names of the files')}"


def _tasks(job: Job, request: RunRequest) -> Sequence[PlannedTask]:
    source = str(request.plan or request.task)
    return [
        PlannedTask(
            id=task.id, description=task.description, source=source, needs=tuple(task.needs), checks=tuple(task.checks)
        )
        for task in (job.plan.in_order() if job.plan else ())
    ]
