"""Go code from before modules: omc gives its own checkouts a go.mod, which is no part of the result."""

import posixpath
import re
import shlex
from collections import Counter

from omc.toolchains.folder import VENDORED_OR_TEST_DATA, Folder
from omc.toolchains.model import Setup

MAX_FILES = 300
# The language version that Go assumes outside of a module. A later one changes what loop variables mean.
_GO_VERSION = "1.21"
_IMPORT_PATH = re.compile(r'"([\w-]+\.[\w.-]+/[\w./~-]+)"')
_FIRST_DECLARATION = re.compile(r"^(?:func|type|var|const)\b", re.M)


def make_module(folder: Folder) -> Setup:
    init = f"go mod init {shlex.quote(_module_path(folder))} && go mod edit -go={_GO_VERSION} && go mod tidy"
    return Setup(command=f"[ -e go.mod ] || ({init})", label="go mod init", cwd=folder.path, is_prerequisite=True)


def _module_path(folder: Folder) -> str:
    """The path under which the code imports its own packages. If it imports none, any name will do."""
    inside = (path for path in folder.commit.paths_containing(".go") if path.startswith(folder.join("")))
    names = sorted(folder.relative(path) for path in inside if path.endswith(".go"))
    names = [name for name in names if not VENDORED_OR_TEST_DATA.search(name)][:MAX_FILES]
    subfolders = {posixpath.dirname(name) for name in names} - {""}
    top_packages = set(re.findall(r"^package (\w+)", folder.read(*(name for name in names if "/" not in name)), re.M))
    votes: Counter[str] = Counter()
    headers = (_FIRST_DECLARATION.split(folder.read(name), maxsplit=1)[0] for name in names)
    for path in _IMPORT_PATH.findall("\n".join(headers)):
        prefixes = [path.removesuffix(f"/{name}") for name in subfolders if path.endswith(f"/{name}")]
        votes.update(prefix for prefix in prefixes if prefix.count("/") >= _owner_depth(prefix))
        if re.sub(r"^go-|[-.]go$|\.v\d+$", "", posixpath.basename(path)) in top_packages:
            votes[path] += 1
    return max(sorted(votes), key=votes.__getitem__, default="project")


def _owner_depth(path: str) -> int:
    """On the large forges a repository lies below its owner, so `github.com/pkg` is no module."""
    return 2 if re.match(r"(github|gitlab)\.com/|bitbucket\.org/|golang\.org/", path) else 1
