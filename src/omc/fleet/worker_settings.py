"""What a machine makes of an order. Its own settings rule: an order can narrow them, and names no command to run."""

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
from omc.fleet.messages import Order
from omc.gate.checklist import with_setup
from omc.git.repository import CommitTree, Git

# These reach a program's command line, where they must not pass for an option.
NAME = re.compile(r"\w[\w.:/@\[\]-]*")
COMMIT = re.compile(r"[0-9a-f]{40,64}")


def refuse_if_odd(order: Order) -> None:
    step, role = order.step, order.role
    names = filter(None, [role.model, *(role.fallback_models or ()), *(step.conversation or "").split()[-1:]])
    if odd := [n for n in names if not NAME.fullmatch(n)] + [
        c for c in (step.commit, step.onto) if not COMMIT.fullmatch(c)
    ]:
        raise OmcError(f"{odd[0]!r} is not a name that this machine takes")


def role_for(asked: Role, roster: Roster, worker: str) -> Role:
    """The machine's own role of that name, or its executor, with the order's words and model."""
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


def step_for(order: Order, git: Git, config: Config) -> DoTask:
    """Setup, and the commands that the agent may run, come from the repository and the machine's config."""
    path = f".omc/{FILE_NAME}"
    project = validate(Config, jsonc.parse(CommitTree(git, order.base).read(path) or "{}", git.root / path), path)
    touched = [f"{folder}/_".lstrip("/") for folder in order.package_folders]
    packages = tuple(toolchains.detect(CommitTree(git, order.step.onto), order.start, touched))
    known = {*(project.checks or ()), *(config.checks or ()), *(c.command for each in packages for c in each.checks)}
    changes = {
        "packages": with_setup(packages, config.setup if project.setup is None else project.setup),
        "checks": tuple(c for c in order.step.checks if c.command in known or toolchains.is_known_runner(c.command)),
    }
    return order.step.model_copy(update=changes)


def is_as_trusted(git: Git, commit: str) -> bool:
    """`omc trust` was consent to the hooks and servers in the machine's clone, not to those of any commit."""
    changed = git.names("diff", "-z", "--name-only", "--no-renames", commit, "--")
    return not any(fnmatchcase(path, glob) for path in changed for glob in HOST_FILES_NEEDING_TRUST)


def _stricter(own: Mapping[str, Any], asked: Mapping[str, Any], kind: str) -> Any:
    ours, theirs = own.get(kind, "allow"), asked.get(kind, "allow")
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return ours | {pattern: decision for pattern, decision in theirs.items() if decision != "allow"}
    return theirs if ours == "allow" else ours if theirs == "allow" else "deny"
