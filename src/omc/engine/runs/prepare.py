"""Turns a request into a run's frozen spec. All that can be refused without running a check is refused here."""

import os
import re
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_camel

from omc.base.config.load import Loaded, load
from omc.base.config.schema import Config
from omc.base.errors import NotLoggedIn, UsageError
from omc.base.files import USER_FILE_LIMIT, read_user_file
from omc.base.git import CommitTree, Git
from omc.base.globs import matcher
from omc.base.project import Place, locate, prepare_history
from omc.base.redact import learn_dotenv, redact, redact_json
from omc.base.snapshot import snapshot_tree
from omc.base.text import clip, plain, some
from omc.crew.roster import Role, load_roster
from omc.crew.routing import assign, in_category
from omc.crew.workers import find_worker
from omc.crew.workers.claude_gateway import may_be_a_providers
from omc.engine import workflows
from omc.engine.execution.checkout import submodules
from omc.engine.gate.model import Check
from omc.engine.gate.toolchains import is_known_runner, kind_of
from omc.engine.interview import acceptance_checks
from omc.engine.plan import Plan
from omc.engine.plan_file import read_plan
from omc.engine.runs.options import GateOptions, RunOptions
from omc.engine.spec import Limits, Snapshot, Spec

SETTINGS_FROM_OPTIONS = ("worker", "reviewer", "routing", "permissions", "max_iterations", "max_cost", "max_time")
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")
SPEC_FILE = re.compile(r"(?<![\w/])\.omc/specs/[\w.-]+\.md")
MOST_IGNORED = 500
INSTRUCTIONS_LIMIT = 40_000
TRUNKS = ("origin/HEAD", "origin/main", "origin/master", "main", "master", "trunk", "@{upstream}", "HEAD")


@dataclass(frozen=True)
class Prepared:
    spec: Spec
    warnings: list[str]

    @property
    def limits(self) -> Limits:
        return Limits.model_validate(self.spec.config, from_attributes=True)


def prepare_run(task: str, options: RunOptions) -> Prepared:
    place, loaded = settings_for(options)
    plan, plan_file = None, options.get("plan")
    workflow = options.get("workflow") or ("execute" if plan_file else "ralph")
    stages = workflows.stages_of(workflow, loaded.config)
    if workflow == "execute" and not plan_file:
        if not os.path.isfile(Path(options.get("cwd", "."), task)):
            raise UsageError("The execute workflow needs a plan file. Give it with --plan; ralplan writes one.")
        plan_file, task = task, ""
    if plan_file:
        if "ralplan" in stages:
            raise UsageError(f"The workflow {workflow} makes its own plan, so it takes no --plan.")
        stated, plan = read_plan(Path(options.get("cwd", "."), plan_file))
        task, plan = task or stated, Plan.model_validate(redact_json(plan.model_dump()))
    fields: dict[str, Any] = {name: bool(options.get(name)) for name in ("fresh", "in_place", "apply")}
    for name in SPEC_FILE.findall(task[:1000])[:1]:
        task = f"{read_user_file(place.workspace / name)}\n{task.replace(name, '').strip(' @')}"
    listed = acceptance_checks(task)
    fields["acceptance"] = [Check(command=c, kind=kind_of(c), origin="plan") for c in listed if is_known_runner(c)]
    loaded.warnings.extend(
        f"The acceptance check `{check}` is not a known test runner. To run it, give it with --check."
        for check in listed
        if not is_known_runner(check) and check not in _texts(options, "checks")
    )
    return _prepare(place, loaded, options, goal=_goal(task), workflow=workflow, stages=stages, plan=plan, **fields)


