"""What tools need from the home folder and the environment. Each toolchain describes its own."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from pathlib import Path

ON_MACOS = sys.platform == "darwin"
USER_CACHE = "Library/Caches" if ON_MACOS else ".cache"


@dataclass(frozen=True, eq=False)
class SandboxNeeds:
    """What a sandboxed command gets of the user's tools. Paths are relative to the home folder, unless noted."""

    installations: tuple[str, ...] = ()
    """Readable. Where a name ends in /*, a command can add entries of its own, which go to its private home."""
    caches: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Writable, and created in a project whose `Package.toolchain` is the key.

    Name the cache itself and not its parent, which holds logins and programs that the user runs.
    """
    optional_caches: tuple[str, ...] = ()
    """Writable if they exist."""
    moved_by: Mapping[str, str] = field(default_factory=dict)
    """Variables that move a file or folder, each with its usual path. The first that fits a path counts."""
    home_variables: tuple[str, ...] = ()
    """Those of `moved_by` that name a tool's own home folder.

    That folder is hidden like the user's, and keeps its real path unless a file in it has to be replaced by a copy.
    """
    code_variables: tuple[str, ...] = ()
    """Regular expressions for variables that list code, installations or certificates. Those become readable."""
    settings_files: tuple[str, ...] = ()
    """Files that may hold logins among other settings. Setup gets them whole, and checks without the logins."""
    credential_files: tuple[str, ...] = ()
    """Files with registry logins. Only setup gets them."""
    credential_filters: Mapping[str, Callable[[str], str]] = field(default_factory=dict)
    """For a credential file that holds more than downloads need: a function that returns the part to hand out."""
    project_settings_files: tuple[str, ...] = ()
    """Registry settings in the project's own folders. Setup gets the variables that they refer to."""
    registry_variables: tuple[str, ...] = ()
    """Regular expressions, in any case, for variables that may hold a registry login. Only setup gets them."""

    def __add__(self, other: "SandboxNeeds") -> "SandboxNeeds":
        joined = {}
        for name in (each.name for each in fields(self)):
            mine, theirs = getattr(self, name), getattr(other, name)
            joined[name] = {**mine, **theirs} if isinstance(mine, Mapping) else tuple(dict.fromkeys((*mine, *theirs)))
        return SandboxNeeds(**joined)  # type: ignore[arg-type]

    @staticmethod
    def combined(needs: Iterable["SandboxNeeds"]) -> "SandboxNeeds":
        return sum(needs, SandboxNeeds())

    @property
    def registry_files(self) -> tuple[str, ...]:
        return (*self.settings_files, *self.credential_files)

    @property
    def all_caches(self) -> list[str]:
        return [*(name for names in self.caches.values() for name in names), *self.optional_caches]

    def is_code_variable(self, name: str) -> bool:
        return bool(self._code_variable.fullmatch(name))

    def is_registry_variable(self, name: str) -> bool:
        return bool(self._registry_variable.fullmatch(name))

    def location(self, name: str, env: Mapping[str, str]) -> Path:
        """Where the user keeps what is usually at `name` in the home folder."""
        for variable, rest in _variables_that_move(self, name):
            moved = env.get(variable, "").partition(os.pathsep)[0]
            if os.path.isabs(moved):
                return Path(moved + rest)
        return _in_home(os.path.expanduser("~"), name)

    @cached_property
    def _code_variable(self) -> re.Pattern[str]:
        return re.compile("|".join(self.code_variables))

    @cached_property
    def _registry_variable(self) -> re.Pattern[str]:
        return re.compile("|".join(self.registry_variables), re.IGNORECASE)


# What belongs to no one ecosystem.
COMMON = SandboxNeeds(
    installations=(
        *(".local/lib", ".local/include", ".local/share/fonts", ".fonts", ".linuxbrew", ".nix-profile"),
        *(".asdf", ".tool-versions", ".local/share/mise", ".local/state/mise", ".proto"),
        # Tools look for these in every folder above the checkout, and some stop at one that they cannot read.
        *(".editorconfig", ".gitignore", ".config/git/ignore", ".config/git/attributes"),
    ),
    moved_by={
        "NETRC": ".netrc",
        "GIT_CONFIG_GLOBAL": ".gitconfig",
        "XDG_CACHE_HOME": ".cache",
        "XDG_CONFIG_HOME": ".config",
        "XDG_DATA_HOME": ".local/share",
        "XDG_STATE_HOME": ".local/state",
    },
    code_variables=(
        "(DY)?LD_LIBRARY_PATH",
        "(ASDF|ASDF_DATA|MISE_DATA)_DIR",
        r"SSL_CERT_(FILE|DIR)|\w+_CA_BUNDLE|GIT_SSL_CAINFO",
    ),
    settings_files=(".config/mise/config.toml",),
    credential_files=(".netrc",),
    registry_variables=("(HTTPS?|ALL)_PROXY",),
)


@cache
def _variables_that_move(needs: SandboxNeeds, name: str) -> list[tuple[str, str]]:
    """The variables that can move a path, each with the part of the path that follows the variable's value."""
    fitting = {variable: usual for variable, usual in needs.moved_by.items() if f"{name}/".startswith(f"{usual}/")}
    return [(variable, name.removeprefix(usual)) for variable, usual in fitting.items()]


@cache
def _in_home(home: str, name: str) -> Path:
    """A path in the home folder. Cached, since making hundreds of paths is much of the sandbox's start-up time."""
    return Path(home, name)
