"""A project's deny and ask rules for Claude Code, rewritten to mean in a worktree what they mean in the project.

They only narrow what an agent may do, so they need no trust.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from omc.config.claude_settings import project_settings, settings_in, user_settings
from omc.config.jsonc import value_at
from omc.core.errors import UsageError
from omc.core.globs import matcher

FILE_TOOLS = ("Read", "Edit", "Write", "MultiEdit", "NotebookEdit", "Grep", "Glob")
PATH_RULE = re.compile(rf"({'|'.join(FILE_TOOLS)})\((.+)\)", re.S)
DECISIONS = ("deny", "ask")
SANDBOX_PATHS = ("denyRead", "denyWrite")


@dataclass
class Restrictions:
    """The rules to pass to a headless Claude Code, so that it keeps to the user's and the project's."""

    permissions: dict[str, list[str]] = field(default_factory=lambda: {key: [] for key in DECISIONS})
    filesystem: dict[str, list[str]] = field(default_factory=lambda: {key: [] for key in SANDBOX_PATHS})
    """The paths that the sandbox may not read or write."""
    domains: list[str] = field(default_factory=list)
    """The domains that the sandbox may not reach."""
    tools: set[str] = field(default_factory=set)
    """The tools that some rule is about, the user's own rules included."""


def restrictions_for(cwd: Path, originals: Sequence[Path], writes: bool) -> Restrictions:
    """Collects the rules for an agent that works in `cwd`.

    They are read from `originals`, the user's own checkouts, where an author cannot change them.
    """
    layers = [settings_in(file) for root in originals for file in project_settings(root)]
    if writes and cwd not in originals:
        # The commit at hand may be newer than the checkout. It comes first, so that its exceptions lift nothing.
        with suppress(UsageError):
            layers.insert(0, settings_in(project_settings(cwd)[0]))
    found = Restrictions()
    roots = list(dict.fromkeys([cwd, *originals]))
    users = settings_in(user_settings())
    for decision in DECISIONS:
        own = _texts(users, "permissions", decision)
        given = [rule for layer in layers for rule in _texts(layer, "permissions", decision)]
        found.tools |= {rule.partition("(")[0] for rule in (*own, *given)}
        # Claude Code reads the user's own rules itself, but one that names the project's folder misses the worktree.
        rules = [moved for rule in own for moved in _moved_to_worktree(rule, roots)]
        rules += [each for rule in given for each in (*_anchored(rule, roots), *_moved_to_worktree(rule, roots))]
        found.permissions[decision] = list(reversed(dict.fromkeys(reversed(rules))))  # the last mention decides
    for key in SANDBOX_PATHS:
        paths = [path for layer in layers for path in _texts(layer, "sandbox", "filesystem", key)]
        found.filesystem[key] = list(dict.fromkeys(each for path in paths for each in _sandbox_paths(path, roots)))
        if paths or _texts(users, "sandbox", "filesystem", key):
            found.tools.add("Read")
    found.domains = [name for layer in layers for name in _texts(layer, "sandbox", "network", "deniedDomains")]
    return found


def restricted_files(tool: str, root: Path, checkouts: Sequence[Path]) -> Callable[[Path], bool]:
    """Returns a test for whether a deny or ask rule covers `tool` (Read or Edit) on a file in `root`.

    omc's own code tools use it, since Claude Code does not apply these rules to them.
    """
    files = [user_settings(), *(file for checkout in checkouts for file in project_settings(checkout))]
    roots = [root, *checkouts]
    matchers = []
    for file in dict.fromkeys(files):
        layer = settings_in(file)
        for decision in DECISIONS:
            rules = filter(None, map(PATH_RULE.fullmatch, _texts(layer, "permissions", decision)))
            patterns = [rule[2] for rule in rules if rule[1] == tool]
            if file == user_settings():  # where one slash stands for that file's own folder
                patterns = [pattern for pattern in patterns if not re.match("/[^/]", pattern)]
            matchers.append(matcher([each for pattern in patterns for each in _from_root(pattern, roots)]))
    return lambda path: any(matches(str(path.relative_to(root))) for matches in matchers)


def _from_root(pattern: str, roots: Sequence[Path]) -> list[str]:
    """Rewrites a rule's path pattern as it would be written in a .gitignore file at the project's root."""
    if pattern.startswith(("//", "~/")):
        return [f"/{inside}" for inside in _parts_inside(pattern.removeprefix("/"), roots)]
    return [pattern.replace("!./", "!", 1)]


def _texts(settings: dict[str, Any], *path: str) -> list[str]:
    """Returns the strings at a path in the settings, whether the value there is a list or one string."""
    value = value_at(settings, path)
    return [item.strip() for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


def _anchored(rule: str, roots: Sequence[Path]) -> Iterator[str]:
    """Yields a project's rule for the worktree, which is the first root, and for the same files in the other roots."""
    found = PATH_RULE.fullmatch(rule)
    if not found or found[2].startswith(("//", "~/", "!")):
        yield rule
        return
    tool, pattern = found.groups()
    if pattern.startswith("/"):  # from the project's root, which settings that are given by a flag do not have
        yield from (f"{tool}(/{_escaped(root)}{pattern})" for root in roots)
        return
    yield rule
    relative = pattern.removeprefix("./")
    at_any_depth = "" if "/" in relative.rstrip("/") else "**/"
    # A worktree may lie inside the checkout, as under a home folder that is a repository.
    outside = (root for root in roots[1:] if not roots[0].is_relative_to(root))
    yield from (f"{tool}(/{_escaped(root)}/{at_any_depth}{relative})" for root in outside)


def _moved_to_worktree(rule: str, roots: Sequence[Path]) -> Iterator[str]:
    """If a rule's absolute path leads into the user's checkout, yields the same rule for the worktree."""
    found = PATH_RULE.fullmatch(rule)
    if found and found[2].startswith(("//", "~/")):
        for inside in _parts_inside(found[2].removeprefix("/"), roots[1:]):
            yield f"{found[1]}(/{_escaped(roots[0])}/{inside})"


def _sandbox_paths(path: str, roots: Sequence[Path]) -> list[str]:
    """Rewrites a sandbox path for each root. There, one leading slash means absolute, and none means in the project."""
    if not path.startswith(("/", "~/")):
        return [str(root / path) for root in roots]
    return [path, *(str(roots[0] / inside) for inside in _parts_inside(path, roots[1:]))]


def _parts_inside(pattern: str, roots: Sequence[Path]) -> Iterator[str]:
    """Yields the part of an absolute pattern that lies below each root.

    A pattern that covers a whole root is skipped.
    """
    whole = Path.home() / pattern[2:] if pattern.startswith("~/") else Path("/", pattern.lstrip("/"))
    parts = whole.resolve().parts
    for root in roots:
        for depth, name in enumerate(root.parts):
            if depth == len(parts) or parts[depth] == "**" or not fnmatchcase(name, parts[depth]):
                rest = parts[depth:] if parts[depth : depth + 1] == ("**",) else ()
                break
        else:
            rest = parts[len(root.parts) :]
        if set(rest) - {"*", "**"}:
            yield "/".join(rest)


def _escaped(folder: Path) -> str:
    """Makes a folder's path safe inside a rule, by putting the wildcard `?` for each special character."""
    return re.sub(r"[][*()\\]", "?", str(folder))
