"""A one-time import from the oh-my-* tools. Their files are only read."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from omc.config.load import channels_file, project_files, user_file
from omc.core.errors import UsageError
from omc.core.paths import MARKDOWN, claude_home, make_project_folder, user_config_dir
from omc.core.redact import learn_dotenv
from omc.hosts.install import renew_all
from omc.importer import rules
from omc.importer.documents import FileCopier, preferences_in
from omc.importer.item import Item, read_object
from omc.importer.settings import SettingsConverter
from omc.knowledge.folders import NOTE_FOLDERS, is_outside, memory_roots
from omc.knowledge.memory.store import Memory
from omc.notify import forwarding
from omc.project.place import Place

READ_IN_PLACE = "omc reads it where it is, so keep it."
OPENCODE_FILES = ("oh-my-openagent.jsonc", "oh-my-openagent.json", "oh-my-opencode.jsonc", "oh-my-opencode.json")
"""The names of one file, strongest first."""


def find_items(place: Place) -> list[Item]:
    """What an import would do. Nothing is written."""
    learn_dotenv(place.project)
    converter, copier = SettingsConverter([channels_file(), user_file(), *project_files(place)]), FileCopier()
    items = list(_Finder("global", place, converter, copier).user_items())
    if "project" in memory_roots(str(place.project)):
        items += _Finder("project", place, converter, copier).project_items()
    return items


def import_items(items: Iterable[Item]) -> tuple[list[Item], list[Item]]:
    """Writes the new items, and updates what is installed in hosts. One that fails does not stop the others.

    Returns all the items, with each that failed marked `left`, and those failures alone.
    """
    results, failures = [], []
    for item in items:
        try:
            if item.write:
                item.write()
            results.append(item)
        except (UsageError, OSError) as error:
            failures.append(replace(item, status="left", detail=str(error)))
            results.append(failures[-1])
    renew_all()
    return results, failures


class _Finder:
    """Finds what can be imported in one scope: `global` for the user, or `project`."""

    def __init__(self, scope: str, place: Place, converter: SettingsConverter, copier: FileCopier) -> None:
        self._scope, self._project, self._converter, self._copier = scope, place.project, converter, copier
        self._root = place.project if scope == "project" else Path.home()
        self._config = project_files(place)[0] if scope == "project" else user_file()

    def user_items(self) -> Iterator[Item]:
        claude = claude_home()
        configs = user_config_dir().parent
        yield from self._settings(claude / "oh-my-claude.json", rules.CLAUDE)
        yield from self._settings(configs / "oh-my-claude/statusline.json", rules.STATUS_LINE)
        yield from self._settings(configs / "claude-omc/config.jsonc", rules.CLAUDECODE)
        yield from self._settings(claude / "settings.json", rules.IN_HOST_SETTINGS, only="omcHud")
        yield from self._items_in(claude / ".omc-config.json", self._notifications)
        yield from self._items_in(forwarding.settings_file(), lambda file: [Item(file, "", "present", READ_IN_PLACE)])
        yield from self._opencode(configs / "opencode")
        yield from self._memory(claude / "oh-my-claude/memory", claude / "oh-my-claude/preferences.json")

    def project_items(self) -> Iterator[Item]:
        root = self._root
        yield from self._settings(root / ".claude/omc.jsonc", rules.CLAUDECODE)
        yield from self._opencode(root / ".opencode")
        yield from self._settings(root / ".omd/config.json", rules.DCODE)
        yield from self._items_in(root / ".omd/config.json", self._listed_skills)
        yield from self._memory(root / ".claude/mem", root / ".claude/preferences.json")
        yield from self._pages([root / ".omc/notepad.md"], "memory/notes")
        yield from self._settings(root / ".omc/project-memory.json", {})
        for folder in (".omo/plans", ".sisyphus/plans"):
            yield from self._pages((root / folder).glob(MARKDOWN), "plans")

    def _opencode(self, folder: Path) -> Iterator[Item]:
        files = [folder / name for name in OPENCODE_FILES if os.path.isfile(folder / name)]
        for file in files[:1]:
            yield from self._settings(file, rules.OPENCODE)
        for file in files[1:]:
            yield Item(file, "", "left", f"Its tool reads {files[0].name} instead.")
        yield from self._skills(folder / "skills")

    def _memory(self, folder: Path, preferences: Path) -> Iterator[Item]:
        for kind, name in NOTE_FOLDERS.items():
            prepare = partial(Memory.at(self._project).folder, self._scope, kind)
            yield from self._pages((folder / name).glob(MARKDOWN), f"memory/{name}", prepare)
        yield from self._items_in(preferences, lambda file: preferences_in(file, self._project, self._scope))

    def _settings(self, source: Path, table: dict[str, rules.Rule], only: str = "") -> Iterator[Item]:
        def convert(file: Path) -> Iterator[Item]:
            given = {key: value for key, value in read_object(file).items() if only in ("", key)}
            return self._converter.convert(file, given, table, self._config)

        return self._items_in(source, convert, self._config)

    def _notifications(self, file: Path) -> Iterator[Item]:
        return self._converter.convert(file, rules.switched_off(read_object(file)), rules.NOTIFICATIONS, self._config)

    def _pages(self, files: Iterable[Path], folder: str, *prepare: Callable[[], object]) -> Iterator[Item]:
        home = self._root / ".omc" / folder
        for file in sorted(files):
            yield from self._items_in(file, lambda each: [self._copier.page(each, home / each.name, *prepare)], home)

    def _listed_skills(self, file: Path) -> Iterator[Item]:
        folders = read_object(file).get("skillDirs")
        for name in map(str, folders if isinstance(folders, list) else ()):
            if not os.path.isdir(folder := self._root / os.path.expanduser(name)):
                yield Item(file, f"skillDirs.{name}", "left", "There is no such folder.")
            elif is_outside(folder / "SKILL.md", self._root):
                yield Item(
                    file, f"skillDirs.{name}", "left", "It is outside the project. Copy its skills to ~/.omc/skills."
                )
            else:
                yield from self._skills(folder)

    def _skills(self, folder: Path) -> Iterator[Item]:
        home = self._root / ".omc/skills"
        for file in sorted(folder.glob("*/SKILL.md")):
            yield from self._items_in(
                file, lambda each: [self._copier.skill(each.parent, home / each.parent.name)], home
            )

    def _items_in(self, source: Path, read: Callable[[Path], Iterable[Item]], *targets: Path) -> Iterator[Item]:
        """The items that `read` finds in a file. One that cannot be read becomes a `left` item, and stops no other."""
        if not os.path.isfile(source):
            return
        if self._scope == "project" and any(is_outside(path, self._root) for path in (source, *targets)):
            yield Item(source, "", "left", "A link leads out of the project.")
            return
        try:
            for item in read(source):
                yield replace(item, write=partial(self._write, item.write)) if item.write else item
        except UsageError as error:
            yield Item(source, "", "left", str(error))

    def _write(self, action: Callable[[], object]) -> None:
        if self._scope == "project":
            make_project_folder(self._root)
        action()
