"""Which of a repository's Go modules are built from each other's files, through go.work or `replace`."""

import re

from omc.toolchains.folder import Folder
from omc.toolchains.workspaces import Workspace

MAX_SOURCES_READ = 300


def workspace(root: Folder) -> Workspace | None:
    """The workspace of a go.work, or else, at the repository's root, that of all its modules."""
    if root.has("go.work"):
        text = re.sub(r"//.*", "", root.read("go.work"))
        listed = " ".join(block or line for block, line in re.findall(r"\buse\s*(?:\(([^)]*)\)|(.*))", text))
        names = (quoted or plain for quoted, plain in re.findall(r'"([^"]+)"|(\S+)', listed))
        modules = [module for name in names if (module := root.child(name)).has("go.mod")]
        return Workspace(root, _through_imports(modules))
    modules = [] if root.path else root.members("go.mod", ["**"])
    if not modules:
        return None
    modules += [root] if root.has("go.mod") else []
    return Workspace(root, {module.path: _replaced(module) for module in modules}, shares_root_files=False)


def _replaced(module: Folder) -> set[str]:
    return {module.child(path).path for path in re.findall(r"=>\s*(\.\S*)", module.read("go.mod"))}


def _through_imports(modules: list[Folder]) -> dict[str, set[str]]:
    """A module of a workspace need not require those that it imports. With too much to read, each may use all."""
    paths = {module.path for module in modules}
    sources = {module.path: module.tests((".go",), "", ["go.mod"], marker=".go") for module in modules}
    if sum(map(len, sources.values())) > MAX_SOURCES_READ:
        return dict.fromkeys(paths, paths)
    names = {module.path: re.findall(r'(?m)^module\s+"?([^\s"]+)', module.read("go.mod")) for module in modules}
    dependencies = {}
    for module in modules:
        text = module.read(*sources[module.path])
        dependencies[module.path] = {
            path for path in paths for name in names[path] if re.search(f'"{re.escape(name)}["/]', text)
        }
    return dependencies
