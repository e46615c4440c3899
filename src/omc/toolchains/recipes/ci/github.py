"""GitHub Actions: the Linux jobs that a pull request starts."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from omc.toolchains.folder import Folder, strings, table
from omc.toolchains.recipes.ci.actions import may_be_a_check, script_of
from omc.toolchains.recipes.ci.expressions import Partial, interpolate, may_hold, resolve, surely_holds
from omc.toolchains.recipes.ci.path_filters import Scope
from omc.toolchains.recipes.documents import as_text, tables, text, yaml_document
from omc.toolchains.recipes.matrix import MAX_JOBS_OF_A_MATRIX, NOT_LINUX, cells
from omc.toolchains.recipes.model import ROOT, SECRET, TEMPORARY, UNKNOWN, Job, Step
from omc.toolchains.recipes.variables import constant_outputs

_Jobs = Mapping[str, dict[str, Any]]

AGENT_SETUP_JOB = "copilot-setup-steps"
MAX_NESTING = 4
_WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
_STATUS_FUNCTION = re.compile(r"\b(always|cancelled|failure)\(")
_FOR_CHECKS = re.compile(r"(ci|codecov|coverage)\b", re.I)
_CHECKING_JOB = re.compile(r"validate|lint|checks?|(unit[-_]?)?tests?", re.I)
_PULL_REQUEST = Partial(draft=False, labels=[], merged=False, title="", body="", user={"login": "user"})
_GITHUB = Partial(
    event_name="pull_request",
    event=Partial(pull_request=_PULL_REQUEST, action="synchronize", inputs={}, head_commit={}, schedule=None, label={}),
    ref="refs/pull/1/merge",
    ref_name="1/merge",
    ref_type="branch",
    head_ref="change",
    actor="user",
    workspace=ROOT,
    token=SECRET,
)
_PUSH = Partial(_GITHUB, event_name="push", ref="refs/heads/change", ref_name="change", head_ref="")
_CONTEXTS: dict[str, object] = {
    "github": _GITHUB,
    "runner": Partial(os="Linux", arch="X64", temp=TEMPORARY, workspace=ROOT, debug=""),
    "secrets": SECRET,
    "inputs": {},
    "matrix": {},
    "vars": {},
}


@dataclass(frozen=True)
class _Place:
    """Where steps stand, and what they inherit there."""

    root: Folder
    source: str
    contexts: Mapping[str, object]
    env: Mapping[str, str]
    defaults: Mapping[str, object]
    nesting: int = 0
    runs_on_every_push: bool = False

    @property
    def values(self) -> dict[str, object]:
        return {**self.contexts, "env": Partial(self.env)}

    def within(self, part: Mapping[str, Any], **contexts: object) -> "_Place":
        """The place inside a workflow, job or step, with its `env` and `defaults`."""
        place = replace(self, contexts={**self.contexts, **contexts})
        own = {name: interpolate(value, place.values) for name, value in table(part, "env").items()}
        return replace(place, env={**self.env, **own}, defaults={**self.defaults, **table(part, "defaults", "run")})


def workflow_files(root: Folder) -> list[str]:
    return sorted(filter(_WORKFLOW.fullmatch, root.commit.paths_containing(".github/workflows/")))


def pull_request_jobs(root: Folder, scope: Scope) -> list[Job]:
    """The jobs for pull requests and pushes to any branch. Without such, the jobs for pushes to some branches."""
    by_rank: dict[int, list[str]] = {0: [], 1: [], 2: []}
    has_pull_request_workflow = False
    for path in workflow_files(root):
        workflow = yaml_document(root.read(path))
        rank, trigger = _trigger(_events(workflow))
        if rank is None or AGENT_SETUP_JOB in table(workflow, "jobs"):
            continue
        has_pull_request_workflow |= rank < 2
        if "paths" not in trigger or scope.concerns(strings(trigger["paths"])):
            by_rank[rank].append(path)
    paths = by_rank[0] + by_rank[1] if has_pull_request_workflow else by_rank[2]
    return [job for path in paths for job in workflow_jobs(root, path)]


def workflow_jobs(root: Folder, path: str, inputs: Mapping[str, object] | None = None, nesting: int = 0) -> list[Job]:
    workflow = yaml_document(root.read(path))
    declared = table(workflow, "on", "workflow_call", "inputs") if inputs is not None else {}
    events = _events(workflow)
    outside = _Place(
        root, path, _CONTEXTS, {}, {}, nesting, _trigger({"push": events.get("push", {"tags": ""})})[0] == 1
    )
    place = outside.within(workflow, inputs=_with_defaults(inputs or {}, declared, outside))
    jobs = {name: table(written) for name, written in table(workflow, "jobs").items()}
    return [job for name, written in jobs.items() for job in _jobs(place, name, written, _needed(name, jobs))]


def _needed(name: str, jobs: _Jobs) -> _Jobs:
    """The jobs that have to end before this one starts."""
    names = [name]
    for each in names:
        names += [other for other in strings(jobs[each].get("needs")) if other in jobs and other not in names]
    return {each: jobs[each] for each in names[1:]}


def _events(workflow: dict[str, Any]) -> dict[str, Any]:
    on = workflow.get("on", workflow.get("true"))  # a tool that rewrites YAML may have taken `on` for a boolean
    return table(on) or dict.fromkeys(strings(on))


def _trigger(events: dict[str, Any]) -> tuple[int | None, dict[str, Any]]:
    """How closely a workflow is tied to pull requests, from 0 to 2 or None, and the settings of that trigger."""
    types = strings(table(events, "pull_request").get("types", "opened"))
    if "pull_request" in events and {"opened", "synchronize"} & set(types):
        return 0, table(events, "pull_request")
    if "merge_group" in events:
        return 0, {}
    push = table(events, "push")
    if "push" not in events or ("tags" in push and not {"branches", "branches-ignore"} & set(push)):
        return None, {}
    return (1 if {"*", "**"} & set(strings(push.get("branches", "*"))) else 2), push


def _jobs(workflow: _Place, name: str, job: dict[str, Any], needed: _Jobs) -> Iterator[Job]:
    """One for each Linux cell of the job's matrix, nearest first."""
    runs_regardless = any(_STATUS_FUNCTION.search(as_text(each.get("if"))) for each in (job, *needed.values()))
    if not (runs_regardless or all(_is_wanted(each, workflow) for each in needed.values())):
        return
    follows_a_deployment = any(
        _deploys(other, each, workflow) and _is_wanted(each, workflow) for other, each in needed.items()
    )
    matrix = resolve(table(job, "strategy").get("matrix", {}), workflow.values)
    is_unknown = not isinstance(matrix, dict) or UNKNOWN in as_text(matrix.get("include"))
    all_cells = [Partial(cell) if is_unknown else cell for cell in cells(table(matrix))]
    places = [replace(workflow.within(job, matrix=cell), source=f"{workflow.source}, job {name}") for cell in all_cells]
    for number, place in enumerate([place for place in places if _runs_here(job, place)][:MAX_JOBS_OF_A_MATRIX]):
        called = text(job.get("uses"))
        if called.startswith("./") and place.nesting < MAX_NESTING:
            inputs = table(resolve(table(job, "with"), place.values))
            for inner in workflow_jobs(place.root, called[2:], inputs, place.nesting + 1):
                yield replace(inner, is_further_cell=inner.is_further_cell or number > 0)
            continue
        steps = list(_steps(place, job.get("steps")))
        if called:
            steps = [Step(f"uses: {called}", place.source, left_out="it is a workflow of another repository")]
        reason = "it runs after a deployment" if follows_a_deployment else ""
        reason = "its job deploys" if _deploys(name, job, place) else reason
        steps = [replace(step, left_out=step.left_out or reason, service=_service(job, place)) for step in steps]
        yield Job(f"{posixpath.basename(workflow.source)} {name}", tuple(steps), is_further_cell=number > 0)


