"""The members of a uv workspace, and which of them use which."""

from omc.toolchains.ecosystems.python.project import Project
from omc.toolchains.folder import Folder, strings, table
from omc.toolchains.workspaces import Workspace, by_names


def uv_members(folder: Folder) -> list[str]:
    """The globs for the members of a uv workspace, with `!` before those that it excludes."""
    declared = table(folder.toml("pyproject.toml"), "tool", "uv", "workspace")
    return strings(declared.get("members")) + [f"!{glob}" for glob in strings(declared.get("exclude"))]


def workspace(root: Folder) -> Workspace | None:
    if not (globs := uv_members(root)):
        return None
    projects = {folder.path: Project(folder) for folder in (root, *root.members("pyproject.toml", globs))}
    names = {path: project.name for path, project in projects.items()}
    return Workspace(root, by_names(names, {path: project.names_used for path, project in projects.items()}))
