"""Turns a request into a run's frozen spec. All that can be refused without running a check is refused here."""

import os
import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_camel

from omc import workflows
from omc.agents.roster import Roster, load_roster
from omc.config.load import Loaded, load
from omc.config.schema import Config
from omc.core import as_typed
from omc.core.errors import UsageError
from omc.core.files import USER_FILE_LIMIT, read_user_file
from omc.core.globs import matcher
from omc.core.paths import state_dir
from omc.core.redact import learn_dotenv, redact
from omc.core.text import map_strings, plain, some
from omc.engine.spec import Limits, RemoteTasks, Research, Spec
from omc.git.repository import CommitTree
from omc.git.snapshot import LIST_IGNORED, exact_pattern
from omc.plans.interview import acceptance_checks
from omc.plans.plan import Plan
from omc.plans.plan_file import read_plan
from omc.project.place import Place, locate, prepare_history
from omc.runs import assign_roles, continuation, lookout, unused_options, workspace
from omc.runs.instructions import instructions_in
from omc.runs.options import RunOptions
from omc.toolchains import is_known_runner, kind_of
from omc.toolchains.commands import within_limit
from omc.toolchains.model import Check
from omc.toolchains.reach import evaluator_files

SETTINGS_FROM_OPTIONS = ("worker", "reviewer", "routing", "permissions", "max_iterations", "max_cost", "max_time")
SPEC_FILE = re.compile(r"(?<![\w/])\.omc/specs/[\w.-]+\.md")
ASKS_ONLY = re.compile(
    r"\s*(please )?(review|audit|explain|analy[sz]e|research|investigate|compare|summari[sz]e|assess|what|why|how)\b",
    re.I,
)
HAS_A_SECOND_PART = re.compile(r"\b(and|then|to|so)\b|[.,;:?\n] *\w")  # which the planner has to judge
MAX_EXPERIMENTS = 1000
MAX_IGNORED = 500


@dataclass(frozen=True)
class Prepared:
    spec: Spec
    warnings: list[str]

    @property
    def limits(self) -> Limits:
        return Limits.model_validate(self.spec.config, from_attributes=True)


def prepare_run(task: str, options: RunOptions, remote_tasks: RemoteTasks | None = None) -> Prepared:
    place, loaded = settings_for(options)
    plan, plan_file = None, options.get("plan")
    workflow = options.get("workflow") or ("team" if options.get("team") else "execute" if plan_file else "ralph")
    workflow = "autoresearch" if options.get("evaluator") and workflow == "ralph" else workflow
    stages = workflows.stages_of(workflow, loaded.config)
    if workflow == "execute" and not plan_file:
        if not os.path.isfile(Path(options.get("cwd", "."), task)):
            raise UsageError("The execute workflow needs a plan file. Give it with --plan; ralplan writes one.")
        plan_file, task = task, ""
    if plan_file:
        if "ralplan" in stages:
            raise UsageError(f"The workflow {workflow} makes its own plan, so it takes no --plan.")
        stated, plan = read_plan(Path(options.get("cwd", "."), plan_file))
        task = task or stated
    fields: dict[str, Any] = {name: bool(options.get(name)) for name in ("fresh", "in_place", "apply")}
    for name in SPEC_FILE.findall(task[:1000])[:1]:
        task = f"{read_user_file(place.workspace / name)}\n{task.replace(name, '').strip(' @')}"
    listed = list(map(within_limit, [*acceptance_checks(task), *_texts(options, "more_checks")]))
    fields["acceptance"] = [Check(command=c, kind=kind_of(c), origin="plan") for c in listed if is_known_runner(c)]
    loaded.warnings.extend(
        f"The acceptance check `{check}` is not a known test runner. To run it, give it with --check."
        for check in listed
        if not is_known_runner(check) and check not in _texts(options, "checks")
    )
    lineup = options.get("team") or _usual_lineup(workflow, stages, loaded.config)
    if lineup and options.get("host") and workflow != "team":
        lineup = ""  # the conversation's model is the author
    if (lineup or workflow == "autoresearch") and fields["in_place"]:
        raise UsageError(f"{workflow} needs worktrees of its own, so it cannot work in place.")
    if workflow == "team" and (
        ASKS_ONLY.match(task) and not (HAS_A_SECOND_PART.search(task) or plan or options.get("checks"))
    ):
        stages = ("split", "consult")
    if workflow == "autoresearch":
        loaded, fields["research"] = _research(place, loaded, options)
    fields |= {
        "goal": checked_goal(task),
        "workflow": workflow,
        "stages": stages,
        "plan": plan,
        "remote_tasks": remote_tasks,
    }
    return prepare_spec(place, loaded, {**options, "team": lineup}, **fields)


def prepare_question(question: str, workflow: str, options: RunOptions, **fields: Any) -> Prepared:
    """`team` names who is asked. In a folder that cannot be snapshotted, they get an empty one."""
    place, loaded = settings_for(options)
    try:
        prepare_history(place)
    except UsageError:
        (nowhere := state_dir() / "no-project").mkdir(exist_ok=True)
        place = Place(place.project, nowhere, "", has_git=False)
    return prepare_spec(
        place, loaded, options, goal=checked_goal(question), workflow=workflow, stages=("consult",), **fields
    )


def settings_for(options: Mapping[str, Any], place: Place | None = None) -> tuple[Place, Loaded]:
    place = place or locate(options.get("cwd", "."))
    learn_dotenv(place.workspace, everywhere=True)
    return place, load(place, {to_camel(name): options.get(name) for name in SETTINGS_FROM_OPTIONS})


