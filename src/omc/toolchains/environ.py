"""Builds the environment in which commands see the checkout's code and tools, and leave the user's alone."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from omc.toolchains.base import EnvChanges
from omc.toolchains.model import Package
from omc.toolchains.table import all_toolchains
from omc.toolchains.working_folder import WorkingFolder, join_paths, split_paths


def environment(
    packages: Sequence[Package], cwd: str, checkout: Path, workspace: Path, env: Mapping[str, str]
) -> dict[str, str]:
    """The environment for setup, checks and the agent's shell in `cwd`. The folders in it need not exist yet."""
    where = WorkingFolder(packages, cwd, checkout, workspace, env)
    result = dict(env)
    program_folders: list[Path] = []
    for toolchain in all_toolchains():
        result = with_changes(result, toolchain.environment(where))
        program_folders += toolchain.program_folders(where)
    users_path = split_paths(env.get("PATH", os.defpath))
    result["PATH"] = join_paths([*program_folders, *where.entries_in_checkout("PATH"), *users_path])
    return result


def with_changes(env: Mapping[str, str], changes: EnvChanges) -> dict[str, str]:
    return {name: value for name, value in {**env, **changes}.items() if value is not None}
