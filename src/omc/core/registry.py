"""A table of named things, built in or from another package's entry points, each imported on first use."""

from collections.abc import Mapping
from functools import cached_property
from pkgutil import resolve_name
from typing import Generic, TypeVar

from omc.core.errors import UsageError, unknown_name

T = TypeVar("T")


class Registry(Generic[T]):
    """`built_in` maps names to `module:attribute`. Other packages add theirs to the entry point group `omc.<kind>s`."""

    def __init__(self, kind: str, built_in: Mapping[str, str]) -> None:
        self.kind, self.built_in = kind, built_in

    def __contains__(self, name: str) -> bool:
        return name in self.built_in or name in self._added

    def names(self) -> list[str]:
        """The built-in ones in their order, and then the others."""
        return [*self.built_in, *self._added]

    def load(self, name: str) -> T:
        found: T
        if name in self.built_in:
            found = resolve_name(self.built_in[name])
            return found
        if name not in self._added:
            raise unknown_name(self.kind, name, self.names())
        try:
            found = resolve_name(self._added[name])
        except Exception as error:  # another package's code can raise anything
            raise UsageError(f"The {self.kind} {name} ({self._added[name]}) cannot be loaded: {error!r}") from error
        return found

    @cached_property
    def _added(self) -> dict[str, str]:
        """Reading the installed packages takes tens of milliseconds, so a built-in name never leads here."""
        from importlib.metadata import entry_points

        added = {point.name: point.value for point in entry_points(group=f"omc.{self.kind}s")}
        return {name: added[name] for name in sorted(added) if name not in self.built_in}
