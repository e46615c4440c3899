"""Describes what a command depends on outside the repository: variables, programs, settings and the sandbox."""

import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from omc import sandbox
from omc.execution.checkout import included_files
from omc.execution.context import RunContext
from omc.execution.environments.files import Stamps, add_stamps
from omc.toolchains.model import Package
from omc.toolchains.sandbox_needs import sandbox_needs
from omc.toolchains.table import all_toolchains
from omc.toolchains.working_folder import WorkingFolder

# They differ between terminals and logins. Any other variable may change what a command does.
OF_THE_TERMINAL = re.compile(
    r"_|(OLD)?PWD|SHLVL|COLUMNS|LINES|WINDOWID|GPG_TTY|STY|INVOCATION_ID|JOURNAL_STREAM|SECURITYSESSIONID|TERM"
    r"|(OMC|SSH|TERM|ITERM|KITTY|WEZTERM|ALACRITTY|GNOME_TERMINAL|KONSOLE|WT|VSCODE|XDG_SESSION|DBUS|CLAUDE|CODEX)_\w+"
    r"|(TMUX|ZELLIJ)\w*|(STARSHIP|ATUIN)_\w+"
)
RUNTIMES = (
    *("python3", "node", "npm", "bun", "deno", "ruby", "php", "go", "rustc", "java", "dotnet"),
    *("cc", "c++", "make", "cmake"),
)
# A version manager's program stays the same when the version that it starts does not.
VERSION_FILES = (".tool-versions", ".python-version", ".nvmrc", ".node-version", ".ruby-version", "mise.toml")
VERSIONS_IN_HOME = (
    *(".pyenv/version", ".rbenv/version", ".nodenv/version", ".volta/tools/user/platform.json"),
    *(".rustup/settings.toml", ".rustup/update-hashes", ".local/share/uv/python"),
)


class Machine:
    """It looks once in each run, so a change to the machine counts from the next run on."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self._env = context.plain_environment()
        self._programs: dict[str, object] = {}
        self._installed: dict[tuple[tuple[str, str], ...], list[object]] = {}

    def digest(self, command: str, packages: Sequence[Package], cwd: str) -> str:
        """Changes when something outside the repository does on which the command may depend."""
        words = [word for word in re.findall(r"[\w~+./-]+", command) if not word.startswith(("-", "."))]
        programs = [self._program(word) for word in (*RUNTIMES, *words)]
        nearest = [package for package in packages if f"{cwd}/".startswith(f"{package.cwd}/".lstrip("/"))]
        return digest_of(self._common, programs, self._installed_packages(nearest, cwd))

    @cached_property
    def _common(self) -> str:
        settings = self._context.spec.config.sandbox
        variables = sorted(pair for pair in self._env.items() if not OF_THE_TERMINAL.fullmatch(pair[0]))
        needs = sandbox_needs()
        in_home = (*needs.settings_files, *VERSION_FILES, *VERSIONS_IN_HOME)
        files = [_version_of(needs.location(name, self._env)) for name in in_home]
        workspace = str(self._context.spec.place.workspace)
        services = self._context.spec.config.services
        return digest_of(workspace, settings, sandbox.describe(settings), variables, files, self._included(), services)

    def _included(self) -> Stamps:
        stamps: Stamps = {}
        for name in included_files(self._context.repository):
            with suppress(OSError):
                add_stamps(stamps, name, str(self._context.repository.root / name), is_omcs=False)
        return stamps

    def _program(self, word: str) -> object:
        if word not in self._programs:
            path = os.path.expanduser(word)
            is_in_checkout = "/" in path and not os.path.isabs(path)
            found = None if is_in_checkout else shutil.which(path, path=self._env.get("PATH"))
            self._programs[word] = found and _version_of(found)
        return self._programs[word]

    def _installed_packages(self, packages: Sequence[Package], cwd: str) -> list[object]:
        key = (("", cwd), *((package.toolchain, package.cwd) for package in packages))
        if key not in self._installed:
            self._installed[key] = list(map(_version_of, self._outside_files(packages, cwd)))
        return self._installed[key]

    def _outside_files(self, packages: Sequence[Package], cwd: str) -> Iterator[os.PathLike[str]]:
        where = WorkingFolder(
            packages, cwd, self._context.author_checkout.path, self._context.repository.root, self._env
        )
        for toolchain in all_toolchains():
            yield from toolchain.outside_files(where)


def version_files(cwd: str) -> Iterable[str]:
    """The files that may name the versions of the tools in a folder."""
    parts = cwd.split("/") if cwd else []
    return ["/".join([*parts[:depth], name]) for depth in range(len(parts) + 1) for name in VERSION_FILES]


def digest_of(*things: object) -> str:
    return hashlib.sha256(ascii(things).encode()).hexdigest()[:24]


def _version_of(path: str | os.PathLike[str]) -> tuple[int, int, int] | None:
    try:
        about = os.stat(path)
    except OSError:
        return None
    return about.st_ino, about.st_size, about.st_mtime_ns
