"""The dashboard's routes. A page (GET) or an action (POST) is a plain function, which runs in a thread."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from omc.core.errors import UsageError
from omc.core.text import one_line, some
from omc.project.place import Place

PAGE_SIZE = 50


@dataclass(frozen=True)
class PageRequest:
    """One request to a page or an action. `request["name"]` gives a field's first value, or an empty string."""

    place: Place
    """Where the dashboard was started."""
    fields: Sequence[tuple[str, str]]
    """The names and values from the URL's path, then from its query and the form."""

    def __getitem__(self, name: str) -> str:
        return next(iter(self.all(name)), "")

    def all(self, name: str) -> list[str]:
        return [value.replace("\r\n", "\n").replace("\r", "\n") for key, value in self.fields if key == name]

    def number(self, name: str, default: int = 0) -> int:
        if not (text := self[name].strip()):
            return default
        if not (text.isdecimal() and len(text) < 10):
            raise UsageError(f"{name} should be a whole number, but is {one_line(text, 40)!r}.")
        return int(text)

    def choice(self, name: str, choices: Sequence[str]) -> str:
        """The field's value, which must be one of the choices. The first choice is the default."""
        if (chosen := self[name] or choices[0]) not in choices:
            raise UsageError(f"{name} should be one of {some(choices, 12)}, but is {one_line(chosen, 40)!r}.")
        return chosen

    @property
    def project(self) -> Path | None:
        """The project to filter by, if the `here` field asks for only this one. None means every project."""
        return self.place.project if self["here"] else None


@dataclass(frozen=True)
class Page:
    """What a page returns: a template's name and its variables."""

    template: str
    context: dict[str, Any]
    every: float = 3
    """Seconds until the browser asks for it again."""


@dataclass(frozen=True)
class ActionResult:
    """What an action returns: a message for the user, and what the browser should do next."""

    message: str
    go: str = ""
    """The page to show next."""
    undo: str = ""
    """The action that takes it back."""
    fill: dict[str, str] = field(default_factory=dict)
    """A proposal: texts for the form's fields. Nothing has changed yet."""
    has_warning: bool = False
    """The message stays until the user closes it."""


@dataclass(frozen=True)
class Picture:
    png: bytes


def saved(message: str, warnings: Sequence[str]) -> ActionResult:
    """The result of a save that may not do what the user meant."""
    return ActionResult(" ".join([message, *warnings]), has_warning=bool(warnings))


class NotFound(UsageError):
    """What was asked for does not exist. It is answered with status 404."""


Handler = Callable[[PageRequest], Page | ActionResult | Picture | str]
H = TypeVar("H", bound=Handler)
ROUTES: list[tuple[str, str, Handler]] = []


def page(path: str) -> Callable[[H], H]:
    return _route("GET", path)


def action(path: str) -> Callable[[H], H]:
    return _route("POST", path)


def _route(method: str, path: str) -> Callable[[H], H]:
    def add(handler: H) -> H:
        ROUTES.append((method, path, handler))
        return handler

    return add
