"""Decides whether a job that runs only for changes to some paths concerns a run."""

import posixpath
import re
from collections.abc import Sequence, Set
from dataclasses import dataclass

from omc.toolchains.table import all_toolchains

_GLOB_PARTS = {"**/": "(.*/)?", "**": ".*", "*": "[^/]*", "?": ".?", "{": "(", "}": ")", ",": "|"}
_MAX_SAMPLE = 3000


@dataclass(frozen=True)
class Scope:
    """Where a run works: in the folder `start`, and on the `touched` paths."""

    files: Set[str]
    start: str
    touched: Sequence[str]

    def concerns(self, globs: Sequence[str]) -> bool:
        """Whether the globs name a touched path, or the main code of the run's folder. A `!` excludes."""
        patterns = [(not glob.startswith("!"), _regex(glob.removeprefix("!").removeprefix("./"))) for glob in globs]

        def is_named(path: str) -> bool:
            return next((includes for includes, pattern in reversed(patterns) if pattern.fullmatch(path)), False)

        prefix = posixpath.join(self.start, "")
        inside = sorted(path for path in self.files if path.startswith(prefix))
        sample = inside[:: len(inside) // _MAX_SAMPLE + 1]
        named = [path.removeprefix(prefix) for path in sample if is_named(path)]
        manifests = [prefix + name for toolchain in all_toolchains() for name in toolchain.manifests]
        return (
            any(map(is_named, self.touched))
            or len(named) * 3 > len(sample)
            or any(path.startswith(("src/", "lib/", "test/", "tests/")) for path in named)
            or any(path in self.files and is_named(path) for path in manifests)
        )

    def reaches(self, folder: str) -> bool:
        """Whether a command in this folder may be affected by the run."""
        inside, start = posixpath.join(folder, ""), posixpath.join(self.start, "")
        return inside.startswith(start) or any(path.startswith(inside) for path in (start, *self.touched))


def _regex(glob: str) -> re.Pattern[str]:
    glob = re.sub(r"(\*\*/){2,}", "**/", re.sub(r"\*{3,}", "**", glob))  # many in a row take very long to match
    parts = re.findall(r"\*\*/?|\[\w[^]\\]*\]|.", glob)
    pattern = "".join(_GLOB_PARTS.get(part) or (part if len(part) > 1 else re.escape(part)) for part in parts)
    try:
        return re.compile(pattern)
    except re.error:
        return re.compile(".*")
