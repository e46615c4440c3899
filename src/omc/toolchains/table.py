"""The table of toolchains."""

from collections.abc import Iterable
from functools import cache

from omc.core.errors import UsageError
from omc.core.registry import Registry
from omc.toolchains.base import Toolchain
from omc.toolchains.model import Package

# Where two toolchains recognise the same command or file, the earlier one counts.
TOOLCHAINS: Registry[type[Toolchain]] = Registry(
    "toolchain",
    {
        "python": "omc.toolchains.ecosystems.python:Python",
        "node": "omc.toolchains.ecosystems.node:Node",
        "go": "omc.toolchains.ecosystems.go:Go",
        "rust": "omc.toolchains.ecosystems.rust:Rust",
        "maven": "omc.toolchains.ecosystems.jvm:Maven",
        "gradle": "omc.toolchains.ecosystems.jvm:Gradle",
        "cmake": "omc.toolchains.ecosystems.native:CMake",
        "meson": "omc.toolchains.ecosystems.native:Meson",
        "ruby": "omc.toolchains.ecosystems.ruby:Ruby",
        "php": "omc.toolchains.ecosystems.php:Php",
        "dotnet": "omc.toolchains.ecosystems.dotnet:DotNet",
        "deno": "omc.toolchains.ecosystems.deno:Deno",
        "perl": "omc.toolchains.ecosystems.perl_and_bats:Perl",
        "bats": "omc.toolchains.ecosystems.perl_and_bats:Bats",
        "make": "omc.toolchains.ecosystems.make:Make",
        "just": "omc.toolchains.ecosystems.make:Just",
        "other": "omc.toolchains.ecosystems.other:Other",
    },
)


@cache
def all_toolchains() -> tuple[Toolchain, ...]:
    """The built-in toolchains and then those of other packages, imported on the first call."""
    return tuple(map(_instance, TOOLCHAINS.names()))


def toolchains_of(packages: Iterable[Package]) -> list[Toolchain]:
    """The toolchains that these packages belong to."""
    names = {package.toolchain for package in packages}
    return [toolchain for toolchain in all_toolchains() if names.intersection(toolchain.names)]


def _instance(name: str) -> Toolchain:
    loaded = TOOLCHAINS.load(name)
    if not (isinstance(loaded, type) and issubclass(loaded, Toolchain)):
        raise UsageError(f"The toolchain {name} must be a subclass of omc.toolchains.Toolchain, and is {loaded!r}.")
    return loaded()