def prepare_verify(base: str | None, goal: str | None, options: GateOptions) -> Prepared:
    place, loaded = settings_for(options)
    git = prepare_history(place)
    start = _merge_base(git, base)
    subjects = git.maybe("log", "--format=- %s", "--max-count=50", f"{start}..HEAD")
    told = f" Its commits say:\n\n{subjects}" if subjects else ""
    text = goal or f"Verify the present change.\n\nNo goal was given, so judge it on its own terms.{told}"
    prepared = _prepare(place, loaded, options, goal=_goal(text), workflow="verify", stages=("verify",))
    changes = {
        "subject": prepared.spec.base,
        "base": Snapshot(commit=start, tree=git.tree_of(start)),
        "goal_is_stated": bool(goal),
        "instructions": _instructions(CommitTree(git, start), place),
    }
    return replace(prepared, spec=prepared.spec.model_copy(update=changes))


def settings_for(options: Mapping[str, Any], place: Place | None = None) -> tuple[Place, Loaded]:
    place = place or locate(options.get("cwd", "."))
    learn_dotenv(place.workspace)
    return place, load(place, {to_camel(name): options.get(name) for name in SETTINGS_FROM_OPTIONS})


def require_workers(roles: Mapping[str, Role], config: Config, workspace: Path, max_cost: float | None) -> None:
    routes = [assign(role, config, tiers_up) for role in roles.values() for tiers_up in range(1 + 2 * role.writes)]
    for name in dict.fromkeys(route.worker for route in routes):
        worker = find_worker(name, config, workspace)
        models = [model for route in routes if route.worker == name for model in route.models]
        if max_cost and (unpriced := [model for model in models if not worker.has_price(model)]):
            raise UsageError(
                f"--max-cost cannot be kept: omc knows no price for the worker {name} with {unpriced[0]}. "
                "Use --max-iterations or --max-time instead."
            )
        try:
            worker.require_ready()
        except NotLoggedIn:
            if name != "claude" or not all(map(may_be_a_providers, models)):
                raise


def _prepare(place: Place, loaded: Loaded, options: Mapping[str, Any], **fields: Any) -> Prepared:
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
        roles = _cast(place, config, workflows.parts_in(fields["stages"]), options, warnings)
        headless = {part: role for part, role in roles.items() if part != "author" or not options.get("host")}
        require_workers(headless, config, place.workspace, config.max_cost)
    except UsageError as error:
        raise UsageError("\n".join([*warnings, str(error)])) from None
    git = prepare_history(place)
    base, uncommitted = _snapshot_workspace(git)
    tree = CommitTree(git, base.commit)
    if given and not any(map(is_protected, tree.files)):
        warnings.append(f"--protect {some(given)} matches no file.")
    ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    if dirty := [path for path in submodules(git) if _is_dirty(git.root / path)]:
        warnings.append(f"The run does not see the uncommitted changes inside the submodule {some(dirty)}.")
    spec = Spec(
        id=secrets.token_hex(4),
        place=place,
        base=base,
        uncommitted=uncommitted if place.has_git else (),
        ignored=tuple(git.names(*ignored)[:MOST_IGNORED]) if fields.get("in_place") else (),
        config=config,
        host=options.get("host"),
        roles=roles,
        instructions=_instructions(tree, place),
        trusted=loaded.trusted,
        checks=_checks(_texts(options, "checks"), config, place, tree),
        allow_failing=tuple(_texts(options, "allow_failing")),
        **fields,
    )
    return Prepared(spec, warnings)


def _goal(task: str) -> str:
    if len(task) > USER_FILE_LIMIT:
        raise UsageError(f"The task is over the limit of {USER_FILE_LIMIT:,} characters.")
    if not (goal := redact(plain(task)).strip()):
        raise UsageError('The task is empty. Say what to do, as in: omc run "add a /health endpoint with a test"')
    return goal


def _texts(options: Mapping[str, Any], name: str) -> list[str]:
    given = options.get(name) or ()
    texts = [text.strip() for text in ([given] if isinstance(given, str) else given)]
    if not all(texts):
        raise UsageError(f"--{name.replace('_', '-').removesuffix('s')} is empty.")
    return texts