def prepare_spec(
    place: Place, loaded: Loaded, options: Mapping[str, Any], roster: Roster | None = None, **fields: Any
) -> Prepared:
    """Snapshots the workspace and assigns the roles. `roster` takes the place of the project's own."""
    # A pattern on the command line may be meant from the root or from where it was typed.
    given = _texts(options, "protect")
    protect = [
        *loaded.config.protect,
        *given,
        *(f"{place.start}/{glob.removeprefix('./')}" for glob in given if place.start),
    ]
    is_protected, _ = matcher(protect), matcher(loaded.config.test_paths)
    config = loaded.config.model_copy(update={"protect": protect})
    warnings = list(loaded.warnings)
    try:
        roster = roster or load_roster(place, config)
        warnings += roster.warnings
        plan, is_remote = fields.get("plan"), bool(fields.get("remote_tasks"))
        assignments = assign_roles.assemble(roster, config, options, fields["stages"], plan, is_remote, place.workspace)
    except UsageError as error:
        raise UsageError("\n".join([*warnings, str(error)])) from None
    config, fields["stages"] = assignments.config, assignments.stages
    unused_options.refuse(options, fields["workflow"], assignments.stages)
    git = prepare_history(place)
    earlier = continuation.earlier_run(place, options) if options.get("start_from") else None
    found = continuation.starting_point(earlier) if earlier else workspace.snapshot_workspace(git)
    hidden = as_typed.kept(earlier.id) if earlier else {}
    fields |= _with_placeholders(fields, hidden)
    base, uncommitted = found.base, found.uncommitted
    tree = CommitTree(git, base.commit)
    if "consult" not in assignments.stages:
        warnings += [f"Lookout: {finding}" for finding in lookout.for_a_run(fields["goal"], uncommitted)]
    if given and not any(map(is_protected, tree.files)):
        warnings.append(f"--protect {some(given)} matches no file.")
    spec = Spec(
        id=secrets.token_hex(4),
        place=place,
        base=base,
        uncommitted=uncommitted,
        tracked=found.tracked,
        private=found.private,
        nested=found.nested,
        head=workspace.head_of(git),
        ignored=tuple(git.names(*LIST_IGNORED)[:MAX_IGNORED]) if fields.get("in_place") else (),
        config=config,
        host=options.get("host"),
        roles=assignments.roles,
        members=assignments.members,
        parent=options.get("parent") or os.environ.get("OMC_RUN_ID"),
        conversation=options.get("conversation", ""),
        instructions=instructions_in(tree, place, hidden),
        secrets=hidden,
        trusted=loaded.trusted,
        lifts_cost_limit="max_cost" in config.model_fields_set and config.max_cost is None,
        checks=workspace.given_checks(_texts(options, "checks"), config, place, tree),
        allow_failing=tuple(_texts(options, "allow_failing")),
        **fields,
    )
    return Prepared(continuation.going_on_from(earlier, spec) if earlier else spec, warnings)


def _with_placeholders(fields: Mapping[str, Any], hidden: as_typed.Secrets) -> dict[str, Any]:
    """The fields that hold the user's own words, with their secrets moved to `hidden`."""
    hide = partial(as_typed.hide, secrets=hidden)
    plan, acceptance = fields.get("plan"), fields.get("acceptance", ())
    return {
        "goal": hide(fields["goal"]),
        "plan": plan and Plan.model_validate(map_strings(plan.model_dump(), hide)),
        "acceptance": [check.model_copy(update={"command": hide(check.command)}) for check in acceptance],
    }


def _usual_lineup(workflow: str, stages: Sequence[str], config: Config) -> str:
    if workflow != "team" and (config.autopilot.execution != "team" or not {"ralplan", "execution"} <= set(stages)):
        return ""
    return ",".join(name if name[0].isdigit() else f"1:{name}" for name in config.autopilot.team.agent_types) or "3"


def _research(place: Place, loaded: Loaded, options: RunOptions) -> tuple[Loaded, Research]:
    """Its limits end the search, not the run. Whatever the evaluator runs is protected."""
    config = loaded.config
    if not ((evaluator := options.get("evaluator")) and config.max_time):
        raise UsageError("autoresearch needs --evaluator, a command that prints a number, and --max-time.")
    if redact(evaluator) != evaluator:
        raise UsageError("The evaluator holds a secret. Put it in an environment variable.")
    most = config.max_iterations if "max_iterations" in config.model_fields_set else MAX_EXPERIMENTS
    terms = Research(
        evaluator=evaluator,
        cwd=place.start,
        minimize=bool(options.get("minimize")),
        seconds=config.max_time,
        experiments=most,
    )
    own = list(map(exact_pattern, evaluator_files(place.workspace, evaluator, place.start)))
    if not (own or options.get("protect") or config.protect):
        loaded.warnings.append("The evaluator runs no script that omc could protect. Name its files with --protect.")
    changes = {"max_time": None, "max_iterations": most, "protect": [*config.protect, *own]}
    return replace(loaded, config=config.model_copy(update=changes)), terms


def checked_goal(task: str) -> str:
    if len(task) > USER_FILE_LIMIT:
        raise UsageError(f"The task is over the limit of {USER_FILE_LIMIT:,} characters.")
    if not (goal := plain(task).strip()):
        raise UsageError('The task is empty. Say what to do, as in: omc run "add a /health endpoint with a test"')
    return goal


def _texts(options: Mapping[str, Any], name: str) -> list[str]:
    given = options.get(name) or ()
    texts = [text.strip() for text in ([given] if isinstance(given, str) else given)]
    if not all(texts):
        raise UsageError(f"--{name.replace('_', '-').removesuffix('s')} is empty.")
    return texts
