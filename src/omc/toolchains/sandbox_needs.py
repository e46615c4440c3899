"""Gathers what the sandbox has to know of the toolchains. It lies below them, so it is given this as data."""

from collections.abc import Iterable, Mapping
from functools import cache

from omc.sandbox.home import text_of
from omc.sandbox.needs import COMMON, SandboxNeeds
from omc.toolchains.model import Package
from omc.toolchains.table import all_toolchains, toolchains_of

LISTS_OF_DEPENDENCIES = (
    *("*.lock", "*-lock.*", "npm-shrinkwrap.json", ".gitmodules", ".cargo/config.toml"),
    *("*requirements*", "*requirements*/*", "*constraints*", "Pipfile", "uv.toml", "pip.conf", "tox.ini"),
)


def dependency_files() -> list[str]:
    """Globs for the files, in any folder, that may say where a project's dependencies come from."""
    manifests = [name for toolchain in all_toolchains() for name in toolchain.manifests]
    return [*manifests, *sandbox_needs().project_settings_files, *LISTS_OF_DEPENDENCIES]


@cache
def sandbox_needs() -> SandboxNeeds:
    """The needs of all toolchains, since a check may run any program."""
    # COMMON comes last, so that a tool's own variable wins over XDG_CACHE_HOME and its like.
    return SandboxNeeds.combined([*(toolchain.sandbox for toolchain in all_toolchains()), COMMON])


def logins_in_checks(packages: Iterable[Package], env: Mapping[str, str]) -> tuple[str, ...]:
    """How the names begin of the files and variables whose registry logins the checks of these packages get."""

    def read_home_file(name: str) -> str:
        return text_of(sandbox_needs().location(name, env))

    return tuple(name for each in toolchains_of(packages) for name in each.logins_in_checks(env, read_home_file))
