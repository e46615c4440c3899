"""Splits a command that only runs one script in every member of a workspace into a check for each member."""

import posixpath
import re

from omc.toolchains.ecosystems.node.workspace import member_globs, workspace
from omc.toolchains.folder import VENDORED_OR_TEST_DATA, Folder, table
from omc.toolchains.model import Check

MAX_MEMBERS = 40
_VARIABLES = re.compile(r"(\w+=[\w.,:/@=+-]* )*")
_CALL = re.compile(r"(?P<manager>npm|pnpm|yarn) (?:run )?(?P<script>[\w:-]+)")
_RECURSIVE_OPTION = re.compile(r" (--workspaces|--?ws|-r|--recursive|(?<=yarn )workspaces(?= run ))(?= |$)")
# These change only the order, or what is printed.
_HARMLESS_OPTIONS = re.compile(
    r" (--(if-present|parallel|stream|sequential|no-bail|aggregate-output|silent)|-s"
    r"|--workspace-concurrency[ =]\d+)(?= |$)"
)
_INCLUDES_THE_ROOT = re.compile(r"include-?workspace-?root", re.I)
_EVERY_MEMBER = re.compile(r"--workspaces|\s-ws\b|pnpm .*(-r|--recursive)\b|yarn workspaces |\bturbo |lerna run ")
_SOME_MEMBERS = re.compile(r"--(filter|scope|ignore|since|affected|include|exclude|from)|\s-F")


def runs_in_every_member(command: str, script: str) -> bool:
    """Whether a simple command runs this script in all members of the workspace, whatever else it does."""
    return bool(_EVERY_MEMBER.search(command)) and not _SOME_MEMBERS.search(command) and script in command.split()


def only_runs_a_script(check: Check) -> bool:
    """Whether all that the check does is written in its folder's package.json."""
    return bool(re.fullmatch(_VARIABLES.pattern + _CALL.pattern, check.command))


def tests_of_members(check: Check, root: Folder, is_built: bool) -> list[Check]:
    """The checks that together do just what this one does, or else only itself.

    `is_built` says that an earlier check builds all members. Otherwise one member's tests may build it for another's.
    """
    variables = found[0] if (found := _VARIABLES.match(check.command)) else ""
    call = _call_in_every_member(check.command.removeprefix(variables), root) if check.kind == "test" else None
    members = workspace(root) if call and _are_members_certain(root) else None
    if not (call and members):
        return [check]
    folders = [Folder(root.commit, path) for path in members.dependencies if path != root.path]
    used = {path for member in folders for path in members.dependencies[member.path]}
    tested = [member.path for member in folders if call["script"] in _scripts(member)]
    needs_a_build = any(member.path in used and "build" in _scripts(member) for member in folders)
    if (needs_a_build and not is_built) or not 1 < len(tested) <= MAX_MEMBERS:
        return [check]
    command = f"{variables}{call['manager']} {'' if call['script'] == 'test' else 'run '}{call['script']}"
    in_order = sorted(tested, key=lambda path: (members.depth(path), path))
    return [check.model_copy(update={"command": command, "cwd": path}) for path in in_order]


def _call_in_every_member(command: str, root: Folder) -> re.Match[str] | None:
    """The call that the command makes in each member, itself or through one of the root's scripts."""
    scripts = _scripts(root)
    if (own := _CALL.fullmatch(command)) and not {f"pre{own['script']}", f"post{own['script']}"} & scripts.keys():
        command = str(scripts.get(own["script"])).strip()
    call, count = _RECURSIVE_OPTION.subn("", _HARMLESS_OPTIONS.sub("", command))
    return _CALL.fullmatch(call) if count else None


def _are_members_certain(root: Folder) -> bool:
    """Whether the package manager is sure to find just the members that omc finds."""
    globs = member_globs(root)
    has_unusual_glob = any(posixpath.normpath(glob) == "." or re.search(r"[{(]", glob) for glob in globs)
    if has_unusual_glob or _INCLUDES_THE_ROOT.search(root.read(".npmrc", "pnpm-workspace.yaml")):
        return False
    unread = filter(VENDORED_OR_TEST_DATA.search, root.commit.paths_containing("/package.json"))
    return not any(root.includes(Folder(root.commit, posixpath.dirname(path)), globs) for path in unread)


def _scripts(package: Folder) -> dict[str, object]:
    return table(package.json("package.json"), "scripts")