def _cast(
    place: Place, config: Config, parts: Sequence[str], options: Mapping[str, Any], warnings: list[str]
) -> dict[str, Role]:
    """Flags beat what the config says about a role."""
    roster = load_roster(place, config)
    warnings += roster.warnings
    roles = {}
    for part in parts:
        role = roster.get(options.get("role") or "executor") if part == "author" else roster.get(part)
        if part == "author":
            role = in_category(role, options["category"], config) if options.get("category") else role
            role = role.model_copy(update={"model": options.get("model") or role.model})
            if assign(role, config).level == "read-only":
                raise UsageError(f"The {role.name} is read-only here, so it cannot be the author. Check `permissions`.")
        else:
            role = role.model_copy(update={"writes": False})
        flag = options.get("reviewer" if role.lane == "review" and not role.writes else "worker")
        roles[part] = role.model_copy(update={"worker": flag or role.worker})
    return roles


def _snapshot_workspace(git: Git) -> tuple[Snapshot, tuple[str, ...]]:
    if conflicted := {row.split("\t", 1)[1] for row in git.names("ls-files", "-z", "--unmerged")}:
        raise UsageError(
            f"There are unresolved conflicts in {some(sorted(conflicted))}. Resolve and `git add` them first."
        )
    head = git.commit_id("HEAD")
    tree = snapshot_tree(git, "HEAD" if head else None)
    if head and git.tree_of(head) == tree:
        return Snapshot(commit=head, tree=tree), ()
    commit = git.commit(tree, [head], "Uncommitted files at the start of an omc run\n")
    return Snapshot(commit=commit, tree=tree), tuple(git.changes(head or _empty_tree(git), commit))


def _merge_base(git: Git, named: str | None) -> str:
    if named and not git.commit_id(named):
        raise UsageError(f"--base: there is no commit named {named}.")
    for name in [named] if named else TRUNKS:
        if (commit := git.commit_id(name)) and (found := git.maybe("merge-base", commit, "HEAD")):
            return found
    if named:
        raise UsageError(f"--base: {named} shares no history with HEAD.")
    return git.commit(_empty_tree(git), [], "Nothing\n")


def _empty_tree(git: Git) -> str:
    return git("mktree")


def _is_dirty(folder: Path) -> bool:
    return (folder / ".git").exists() and bool(Git(folder)("status", "--porcelain"))


def _instructions(tree: CommitTree, place: Place) -> str:
    start = Path(place.start)
    paths = [str(folder / name) for folder in [*reversed(start.parents), start] for name in INSTRUCTION_FILES]
    texts = dict.fromkeys(text for path in paths if (text := tree.read(path).strip()) and text not in INSTRUCTION_FILES)
    return clip(redact(plain("\n\n".join(texts))), INSTRUCTIONS_LIMIT)


def _checks(given: list[str], config: Config, place: Place, tree: CommitTree) -> tuple[Check, ...] | None:
    """A check from the command line runs where it was typed; one from the config runs at the root."""
    commands, cwd = (given, place.start) if given else (config.checks, "")
    if commands is None:
        return None

    def relative(match: re.Match[str]) -> str:
        """A path into the workspace would test the user's files instead of the run's."""
        inner = match[1].strip("/")
        is_tracked = not inner or any(f"{path}/".startswith(f"{inner.partition('::')[0]}/") for path in tree.files)
        return os.path.relpath(".", cwd or ".") + match[1] if is_tracked else match[0]

    into_workspace = re.compile(
        rf"""(?<![\w/.-]){re.escape(str(place.workspace))}((?:/[^\s'";&|)]*)?)(?![^\s'";&|)])"""
    )
    commands = [into_workspace.sub(relative, command) for command in dict.fromkeys(commands)]
    return tuple(Check(command=command, cwd=cwd, kind=kind_of(command), origin="user") for command in commands)