def _runs_here(job: dict[str, Any], place: _Place) -> bool:
    machine = as_text(resolve(job.get("runs-on", job.get("with")), place.values))
    is_optional = surely_holds(job.get("continue-on-error"), place.values)
    return _is_wanted(job, place) and not is_optional and not NOT_LINUX.search(machine)


def _is_wanted(job: dict[str, Any], place: _Place) -> bool:
    if may_hold(job.get("if"), place.values):
        return True
    # A job may skip pull requests only so as not to run twice.
    return place.runs_on_every_push and may_hold(job.get("if"), {**place.values, "github": _PUSH})


def _deploys(name: str, job: dict[str, Any], place: _Place) -> bool:
    """A job may also name an environment only for its secrets, or so that someone has to approve it."""
    environment = resolve(job.get("environment"), place.values)
    target = as_text(table(environment).get("name", environment))
    is_for_checks = _FOR_CHECKS.match(target) or (_CHECKING_JOB.fullmatch(name) and "prod" not in target.lower())
    return bool(target) and as_text(table(environment).get("deployment")) != "false" and not is_for_checks


def _service(job: dict[str, Any], place: _Place) -> str:
    services = table(resolve(table(job, "services"), place.values))
    return next((name for name, service in services.items() if table(service).get("image", service)), "")


