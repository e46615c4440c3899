"""Turns a coordinator's request into this machine's worker settings.

The machine's own settings rule: a request can only narrow them, and cannot name a command to run.
"""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from omc import toolchains
from omc.agents.roster import Role, Roster
from omc.agents.routing import LEVELS
from omc.config import jsonc
from omc.config.load import FILE_NAME
from omc.config.schema import Config
from omc.config.trust import HOST_FILES_NEEDING_TRUST
from omc.config.validate import validate
from omc.core.errors import OmcError
from omc.engine.steps import DoTask
from omc.fleet.messages import TaskRequest
from omc.git.repository import CommitTree, Git
from omc.toolchains.recipes.choice import Findings, choose, with_setup
from omc.toolchains.recipes.sources import read_recipes

# These reach a program's command line, where they must not pass for an option.
NAME = re.compile(r"\w[\w.:/@\[\]-]*")
COMMIT = re.compile(r"[0-9a-f]{40,64}")


def validate_names(request: TaskRequest) -> None:
    """Raises if a model, conversation id or commit in the request is not safe to put on a command line."""
    step, role = request.step, request.role
    conversation_id = (step.conversation or "").split()[-1:]
    names = [role.model, *(role.fallback_models or ()), *conversation_id]
    invalid = [name for name in names if name and not NAME.fullmatch(name)]
    invalid += [commit for commit in (step.commit, step.onto) if not COMMIT.fullmatch(commit)]
    if invalid:
        raise OmcError(f"{invalid[0]!r} is not a name that this machine takes")


def role_for(asked: Role, roster: Roster, worker: str) -> Role:
    """The request's prompt and model, limited by the machine's own role of that name, or by its executor."""
    own = roster.get(asked.name if asked.name in roster.roles else "executor")
    chosen = {
        name: getattr(asked, name) or getattr(own, name) for name in ("model", "fallback_models", "reasoning_effort")
    }
    narrowed = {
        "permissions": min(own.permissions or "full", asked.permissions or "full", key=LEVELS.index),
        "permission": {
            kind: _stricter(own.permission, asked.permission, kind) for kind in own.permission | asked.permission
        },
        "web": own.web and asked.web,
        "code_tools": own.code_tools and asked.code_tools,
    }
    return asked.model_copy(update={"worker": worker, "writes": own.writes, **chosen, **narrowed})


def step_for(request: TaskRequest, git: Git, config: Config) -> DoTask:
    """The request's step, with its setup and allowed checks taken from the repository and the machine's config."""
    path = f".omc/{FILE_NAME}"
    project = validate(Config, jsonc.parse(CommitTree(git, request.base).read(path) or "{}", git.root / path), path)
    touched = [f"{folder}/_".lstrip("/") for folder in request.package_folders]
    guessed = toolchains.detect(CommitTree(git, request.step.onto), request.start, touched)
    recipes = read_recipes(CommitTree(git, request.base), request.start, touched, guessed)
    packages = choose(recipes, guessed, Findings()).packages
    known = {*(project.checks or ()), *(config.checks or ()), *(c.command for each in packages for c in each.checks)}
    changes = {
        "packages": with_setup(packages, config.setup if project.setup is None else project.setup),
        "checks": tuple(c for c in request.step.checks if c.command in known or toolchains.is_known_runner(c.command)),
    }
    return request.step.model_copy(update=changes)


def is_as_trusted(git: Git, commit: str) -> bool:
    """Whether a commit has the same hooks and servers as the machine's clone, to which `omc trust` consented."""
    changed = git.names("diff", "-z", "--name-only", "--no-renames", commit, "--")
    return not any(fnmatchcase(path, glob) for path in changed for glob in HOST_FILES_NEEDING_TRUST)


def _stricter(own: Mapping[str, Any], asked: Mapping[str, Any], kind: str) -> Any:
    """The stricter of two roles' rules for one kind of tool. Rules that cannot be merged give `deny`."""
    ours, theirs = own.get(kind, "allow"), asked.get(kind, "allow")
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours | {pattern: decision for pattern, decision in theirs.items() if decision != "allow"}
    if ours == "allow":
        return theirs
    if theirs == "allow":
        return ours
    return "deny"
