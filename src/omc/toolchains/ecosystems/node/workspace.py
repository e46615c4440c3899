"""The members of an npm, pnpm, yarn or bun workspace, and which of them use which."""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache

from omc.toolchains.folder import Folder, strings, table
from omc.toolchains.workspaces import Workspace, by_names

DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")


def member_globs(folder: Folder) -> list[str]:
    """The globs for a workspace's members, from pnpm-workspace.yaml or package.json."""
    declared = folder.json("package.json").get("workspaces")
    pnpm_workspace = folder.yaml("pnpm-workspace.yaml")
    if "packages" in pnpm_workspace:
        return strings(pnpm_workspace["packages"])
    return strings(table(declared).get("packages", declared))


@lru_cache(maxsize=4)  # each member asks again
def workspace(root: Folder) -> Workspace | None:
    if not (globs := member_globs(root)):
        return None
    members = [root, *root.members("package.json", globs)]
    names = {member.path: str(member.json("package.json").get("name") or member.path) for member in members}
    uses = {member.path: list(_names_used(member, names)) for member in members}
    return Workspace(root, by_names(names, uses))


def _names_used(member: Folder, names: dict[str, str]) -> Iterator[str]:
    manifest = member.json("package.json")
    for key in DEPENDENCIES:
        for name, version in table(manifest, key).items():
            yield name
            if alias := re.fullmatch(r"workspace:(@?[^@]+)@.*", str(version)):
                yield alias[1]
            elif path := re.fullmatch(r"(?:workspace|file|link|portal):(.+)", str(version)):
                yield names.get(posixpath.normpath(member.join(path[1])), name)