def _steps(job: _Place, written: object) -> Iterator[Step]:
    own_folder = ""
    earlier = Partial()
    for number, step in enumerate(tables(written), 1):
        place = job.within(step, steps=earlier)
        if not may_hold(step.get("if"), place.values):
            continue
        title = interpolate(step.get("name"), place.values).replace(UNKNOWN, "").replace(SECRET, "").strip()
        source = f'{place.source}, step "{title}"' if title else f"{place.source}, step {number}"
        action = text(step.get("uses")).partition("@")[0]
        inputs = {name: interpolate(value, place.values) for name, value in table(step, "with").items()}
        if action == "actions/checkout" and "repository" not in inputs:
            own_folder = posixpath.normpath(inputs.get("path") or ".")
        if action.startswith("./"):
            yield from _composite_steps(replace(place, source=source), action, inputs)
            continue
        settings = inputs if action else {**place.defaults, **step}
        cwd = interpolate(settings.get("working-directory"), place.values).replace(ROOT, ".")
        shell = "" if action else interpolate(settings.get("shell"), place.values)
        script = script_of(action, inputs) if action else interpolate(step.get("run"), place.values)
        if script:
            earlier[text(step.get("id"))] = Partial(outputs=Partial(constant_outputs(script)))
            yield Step(
                script,
                source,
                title,
                cwd=posixpath.relpath(f"/{cwd or '.'}", f"/{own_folder}") if cwd else "",
                env=_without_needless_secrets(place.env, table(step, "env"), script),
                pipefail=shell == "bash" or "pipefail" in shell,
                may_fail=surely_holds(step.get("continue-on-error"), place.values),
                is_shell=bool(re.match(r"(\S*/)?(ba)?sh\b|pwsh$|$", shell)),
            )
        elif may_be_a_check(action):
            yield Step(f"uses: {action}", source, title, left_out="it is an action that only GitHub can run")


def _composite_steps(place: _Place, folder: str, inputs: Mapping[str, str]) -> Iterator[Step]:
    folder = posixpath.normpath(folder)
    files = place.root.has(*(posixpath.normpath(f"{folder}/action.{ending}") for ending in ("yml", "yaml")))
    if not files or place.nesting >= MAX_NESTING:
        return
    action = yaml_document(place.root.read(files[0]))
    contexts = {
        **place.contexts,
        "inputs": _with_defaults(inputs, table(action, "inputs"), place),
        "github": Partial(_GITHUB, action_path=f"{ROOT}/{folder}"),
    }
    inside = replace(place, contexts=contexts, defaults={}, nesting=place.nesting + 1)
    yield from _steps(inside, table(action, "runs").get("steps"))


def _with_defaults(given: Mapping[str, object], declared: Mapping[str, object], place: _Place) -> dict[str, object]:
    return {name: resolve(table(about).get("default"), place.values) for name, about in declared.items()} | dict(given)


def _without_needless_secrets(env: Mapping[str, str], own: Mapping[str, object], script: str) -> dict[str, str]:
    """A secret that a whole job gets is seldom meant for its checks, so only a step that names it needs it."""
    return {name: value for name, value in env.items() if SECRET not in value or name in own or name in script}
