"""Finds Python packages, and chooses their setup (uv, poetry, pdm or pip), test runner and linters."""

import posixpath
import re
import shlex
from fnmatch import fnmatchcase

from omc.toolchains.ecosystems.python.project import PROJECT_FILES, Project
from omc.toolchains.ecosystems.python.workspace import uv_members
from omc.toolchains.folder import Detected, Folder, strings, table
from omc.toolchains.model import CheckKind, Package, Setup

MANIFESTS = (*PROJECT_FILES, "requirements.txt", "requirements-dev.txt", "pytest.ini", "tox.ini", "manage.py")
INSTALLERS = {
    "uv": ("uv add", "uv sync", "uv lock"),
    "poetry": ("poetry add", "poetry install", "poetry lock"),
    "pdm": ("pdm add", "pdm install", "pdm sync", "pdm lock"),
    "pip": ("pip install", "python -m pip install", "python3 -m pip install"),
}
_CACHE_NAMES = {"uv": "uv", "poetry": "pypoetry", "pdm": "pdm", "pip": "pip"}
_PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", "conftest.py", "tests/conftest.py", "test/conftest.py")
_SHARED_CONFIG = ("pyproject.toml", "setup.cfg", "tox.ini")
_SAMPLED_TESTS = 20
_MAX_UNITTEST_COMMANDS = 4


def detect(folder: Folder) -> Detected | None:
    if folder.has(*PROJECT_FILES):
        return _package(folder)
    if not folder.has(*MANIFESTS) or posixpath.basename(folder.path) in ("doc", "docs", "test", "tests"):
        return None
    found = _package(folder)
    is_part_of_another = not found.package.checks and any(above.has(*MANIFESTS) for above in folder.with_parents[1:])
    return None if is_part_of_another else found


def detect_without_manifest(folder: Folder) -> Detected | None:
    return _package(folder) if not folder.has(*MANIFESTS) and _test_files(folder) else None


def _package(folder: Folder) -> Detected:
    project = Project(folder)
    root = next((above for above in folder.with_parents[1:] if above.includes(folder, uv_members(above))), folder)
    commands = _test_commands(project, root) + _static_commands(folder)
    tools = sorted({command.split()[0] for _, command in commands} - {"python3"})
    if root.has("uv.lock") or uv_members(root):
        name = "uv"
        setup = _uv_setup(project, root, tools)
        run = "uv run --frozen " if root.has("uv.lock") else "uv run "
    elif folder.has("pdm.lock"):
        name = "pdm"
        setup = _pdm_setup(project, tools)
        run = "pdm run "
    elif folder.has("poetry.lock") or "poetry" in table(project.pyproject, "tool"):
        name = "poetry"
        setup = _poetry_setup(project, tools)
        run = "poetry run "
    else:
        name = "pip"
        setup = _pip_setup(project, tools)
        run = ""
    package = Package(
        toolchain=name,
        cwd=folder.path,
        setup=(setup,),
        checks=folder.checks((kind, run + command) for kind, command in commands),
        installers=INSTALLERS[name],
        caches=tuple(f"{caches}/{_CACHE_NAMES[name]}" for caches in ("~/.cache", "~/Library/Caches")),
        keeps=(root.join(".venv"),),
    )
    covered_by = {
        check: check.model_copy(update={"cwd": root.path})
        for check in package.checks
        if root != folder and _root_runs_tests_of(root, folder, check.command.removeprefix(run))
    }
    return Detected(package, covered_by)


def _test_files(folder: Folder) -> list[str]:
    return folder.tests((".py",), r"test_|.*_test\.py|tests\.py", (*PROJECT_FILES, "manage.py"))


def _test_commands(project: Project, root: Folder) -> list[tuple[CheckKind, str]]:
    """pytest, unless the project uses Django's runner or only unittest. Empty if it has no tests.

    They say `python3`, since a session's checks may run without a virtual environment, and macOS has no `python`.
    """
    folder = project.folder
    tests = _test_files(folder)
    config = folder.read(*_SHARED_CONFIG, "pytest.ini", "pytest.toml")
    if not tests:
        finds_other_files = re.search(r"python_files|--doctest-modules", config)
        runs_members_tests = uv_members(folder) and _testpaths(root)
        return [("test", "pytest")] if finds_other_files or runs_members_tests else []
    sample = folder.read(*tests[:_SAMPLED_TESTS])
    declared = config + folder.read("setup.py", *project.requirement_files) + root.read("pyproject.toml")
    # One file in pytest's style is enough, since unittest would pass over it in silence.
    pytest_style = re.search(r"^((import|from) pytest|(async )?def test|class Test\w*(\(\))?:)", sample, re.MULTILINE)
    if not (folder.has(*_PYTEST_FILES) or "pytest" in declared or pytest_style):
        if folder.has("manage.py"):
            return [("test", "python3 manage.py test -v 2")]
        if "unittest" in sample and all(posixpath.basename(test).startswith("test") for test in tests):
            parents = {posixpath.dirname(test) for test in tests}
            options = {_discovery_options(folder, parent, sample) for parent in parents}
            if len(options) <= _MAX_UNITTEST_COMMANDS:
                return [("test", f"python3 -m unittest discover -v{option}") for option in sorted(options)]
    return [("test", "pytest")]


