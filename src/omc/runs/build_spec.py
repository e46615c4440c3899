"""Builds a run's `Spec` from its request, its job, the settings and a snapshot of the workspace."""

import os
import secrets
from dataclasses import replace
from functools import partial

from omc.agents.roster import Roster, load_roster
from omc.config.load import Loaded
from omc.config.schema import Config
from omc.core import as_typed
from omc.core.errors import UsageError
from omc.core.globs import matcher
from omc.core.text import map_strings, some
from omc.engine.spec import Spec
from omc.git.repository import CommitTree
from omc.git.snapshot import LIST_IGNORED
from omc.plans.plan import Plan
from omc.project.place import Place, prepare_history
from omc.runs import continuation, lookout, store, unused_options, workspace
from omc.runs.assign_roles import assign_roles
from omc.runs.instructions import instructions_in
from omc.runs.job import Job
from omc.runs.request import RunRequest
from omc.toolchains.services.configured import refuse_unusable_services

MAX_IGNORED = 500


def build_spec(
    request: RunRequest,
    job: Job,
    place: Place,
    loaded: Loaded,
    roster: Roster | None = None,
    start_tree: str | None = None,
) -> tuple[Spec, list[str]]:
    """Returns the spec and the warnings for the user.

    `roster` is used in place of the project's roles, and `start_tree` in place of the present files.
    """
    config = _with_protected_patterns(loaded.config, request, place)
    refuse_unusable_services(config)
    is_protected = matcher(config.protect)
    matcher(config.test_paths)  # raises now if a pattern is invalid
    warnings = list(loaded.warnings)
    try:
        roster = roster or load_roster(place, config)
        warnings += roster.warnings
        assignments = assign_roles(request, job, roster, config, place.workspace)
    except UsageError as error:
        # A warning, such as one about a setting that was ignored, is often the cause.
        raise UsageError("\n".join([*warnings, str(error)])) from None
    config = assignments.config
    job = replace(job, stages=assignments.stages)
    unused_options.refuse(request, job)

    git = prepare_history(place)
    earlier = continuation.earlier_run(place, request) if request.start_from else None
    if earlier:
        start = continuation.starting_point(earlier)
    else:
        start = workspace.snapshot_workspace(git, request.in_place, start_tree)
    hidden = as_typed.kept(earlier.id) if earlier else {}
    job = _with_placeholders(job, hidden)
    tree = CommitTree(git, start.base.commit)
    if "consult" not in job.stages:
        asked = "\n\n".join([job.goal, *(task.description for task in job.plan.tasks)]) if job.plan else job.goal
        warnings += [f"Lookout: {finding}" for finding in lookout.for_a_run(asked, start.uncommitted)]
    if request.protect and not any(map(is_protected, tree.files)):
        warnings.append(f"--protect {some(request.protect)} matches no file.")

    parent = request.parent or os.environ.get("OMC_RUN_ID")
    spec = Spec(
        id=secrets.token_hex(4),
        goal=job.goal,
        workflow=job.workflow,
        stages=job.stages,
        plan=job.plan,
        plan_is_unclear=job.plan_is_unclear,
        acceptance=job.acceptance,
        research=job.research,
        place=place,
        base=start.base,
        uncommitted=start.uncommitted,
        tracked=start.tracked,
        private=start.private,
        nested=start.nested,
        head=workspace.head_of(git),
        ignored=tuple(git.names(*LIST_IGNORED)[:MAX_IGNORED]) if request.in_place else (),
        config=config,
        roles=assignments.roles,
        fallback_reviewers=assignments.fallback_reviewers,
        members=assignments.members,
        instructions=instructions_in(tree, place, hidden),
        secrets=hidden,
        trusted=loaded.trusted,
        lifts_cost_limit="max_cost" in config.model_fields_set and config.max_cost is None,
        needs_costs=bool(loaded.config.max_cost) or bool(parent and store.needs_costs(parent)),
        checks=workspace.given_checks(request.checks, config, place, tree),
        allow_failing=tuple(request.allow_failing),
        remote_tasks=request.remote_tasks,
        host=request.host,
        parent=parent,
        conversation=request.conversation,
        fresh=bool(request.fresh),
        in_place=bool(request.in_place),
        apply=bool(request.apply),
    )
    if earlier:
        spec = continuation.inherit(earlier, spec)
    return spec, warnings


def _with_protected_patterns(config: Config, request: RunRequest, place: Place) -> Config:
    """A `--protect` pattern may be meant from the root or from the folder where it was typed, so both count."""
    patterns = [*config.protect, *request.protect]
    if place.start:
        patterns += [f"{place.start}/{pattern.removeprefix('./')}" for pattern in request.protect]
    return config.model_copy(update={"protect": patterns})


def _with_placeholders(job: Job, hidden: as_typed.Secrets) -> Job:
    """Replaces each secret in the user's own words by a placeholder, and adds the secret to `hidden`."""
    hide = partial(as_typed.hide, secrets=hidden)
    return replace(
        job,
        goal=hide(job.goal),
        plan=job.plan and Plan.model_validate(map_strings(job.plan.model_dump(), hide)),
        acceptance=tuple(check.model_copy(update={"command": hide(check.command)}) for check in job.acceptance),
    )
