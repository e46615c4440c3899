"""Profiles of permissions for Codex's own sandbox. Its built-in ones let a command read every file of the user's."""

import json
from collections.abc import Mapping
from pathlib import Path

from omc.agents.workers.contract import Job

READER = "omc-reader"


def reader_flags(job: Job, folder: Path, program: str) -> list[str]:
    """For a role that only reads: the system, its checkout and `folder`, where it starts, and few variables."""
    readable = [*always_readable(program), folder, job.cwd, *job.access.readable]
    files = dict.fromkeys(map(str, readable), "read")
    flags = profile_flags(READER, files, variables={}, has_network=False)
    return [*flags, '--config=shell_environment_policy.inherit="core"']


def profile_flags(name: str, files: Mapping[str, str], variables: Mapping[str, str], has_network: bool) -> list[str]:
    """`files` has "read" or "write" for each path that is not hidden. `variables` are set for each command."""
    settings = {
        "default_permissions": json.dumps(name),
        f"permissions.{name}.filesystem": _table(files),
        f"permissions.{name}.network.enabled": json.dumps(has_network),
        "shell_environment_policy.set": _table(variables),
        "features.shell_snapshot": "false",
    }
    return [f"--config={key}={value}" for key, value in settings.items()]


def always_readable(program: str) -> list[str | Path]:
    """The system's files, and Codex's own programs, which it starts again inside its sandbox."""
    path = Path(program).resolve()
    if "node_modules" in path.parts:
        return [":minimal", Path(*path.parts[: path.parts.index("node_modules") + 1])]
    is_in_package = (path.parent.parent / "codex-package.json").exists()  # its `rg` lies beside `bin`
    return [":minimal", path.parent.parent if is_in_package else path.parent]


def _table(values: Mapping[str, str]) -> str:
    pairs = (
        f"{json.dumps(key, ensure_ascii=False)}={json.dumps(value, ensure_ascii=False)}"
        for key, value in values.items()
    )
    return f"{{{','.join(pairs)}}}"
