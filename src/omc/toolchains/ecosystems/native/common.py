"""What CMake and Meson have in common: the build folder, the compiler's needs, and tests named in build files."""

import re
from collections.abc import Callable, Iterable, Iterator

from omc.sandbox.needs import USER_CACHE, SandboxNeeds
from omc.toolchains.base import FailureSigns
from omc.toolchains.folder import VENDORED_OR_TEST_DATA, Folder
from omc.toolchains.model import Setup

MAX_BUILD_FILES = 60
OTHER_MANIFESTS = ("pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod")
_BUILT_BY_ANOTHER_TOOL = re.compile(r"scikit.build|mesonpy|cmake-js")
_OTHERS_CODE = re.compile(r"(^|/)(subprojects|extern(al)?s?|deps|3rd[_-]?party|third_?party)/", re.I)
_PARENTHESIS_OR_STRING = re.compile(r""""(?:[^"\\]|\\.)*+"|'[^'\n]*+'|#.*|[()]""")

SANDBOX = SandboxNeeds(
    installations=(".cmake/packages", "vcpkg"),
    optional_caches=(f"{USER_CACHE}/ccache", ".cache/CPM", ".cache/vcpkg"),
    moved_by={"CCACHE_DIR": f"{USER_CACHE}/ccache", "CPM_SOURCE_CACHE": ".cache/CPM"},
    code_variables=("(C|CPLUS_INCLUDE_|C_INCLUDE_|LIBRARY_|PKG_CONFIG_|CMAKE_PREFIX_)PATH", "CUDA_HOME", "VCPKG_ROOT"),
)
FAILURE_SIGNS = FailureSigns(
    missing=(r"^CMake Error\b|^Unable to find executable: |^\S*meson\.build:\d+:\d+: ERROR: ",),
    # GoogleTest, Catch2, doctest, Boost.Test, Unity and cmocka
    assertion=(r"^\S+:\d+: (Failure|FAILED:|(FATAL )?ERROR: \w+\(.*)$", r" has failed( \[.*\])?$|:\d+:\w+:FAIL\b"),
    crash=(r"\*\*\*Exception: (SegFault|Numerical|Illegal)|^terminate called |^C\+\+ exception with description",),
)


def build_folder(root: Folder, tool: str) -> str:
    """Where omc builds, relative to the root: apart from the user's own build, in a folder that git usually ignores."""
    return f"omc-{tool}" if root.has("build", "BUILD") else f"build/omc-{tool}"


def topmost(folder: Folder, manifest: str) -> Folder:
    """The root of the build that the folder is a part of."""
    declares_a_project = re.compile(r"^\s*project\s*\(", re.I | re.M).search
    return next((above for above in folder.with_parents[::-1] if declares_a_project(above.read(manifest))), folder)


def is_built_by_another_tool(root: Folder) -> bool:
    return bool(_BUILT_BY_ANOTHER_TOOL.search(root.read(*OTHER_MANIFESTS)))


def build_files(root: Folder, *endings: str) -> list[str]:
    """The paths of the files below the root whose names end in one of these ways."""
    paths = {path for ending in endings for path in root.commit.paths_containing(ending) if path.endswith(ending)}
    return sorted(path for path in paths if path.startswith(root.join("")))


def texts_of(root: Folder, paths: Iterable[str]) -> dict[str, str]:
    """The project's own build files that most likely name its tests, without comments, by their relative paths."""
    names = [root.relative(path) for path in paths]
    own = [name for name in names if not (VENDORED_OR_TEST_DATA.search(name) or _OTHERS_CODE.search(name))]
    own.sort(key=lambda name: ("/" in name and "test" not in name.lower(), name.count("/")))
    return {name: re.sub(r"(?m)^\s*#.*", "", root.read(name)) for name in own[:MAX_BUILD_FILES]}


def start_afresh(root: Folder, build: str, inputs: Iterable[str]) -> Setup:
    """A setup that runs again when a build file changes, which also drops the package's other kept folders.

    Otherwise an option would keep its old default, and a program that is no longer built would still be run.
    """
    command = f"rm -rf {build}"
    return Setup(command=command, label=command, cwd=root.path, inputs=tuple(inputs), is_prerequisite=True)


def put_back_calls(start: str) -> Callable[[str, str], str]:
    """A `MixedFile.put_back` for the calls that declare tests. `start` matches one up to the end of the test's name.

    Each call is put back where it stands, since it may be in a loop. A new call about an old test is dropped.
    """
    pattern = re.compile(rf"^[ \t]*{start}", re.I | re.M)

    def put_back(old: str, new: str) -> str:
        old_calls: dict[tuple[str, str], list[str]] = {}
        for key, begin, end in _calls(pattern, old):
            old_calls.setdefault(key, []).append(old[begin:end])
        old_tests = {test for _, test in old_calls}
        parts, position = [], 0
        for key, begin, end in _calls(pattern, new):
            call = new[begin:end]
            if candidates := old_calls.get(key):
                call = call if call in candidates else candidates[0]
            elif key[1] in old_tests:
                call = ""
            parts += [new[position:begin], call]
            position = end
        return "".join([*parts, new[position:]])

    return put_back


def _calls(pattern: re.Pattern[str], text: str) -> Iterator[tuple[tuple[str, str], int, int]]:
    """For each call: its function and its test, and where it begins and ends."""
    position = 0
    while match := pattern.search(text, position):
        depth = 0
        for token in _PARENTHESIS_OR_STRING.finditer(text, match.start()):
            depth += {"(": 1, ")": -1}.get(token[0], 0)
            if token[0] == ")" and not depth:
                position = token.end()
                break
        else:
            return
        yield (match["function"].lower(), match["test"]), match.start(), position
