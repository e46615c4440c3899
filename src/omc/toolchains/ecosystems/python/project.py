"""What a Python project declares, whichever file and build backend it uses."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import Any

from omc.toolchains.folder import Folder, strings, table

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_TEST_SETS = ("test", "tests", "testing")
_DEV_SETS = ("dev", "develop", "development")
_REQUIREMENT_FILES = ("requirements-{}.txt", "requirements_{}.txt", "{}-requirements.txt", "requirements/{}.txt")
_COMPILED = re.compile(r"ext[_-]modules|cythonize|rust_extensions|cffi_modules|maturin|scikit.build|mesonpy")
_COMPILED_SOURCES = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", "Cargo.toml", "CMakeLists.txt")
_VERSION_FILE = re.compile(r"""\b(?:version[_-]file|write_to)["']?\s*[=:]\s*["']""")
_KNOWN_ONCE_INSTALLED = re.compile(
    r"install_requires|entry[_-]points|(project|poetry)\.(scripts|plugins)|\nscripts *=|dynamic *= *\[[^]]*dependencies"
)
_SOURCE_FOLDERS = (
    r"""["']{2}\s*[=:]\s*["']([^"']+)""",  # package_dir in pyproject.toml or setup.py
    r"^package_dir\s*=\s*=\s*(\S+)",  # in setup.cfg
    r"""\b(?:where|from|sources|python-source|module-root|package-dir)\s*=\s*\[?\s*["']([^"']+)""",
    r"""\bpackages\s*=\s*\[\s*["']([^"']+)/[^"'/]+["']""",  # hatch
)


def source_folders(manifests: str) -> list[str]:
    """The folders from which the project's modules may be imported, given the text of its manifests."""
    declared = [name for pattern in _SOURCE_FOLDERS for name in re.findall(pattern, manifests, re.MULTILINE)]
    inside = (name for name in map(posixpath.normpath, declared) if not name.startswith(("/", "..")))
    return list(dict.fromkeys([*inside, "src", "."]))


class Project:
    """The requirements, extras and dependency groups of the Python project in a folder."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.pyproject = folder.toml("pyproject.toml")
        self.name = _name_of(str(table(self.pyproject, "project").get("name") or self.tool("poetry").get("name")))
        self.extras = table(self.pyproject, "project", "optional-dependencies")
        self.groups = self.tool("pdm", "dev-dependencies") | table(self.pyproject, "dependency-groups")
        self._text = re.sub(r"(?m)^\s*#.*", "", folder.read(*PROJECT_FILES))
        self._runtime_files = self._existing("requirements.txt") or self._requirement_files(["base"])
        self._test_files = (
            self._requirement_files(_TEST_SETS) + self._existing("tests/requirements.txt")
        ) or self._requirement_files(_DEV_SETS)
        self.requirement_files = self._runtime_files + self._test_files

    def tool(self, *keys: str) -> dict[str, Any]:
        """A table under `[tool]` in pyproject.toml."""
        return table(self.pyproject, "tool", *keys)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The files whose change calls for a new install: the manifests, and the sources of compiled modules."""
        files = self.folder.commit.files if _COMPILED.search(self._text) else ()
        sources = (path for path in files if path.endswith(_COMPILED_SOURCES) and path.startswith(self.folder.join("")))
        return self.folder.has(*PROJECT_FILES) + tuple(sorted(sources))

    @property
    def needs_build(self) -> bool:
        """Whether the code can't be imported until a build has added files to it."""
        return bool(_COMPILED.search(self._text) or _VERSION_FILE.search(self._text))

    @property
    def needs_install(self) -> bool:
        """Whether it has dependencies, entry points or metadata that only an install brings."""
        module = self.name.replace("-", "_")
        inits = (posixpath.normpath(f"{source}/{module}/__init__.py") for source in source_folders(self._text))
        reads_metadata = re.search(r"importlib([._]| import )metadata|pkg_resources", self.folder.read(*inits))
        return bool(_KNOWN_ONCE_INSTALLED.search(self._text) or reads_metadata)

    @property
    def requirements(self) -> list[str]:
        """What the code needs to run, as lines of a requirements file."""
        declared = strings(table(self.pyproject, "project").get("dependencies"))
        return declared + [f"-r {name}" for name in self._runtime_files]

    @property
    def names_used(self) -> set[str]:
        """The names of all packages that it needs, for any purpose."""
        lists = [*self.extras.values(), *self.groups.values(), self.tool("uv").get("dev-dependencies")]
        return {_name_of(line) for lines in (self.requirements, *lists) for line in strings(lines)}

    def test_requirements(self, tools: Sequence[str]) -> list[str]:
        """What the tests and these tools need, as lines of a requirements file."""
        seen: set[int] = set()

        def expand(items: object) -> list[str]:
            if not isinstance(items, list) or id(items) in seen:
                return []
            seen.add(id(items))
            lines = []
            for item in items:
                if not isinstance(item, str):
                    lines += expand(self.groups.get(str(table(item).get("include-group"))))
                elif _name_of(item) == self.name:
                    own_extras = re.findall(r"[\w.-]+", item.partition("[")[2].partition("]")[0])
                    lines += [line for extra in own_extras for line in expand(self.extras.get(extra))]
                else:
                    lines.append(item)
            return lines

        chosen = [sets[name] for sets in (self.extras, self.groups) for name in self.needed(sets, tools)]
        return [line for items in chosen for line in expand(items)] + [f"-r {name}" for name in self._test_files]

    @staticmethod
    def needed(sets: Mapping[str, object], tools: Sequence[str]) -> list[str]:
        """The names of the extras or groups to install.

        They are those for testing, or else those for development, plus the smallest one that has each missing tool.
        """
        names = [name for name in _TEST_SETS if name in sets] or [name for name in _DEV_SETS if name in sets]
        for tool in tools:
            holders = [name for name, items in sets.items() if tool in map(_name_of, strings(items))]
            if holders and not set(holders) & set(names):
                names.append(min(holders, key=lambda name: len(strings(sets[name]))))
        return names

    def _requirement_files(self, sets: Sequence[str]) -> list[str]:
        return self._existing(*(pattern.format(name) for name in sets for pattern in _REQUIREMENT_FILES))

    def _existing(self, *names: str) -> list[str]:
        return [name for name in names if self.folder.has(name)]


def _name_of(requirement: str) -> str:
    """The normalised name of the package in a requirement."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()
