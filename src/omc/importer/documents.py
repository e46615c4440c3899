"""Copies another tool's notes, skills, plans and preferences. Nothing that is there already is replaced."""

import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from omc.core.dotenv_files import read_dotenv
from omc.core.errors import UsageError
from omc.core.files import read_user_file, write_atomically
from omc.core.redact import is_secret_variable, redact
from omc.core.secret_files import is_dotenv_file
from omc.core.text import one_line
from omc.importer.item import Item, read_object
from omc.knowledge import preferences


class FileCopier:
    """Plans copies of files and folders, and lets no two have the same target."""

    def __init__(self) -> None:
        self._taken: set[Path] = set()

    def page(self, source: Path, target: Path, *prepare: Callable[[], object]) -> Item:
        """Plans the copy of a Markdown file, with secrets masked, since omc's folders are meant to be committed."""
        text = redact(read_user_file(source))
        write = partial(_write_with_date_of, source, target, text)
        return self._item(source, target, lambda: read_user_file(target) == text, *prepare, write)

    def skill(self, source: Path, target: Path) -> Item:
        """Plans the copy of a skill's folder. One that holds a secret is not copied into a project."""

        def is_same() -> bool:
            return target.is_dir() and read_user_file(source / "SKILL.md") == read_user_file(target / "SKILL.md")

        is_shared = not target.is_relative_to(Path.home() / ".omc")
        if is_shared and not os.path.lexists(target) and (file := _file_with_secret(source)):
            cure = "Refer to a variable there, or keep the skill in ~/.omc/skills."
            return Item(source, "", "left", f"{file} holds a secret, and git shares the project's skills. {cure}")
        return self._item(source, target, is_same, partial(shutil.copytree, source, target, symlinks=True))

    def _item(self, source: Path, target: Path, is_same: Callable[[], bool], *actions: Callable[[], object]) -> Item:
        exists = os.path.lexists(target)
        if exists and is_same():
            return Item(source, "", "present", str(target))
        if exists or target in self._taken:
            return Item(source, "", "left", f"Something else is called {target}.")
        self._taken.add(target)
        return Item(source, "", "new", str(target), lambda: [action() for action in actions])


def _write_with_date_of(source: Path, target: Path, text: str) -> None:
    """The date decides which plan is the latest."""
    dates = source.stat()
    write_atomically(target, text)
    os.utime(target, ns=(dates.st_atime_ns, dates.st_mtime_ns))


def _file_with_secret(folder: Path) -> Path | None:
    for file in sorted(folder.rglob("*")):
        if file.is_file() and not file.is_symlink():
            text = file.read_text("utf-8", "replace")
            variables = read_dotenv(file) if is_dotenv_file(file.name) else []
            if redact(text) != text or any(is_secret_variable(*pair) for pair in variables):
                return file
    return None


def preferences_in(source: Path, project: Path, scope: str) -> Iterator[Item]:
    held = {each.id for each in preferences.all_of(project)}
    for name, given in read_object(source).items():
        if not (isinstance(given, dict) and isinstance(rule := given.get("content"), str)):
            yield Item(source, name, "left", "It has no text.")
        elif given.get("autoInject") is False:
            yield Item(source, name, "left", "It is switched off there, and here every preference holds.")
        else:
            try:
                new = preferences.validated(scope, rule)
            except UsageError as error:
                yield Item(source, name, "left", str(error))
                continue
            detail = f"preference: {one_line(new.rule, 80)}"
            if new.id in held:
                yield Item(source, name, "present", detail)
            else:
                yield Item(source, name, "new", detail, partial(preferences.add, project, rule, scope))