def _discovery_options(folder: Folder, start: str, sample: str) -> str:
    """The options with which `unittest discover` reaches the tests in `start`. It only descends into packages."""
    while start and folder.has(f"{start}/__init__.py"):
        if start in ("test", "tests"):
            # Without -t, the command and the tests' names stay the same when an __init__.py is added.
            return f" -s {start} -t ." if re.search(r"^\s*from \.", sample, re.MULTILINE) else f" -s {start}"
        start = posixpath.dirname(start)
    return f" -s {shlex.quote(start)}" if start else ""


def _static_commands(folder: Folder) -> list[tuple[CheckKind, str]]:
    """The linters and type checkers that the project has settings for."""

    def settings(tool: str, *own_files: str) -> str:
        sections = re.findall(rf"^\[(?:tool\.)?{tool}[].].*(?:\n(?!\[).*)*", folder.read(*_SHARED_CONFIG), re.MULTILINE)
        return "\n".join([*sections, *folder.has(*own_files), folder.read(*own_files)]).strip()

    commands: list[tuple[CheckKind, str]] = []
    if settings("ruff", "ruff.toml", ".ruff.toml"):
        commands.append(("lint", "ruff check ."))
    if flake8 := settings("flake8", ".flake8"):
        # The option would replace the project's own list.
        commands.append(("lint", "flake8" if re.search("extend.exclude", flake8) else "flake8 --extend-exclude=.venv"))
    if mypy := settings("mypy", "mypy.ini", ".mypy.ini"):
        commands.append(("type", "mypy" if re.search(r"\n(files|packages|modules) *=", mypy) else "mypy ."))
    if settings("pyright", "pyrightconfig.json"):
        commands.append(("type", "pyright"))
    return commands


def _testpaths(root: Folder) -> list[str]:
    pytest = table(root.toml("pyproject.toml"), "tool", "pytest")
    return strings((table(pytest, "ini_options") or pytest).get("testpaths"))


def _root_runs_tests_of(root: Folder, member: Folder, command: str) -> bool:
    """Whether pytest at the workspace's root runs all of the member's tests too."""
    if command != "pytest" or re.search(r"norecursedirs|--ignore", root.read("pyproject.toml")):
        return False
    if root.has("pytest.ini", "pytest.toml", "tox.ini", "setup.cfg"):
        return False
    globs = [f"{posixpath.normpath(path)}/*" for path in _testpaths(root)] or ["*"]
    tests = (root.relative(member.join(test)) for test in _test_files(member))
    return all(any(fnmatchcase(test, glob) for glob in globs) for test in tests)


def _uv_setup(project: Project, root: Folder, tools: list[str]) -> Setup:
    words = ["uv", "sync", *(["--frozen"] if root.has("uv.lock") else [])]
    if uv_members(root):
        words += ["--all-packages", "--inexact"]  # the members share one environment
    words += [f"--extra={name}" for name in project.needed(project.extras, tools)]
    words += [f"--group={name}" for name in project.needed(project.groups, tools)]
    command = shlex.join(words) + _add_undeclared("uv pip install", tools, root, project.folder)
    inputs = dict.fromkeys(root.has("pyproject.toml", "uv.lock", ".python-version") + project.inputs)
    return Setup(command=command, label="uv sync", cwd=root.path, inputs=tuple(inputs))


def _poetry_setup(project: Project, tools: list[str]) -> Setup:
    folder = project.folder
    words = ["poetry", "install", "--no-interaction"]
    if not (project.needs_build or project.needs_install):
        words.append("--no-root")
    groups = {name: list(table(group, "dependencies")) for name, group in project.tool("poetry", "group").items()}
    words += [f"--extras={name}" for name in project.needed(project.extras | project.tool("poetry", "extras"), tools)]
    words += [f"--with={name}" for name in project.needed(project.groups | groups, tools)]
    command = shlex.join(words) + _add_undeclared("poetry run python -m pip install", tools, folder)
    inputs = project.inputs + folder.has("poetry.lock")
    return Setup(command=command, label="poetry install", cwd=folder.path, inputs=inputs)


def _pdm_setup(project: Project, tools: list[str]) -> Setup:
    """With no group named, `pdm sync` installs all that the lock file has, and never writes to it."""
    folder = project.folder
    command = "pdm sync" + _add_undeclared("pdm run python -m pip install", tools, folder)
    return Setup(command=command, label="pdm sync", cwd=folder.path, inputs=project.inputs + folder.has("pdm.lock"))


def _add_undeclared(install: str, tools: list[str], *folders: Folder) -> str:
    """The shell code to append to a setup command, to install the tools that the project does not declare."""
    declared = "\n".join(folder.read("pyproject.toml") for folder in folders)
    missing = [tool for tool in tools if not re.search(rf"""^{tool} *=|["']{tool}["'\s<>=~\[;]""", declared, re.M)]
    return f" && {install} {' '.join(missing)}" if missing else ""


def _pip_setup(project: Project, tools: list[str]) -> Setup:
    """Runs `overlay_venv.py` with the user's interpreter, which installs only what that interpreter lacks."""
    options = [f"--require={line}" for line in project.requirements]
    options += [f"--prefer={line}" for line in project.test_requirements(tools)]
    options += [f"--tool={tool}" for tool in tools]
    if project.needs_build:
        options.append("--build")
    elif project.needs_install:
        options.append("--install")
    command = f'"$OMC_PYTHON" -E "$OMC_OVERLAY_VENV" {shlex.join(options)}'.strip()
    inputs = project.inputs + project.folder.has(*project.requirement_files)
    return Setup(command=command, label="make .venv", cwd=project.folder.path, inputs=inputs)
