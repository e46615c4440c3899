"""Finds the members of a workspace whose tests cannot see a change, going by all of their files."""

import posixpath
import re
from collections.abc import Iterable, Sequence, Set

from omc.toolchains.ecosystems.node.detection import MANAGERS
from omc.toolchains.ecosystems.node.workspace import workspace
from omc.toolchains.folder import Folder, table
from omc.toolchains.workspaces import Search, Workspace, is_document

_QUOTES = "\"'`"
_PARENT_FOLDERS = rf"(^|[^.])(\.\.[/{_QUOTES}][/{_QUOTES}, ]*)+"
# They list the members, and load none.
_LISTS = ("package.json", "pnpm-workspace.yaml", *(lock for manager in MANAGERS.values() for lock in manager.locks))


def unaffected_members(root: Folder, changed: Sequence[str], search: Search) -> set[str]:
    """The members that have no changed file, and that neither use nor name an affected member, nor look outside."""
    members = workspace(root)
    if not members or any(not path.startswith(root.join("")) and not is_document(path) for path in changed):
        return set()
    every = members.dependencies.keys() - {root.path}
    affected = _affected_through(members, changed, every)
    if root.path in affected or affected >= every:
        return set()
    new = affected | set(_looking_outside(search, every - affected))
    affected = set()
    while new:
        affected |= new
        naming = [path for path, _ in search(_any_name_of(root, new)) if _may_load(root, path)]
        new = _affected_through(members, [*naming, *_in_each(new)], every) - affected
        if root.path in new:
            return set()
    return every - affected


def _affected_through(members: Workspace, paths: Sequence[str], every: Set[str]) -> set[str]:
    holding = {member for path in paths for member in _holding(path, every)}
    return members.affected_by([*paths, *_in_each(holding)])


def _holding(path: str, members: Iterable[str]) -> list[str]:
    """The members in whose folder the file is. One may lie inside another."""
    return [member for member in members if path.startswith(f"{member}/")]


def _in_each(members: Iterable[str]) -> list[str]:
    return [f"{member}/package.json" for member in members]


def _may_load(root: Folder, path: str) -> bool:
    return path.startswith(root.join("")) and path not in root.has(*_LISTS) and not path.endswith(".md")


def _looking_outside(search: Search, members: Set[str]) -> Iterable[str]:
    """The members with a relative path that leads out of their folder. A shared tsconfig is searched for names."""
    for path, text in search(_PARENT_FOLDERS):
        if not re.fullmatch(r"tsconfig.*\.json|.*\.md", posixpath.basename(path)):
            leaves = (member for member in members if text.count("..") > path.removeprefix(f"{member}/").count("/"))
            yield from _holding(path, leaves)


def _any_name_of(root: Folder, members: Iterable[str]) -> str:
    """A pattern for these members' names in an import, a path or an option, and for the names of their programs."""
    names: set[str] = set()
    programs: set[str] = set()
    for member in members:
        manifest = Folder(root.commit, member).json("package.json")
        name = str(manifest.get("name") or member)
        names |= {name, posixpath.basename(member)}
        if manifest.get("bin"):
            programs.update(table(manifest, "bin") or [posixpath.basename(name)])
    patterns = [rf"([/{_QUOTES}]|(--filter|-F|-w|workspace)[ =]){_either(names)}([/ {_QUOTES}]|$)"]
    if programs:
        patterns.append(rf"(^|[^[:alnum:]]){_either(programs)}([^[:alnum:]]|$)")
    return "|".join(patterns)


def _either(words: Iterable[str]) -> str:
    return "(" + "|".join(re.sub(r"[^\w@/-]", ".", word) for word in sorted(words)) + ")"
