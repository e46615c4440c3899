"""Makes setup commands of a job's installs and preparations, each with the files that it depends on."""

import re
from collections.abc import Iterator

from omc.toolchains.commands import paths_named
from omc.toolchains.detection import packages_in
from omc.toolchains.folder import VENDORED_OR_TEST_DATA, Folder
from omc.toolchains.model import Setup
from omc.toolchains.recipes.effects import Effects
from omc.toolchains.recipes.folders import root_of
from omc.toolchains.recipes.job_commands import Command
from omc.toolchains.recipes.model import Install
from omc.toolchains.recipes.programs import language_of
from omc.toolchains.recipes.tasks.task import split_words

VENV_LABEL = "make .venv, with pip"
_MAKE_VENV = (
    '[ -e .venv/bin/python ] || "$OMC_PYTHON" -E "$OMC_OVERLAY_VENV"; '
    "[ -e .venv/bin/pip ] || .venv/bin/python -m ensurepip --default-pip"
)
_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "tox.ini")
_USES_PIP = r"(uv )?pip|pip-sync|pipx|flit install|setup\.py"
_INSTALLS_EVERYTHING = re.compile(
    r"(npm|pnpm|yarn|bun|bundle|composer|dotnet)( (ci|install|i|clean-install|update|restore))?( +-\S+( \d+)?)*$"
    r"|(uv|poetry|pdm|pipenv) (install|sync)\b(?!.*--only)|(uv )?pip install .*(-e ['\"]?\.(?!/\w)|-r|--requirement)"
)
# With only these options, the toolchain's own install does the same.
_PLAIN_OPTIONS = re.compile(
    r"--(frozen(-lockfile)?|immutable|locked|inexact|dev|prefer-(offline|dist)|silent|quiet|verbose|non-interactive)"
    r"|--no-(audit|fund|progress|interaction|ansi|package-lock|suggest)|--(network-timeout|jobs|retry)\S*|-[vqn]+|\d+"
)
_NODE_LOCKS = ("package-lock.json", "pnpm-lock.yaml", "yarn.lock")
_REQUIREMENTS = re.compile(r"(requirements|constraints).*\.(txt|in)$")
_TRANSLATIONS = (".po", ".pot")


def installs_of(command: Command, even_if_guessed: bool = False) -> Iterator[Install]:
    """Nothing if the toolchain's own setup does just that, unless `even_if_guessed`."""
    folder = Folder(command.folder.commit, command.cwd)
    guessed = [setup for item in packages_in(folder) for setup in item.package.setup]
    program, *arguments = split_words(command.statement) or [""]
    installs_everything = bool(_INSTALLS_EVERYTHING.match(command.statement))
    is_plain = all(map(_PLAIN_OPTIONS.fullmatch, arguments[1:])) and not command.variables.keys() - {"NODE_ENV"}
    is_guessed = installs_everything and is_plain and any(setup.label.split()[0] == program for setup in guessed)
    # A job that tries another runtime can use the node_modules of the project's own package manager.
    is_guessed |= arguments[:1] == ["install"] and _is_another_runtime(program, folder)
    if is_guessed and not even_if_guessed:
        return
    yield from venv_if_needed(command)
    inputs = _named_files(command)
    if command.effects.role == "prepare":
        inputs |= _translations(command.effects, folder)
    else:
        inputs |= {path for setup in guessed for path in setup.inputs} | set(folder.has(*_PYTHON_MANIFESTS))
        inputs |= _requirement_files(command.effects, folder)
    setup = Setup(
        command=command.text_from(command.cwd),
        label=command.shown,
        cwd=command.cwd,
        inputs=tuple(sorted(inputs)),
        source=command.source,
    )
    language = language_of("pip" if "pip install" in command.statement else program)
    yield Install(setup=setup, in_place_of=language if installs_everything else "")


def venv_if_needed(command: Command) -> Iterator[Install]:
    """For a command that runs pip, one that gives the nearest Python package a virtual environment if it has none."""
    if not command.effects.runs(_USES_PIP):
        return
    folder = Folder(command.folder.commit, command.cwd)
    package = next((above for above in folder.with_parents if above.has(*_PYTHON_MANIFESTS)), root_of(folder))
    guessed = [setup for item in packages_in(package) for setup in item.package.setup]
    cwd = next((setup.cwd for setup in guessed if setup.label.startswith("uv ")), package.path)
    inputs = tuple(sorted({path for setup in guessed for path in setup.inputs}))
    yield Install(setup=Setup(command=_MAKE_VENV, label=VENV_LABEL, cwd=cwd, inputs=inputs, source=command.source))


def _is_another_runtime(program: str, folder: Folder) -> bool:
    return program in ("bun", "deno") and bool(folder.has(*_NODE_LOCKS))


def _named_files(command: Command) -> set[str]:
    """The files that its programs name, and the task files and scripts that it goes through."""
    files = command.folder.commit.files
    named = set(paths_named(command.statement, command.folder.path))
    for program in command.effects.programs:
        named.update(paths_named(" ".join(program.words), program.folder.path))
    return {path for path in (*named, *command.effects.files) if path in files}


def _requirement_files(effects: Effects, folder: Folder) -> set[str]:
    """All that the folder has, since one may include another."""
    if not effects.runs(f"{_USES_PIP}|nox"):
        return set()
    paths = [*folder.commit.paths_containing("requirements"), *folder.commit.paths_containing("constraints")]
    own = (path for path in paths if path.startswith(folder.join("")) and not VENDORED_OR_TEST_DATA.search(path))
    return {*filter(_REQUIREMENTS.search, own), *(folder.has("noxfile.py") if effects.runs("nox") else ())}


def _translations(effects: Effects, folder: Folder) -> set[str]:
    if all(program.words[0] in ("cp", "ln", "touch", "playwright", "cypress") for program in effects.programs):
        return set()
    return {path for path in folder.commit.paths_containing(".po") if path.endswith(_TRANSLATIONS)}
