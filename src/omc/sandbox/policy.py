"""Decides what a sandboxed command may read and write. The backends only enforce it."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from fnmatch import fnmatchcase
from pathlib import Path

from omc.core.secret_files import is_secret_file
from omc.core.secret_variables import has_secret_name
from omc.sandbox import home, programs, registries
from omc.sandbox.home import entries_of, is_within, real
from omc.sandbox.request import Request

TEMPORARY_FOLDERS = ("/tmp", "/var/tmp")
DATABASE_SOCKET = re.compile(r"\.s\.PGSQL\.\d+|(mysql|mariadb|redis|mongodb|memcached).*\.sock")
# In the user's own checkout, these name programs that git, omc or an agent would later run outside the sandbox.
SETTINGS_IN_CHECKOUT = (".git", ".omc", ".claude", ".codex", ".gemini", ".opencode", ".mcp.json", ".husky/_")
CERTIFICATE_SUFFIXES = (".pem", ".crt")


class Access(Enum):
    HIDDEN = "hidden"
    READ = "read"
    WRITE = "write"
    TEMPORARY = "temporary"
    """A folder such as /tmp. The command gets one of its own in that place, if the backend can do that."""


@dataclass
class Policy:
    """Which paths a command may read and write, and what its private home holds."""

    home: Path
    private: Path
    rules: dict[Path, Access] = field(default_factory=lambda: {Path("/"): Access.READ})
    """The keys are real paths. A rule holds for everything below its path, except where a deeper rule does."""
    links: dict[str, Path] = field(default_factory=dict)
    """Names in the private home, and the user's files that they stand for."""
    copies: dict[str, str] = field(default_factory=dict)
    """Names in the private home, and their text."""
    cleaned: dict[Path, str] = field(default_factory=dict)
    """Readable files that hold a login, and the text that a backend that mounts shows in their place."""
    isolates_processes: bool = False

    @property
    def private_home(self) -> Path:
        return self.private / "home"

    @property
    def private_temporary(self) -> Path:
        return self.private / "tmp"

    def access(self, path: Path) -> Access:
        while path not in self.rules:
            path = path.parent
        return self.rules[path]

    def is_visible(self, path: Path) -> bool:
        return self.access(path) in (Access.READ, Access.WRITE)

    def in_order(self) -> list[tuple[Path, Access]]:
        """The rules, each before those that lie below it."""
        return sorted(self.rules.items(), key=lambda rule: rule[0].parts)


def policy_for(request: Request) -> Policy:
    return _Builder(request).build()


class _Builder:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._needs = request.needs
        self._checkout = real(request.checkout)
        self._policy = Policy(real(Path.home()), real(request.private))
        self._homes = home.home_folders()
        self._credentials = home.credential_folders()
        self._spellings_of_home = {Path.home(), self._policy.home}
        self._shown: set[Path] = set()

    def build(self) -> Policy:
        """Applies the steps in order. A later step overrules an earlier one."""
        self._hide_personal_folders()
        self._show_project()
        self._clean_git_settings()
        self._show_programs()
        self._show_settings_files()
        self._open_caches()
        self._show_temporary_surroundings()
        self._open_checkout()
        self._apply_settings()
        self._apply_request()
        return self._policy

    def _hide_personal_folders(self) -> None:
        rules = self._policy.rules
        env = self._request.env
        for folder in map(real, filter(os.path.isdir, TEMPORARY_FOLDERS)):
            rules[folder] = Access.TEMPORARY
        moved = [name for name in self._needs.moved_by if name.startswith("XDG_") or name == "NETRC"]
        named = [*moved, *self._needs.home_variables, *home.CREDENTIAL_VARIABLES, *filter(_names_a_secret_file, env)]
        elsewhere = [real(path) for name in named for path in programs.absolute_paths(env.get(name, ""))]
        settings = (*self._needs.registry_files, ".gitconfig")
        elsewhere += [real(path) for _, path in self._existing(settings)]
        elsewhere += [real(f"/run/user/{os.getuid()}"), *home.link_targets(self._needs, env)]
        elsewhere += map(real, home.container_sockets(env))
        for path in (*self._homes, *self._credentials, *elsewhere):
            is_too_wide = home.is_system_path(path) or rules.get(path) is Access.TEMPORARY
            if not is_too_wide and os.path.exists(path):
                rules[path] = Access.HIDDEN

    def _show_project(self) -> None:
        request = self._request
        # Tools and packages that a fresh checkout borrows are in the user's own.
        self._show(request.workspace)
        if request.checkout != request.workspace:
            named_by_variables = set(request.env.values())  # such as a bundle of certificates
            for path in request.secret_files:
                if str(path) not in named_by_variables and path.exists() and not path.is_symlink():
                    self._policy.rules[real(path)] = Access.HIDDEN
        borrowed = home.text_of(request.git_dir / "objects/info/alternates").splitlines()
        for folder in borrowed:
            self._show(request.git_dir / "objects" / folder)
        self._policy.rules[real(request.git_dir)] = Access.READ

    def _clean_git_settings(self) -> None:
        git_dir = self._request.git_dir
        for folder in (git_dir, *git_dir.glob("modules/*"), *git_dir.glob("modules/*/*")):
            if os.path.isfile(folder / "HEAD"):
                text = home.text_of(folder / "config")
                if (cleaned := registries.without_git_logins(text)) != text:
                    self._policy.cleaned[real(folder / "config")] = cleaned

    def _show_programs(self) -> None:
        for name, path in self._existing(self._needs.installations):
            self._show(path, name)
        for other_home in set(self._homes) - {self._policy.home}:
            for name in self._needs.installations:
                if os.path.exists(toolchain := f"{other_home}/{name.removesuffix('/*')}"):
                    self._show(Path(toolchain))
        # An agent may have written either checkout, so of the links in them only one to a venv is followed.
        env = self._request.env
        checkouts = (self._request.checkout, self._request.workspace)
        outside_checkouts = {name: without_folders(value, checkouts) for name, value in env.items()}
        needed = list(programs.needed_by(self._needs, outside_checkouts))
        for python in programs.absolute_paths(env.get("OMC_PYTHON", "")):
            if without_folders(str(python), checkouts):
                needed += programs.for_folder_of_programs(python.parent)
            else:
                needed += programs.for_virtual_environment(python.parent.parent)
        if self._request.checkout == self._request.workspace:
            for venv in programs.absolute_paths(env.get("VIRTUAL_ENV", "")):
                needed += programs.for_virtual_environment(venv)
        for path in self._request.readable:
            needed += programs.for_folder_of_programs(path.parent) if path.parent.name == "bin" else [path]
        for path in dict.fromkeys(needed):
            self._show(path)

    def _show_settings_files(self) -> None:
        for name, text in registries.settings_files(self._request):
            path = self._request.location(name)
            if text is not None:
                self._policy.copies[name] = text
            elif os.path.exists(path) and not home.is_system_path(real(path)):
                self._grant(path, Access.READ, name)
            elif os.path.isfile(path):
                self._policy.links[name] = real(path)

    def _open_caches(self) -> None:
        for toolchain in self._request.toolchains:
            for name in self._needs.caches.get(toolchain, ()):
                with suppress(OSError):  # with no folder above it, the private home takes the downloads
                    self._request.location(name).mkdir(exist_ok=True)
        protected = [f"{path}/" for path in (*self._shown, *self._homes, *self._credentials)]
        for name, path in self._existing(self._needs.all_caches):
            # A cache that holds a program of the user's, as uv's does under `uvx omc`, is not shared.
            cache = f"{real(path)}/"
            if not any(kept.startswith(cache) for kept in protected):
                self._grant(path, Access.WRITE, name)

    def _show_temporary_surroundings(self) -> None:
        """Lets a project under /tmp read what lies beside it, and opens the sockets of databases there."""
        rules = self._policy.rules
        for folder in [path for path, access in rules.items() if access is Access.TEMPORARY]:
            for path in self._shown:
                if is_within(path, folder):
                    rules.setdefault(folder / path.relative_to(folder).parts[0], Access.READ)
            for entry in entries_of(folder):
                if DATABASE_SOCKET.fullmatch(entry.name) and not entry.is_symlink() and Path(entry.path).is_socket():
                    rules[Path(entry.path)] = Access.READ

    def _open_checkout(self) -> None:
        rules = self._policy.rules
        for path in (self._checkout, self._policy.private_home, *map(real, self._request.writable)):
            rules[path] = Access.WRITE
        names = SETTINGS_IN_CHECKOUT if self._request.checkout == self._request.workspace else (".git",)
        for path in (self._checkout / name for name in names):
            if path.exists() and real(path) == path:
                rules[path] = Access.READ

    def _apply_settings(self) -> None:
        """Applies the user's allowRead and allowWrite, and opens the files that passEnv's variables name."""
        settings = self._request.settings
        env = self._request.env
        passed = [value for name, value in env.items() if any(fnmatchcase(name, glob) for glob in settings.pass_env)]
        named = [path for value in passed for path in programs.absolute_paths(value) if not os.path.isdir(path)]
        for path in (*named, *map(self._from_setting, settings.allow_read)):
            if os.path.exists(path) and self._policy.access(real(path)) is not Access.WRITE:
                self._grant(path, Access.READ)
        for path in map(self._from_setting, settings.allow_write):
            with suppress(OSError):
                if not path.exists():
                    path.mkdir(parents=True)
                self._grant(path, Access.WRITE)

    def _apply_request(self) -> None:
        request, policy = self._request, self._policy
        policy.isolates_processes = request.isolates_processes
        for path in filter(os.path.exists, request.shown):
            if not policy.is_visible(real(path)):
                self._grant(path, Access.READ)
        for path in map(real, filter(os.path.exists, request.unwritable)):
            if policy.access(path) is Access.WRITE:
                policy.rules[path] = Access.READ
        for path in map(real, filter(os.path.exists, request.hidden)):
            if policy.is_visible(path) and path != path.parent:
                policy.rules[path] = Access.HIDDEN

    def _from_setting(self, text: str) -> Path:
        return self._request.workspace / os.path.expanduser(text)

    def _existing(self, names: Iterable[str]) -> Iterator[tuple[str, Path]]:
        """Each of these names in the home folder that exists, with its path. `name/*` gives that folder's entries."""
        for name in names:
            folder = name.removesuffix("/*")
            path = self._request.location(folder)
            if folder != name:
                inner = (entry for entry in entries_of(path) if not entry.name.startswith("."))
                yield from ((f"{folder}/{entry.name}", Path(entry.path)) for entry in inner)
            elif os.path.exists(path):
                yield name, path

    def _show(self, path: Path, name: str = "") -> None:
        """Makes a path readable, unless that would open a home folder or credentials. Key files in it stay hidden.

        Only the key files directly in the folder are looked for.
        """
        if not os.path.exists(path):
            return
        target = real(path)
        rules = self._policy.rules
        if is_within(target, self._checkout) or rules.get(target) is Access.TEMPORARY:
            return
        if any(is_within(folder, target) for folder in self._homes):
            return
        if target != real(self._request.workspace) and any(is_within(target, each) for each in self._credentials):
            return
        self._link(path, target, name)
        if target in self._shown or home.is_system_path(target):
            return
        self._shown.add(target)
        rules[target] = Access.READ
        if target.name in ("bin", "shims", "site-packages"):
            return
        for entry in entries_of(target):
            is_key_file = entry.is_file(follow_symlinks=False) and is_secret_file(entry.name)
            if is_key_file and not entry.name.endswith(CERTIFICATE_SUFFIXES):
                rules[Path(entry.path)] = Access.HIDDEN

    def _grant(self, path: Path, access: Access, name: str = "") -> None:
        target = real(path)
        self._policy.rules[target] = access
        self._policy.cleaned.pop(target, None)
        self._link(path, target, name)

    def _link(self, path: Path, target: Path, name: str) -> None:
        """Notes the links to `target` in the private home: at `name`, and where `path` is in the user's home."""
        if name:
            self._policy.links[name] = target
        for folder in self._spellings_of_home:
            if is_within(path, folder) and ".." not in path.parts:
                self._policy.links.setdefault(str(path.relative_to(folder)), target)


def _names_a_secret_file(variable: str) -> bool:
    """Whether the variable may hold the path of a secret, as DB_PASSWORD_FILE does."""
    return has_secret_name(variable.removesuffix("_FILE").removesuffix("_PATH"))


def without_folders(value: str, folders: Iterable[Path]) -> str:
    """A list such as PATH, without the entries in those folders."""
    prefixes = tuple(f"{folder}/" for folder in folders)
    return os.pathsep.join(entry for entry in value.split(os.pathsep) if not f"{entry}/".startswith(prefixes))
