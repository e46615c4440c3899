"""Finds a project's instructions for agents: AGENTS.md and CLAUDE.md with their imports, `.claude/rules`, and skills.

They are only read as text, so this is safe in a project that is not trusted.
"""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from omc.agents.instructions import InstructionFile, Instructions, Skill, follow_imports
from omc.core import as_typed, front_matter
from omc.core.errors import UsageError
from omc.core.files import read_user_file
from omc.core.globs import matcher
from omc.core.secret_files import is_secret_file
from omc.core.text import clip, one_line, plain, title_of
from omc.git.repository import LINK_MODE, CommitTree
from omc.project.place import Place

INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
RULES = ".claude/rules/**/*.md"
SKILLS = (".claude/skills/*/SKILL.md", ".claude/commands/*.md")
SKILL_NAME = re.compile(r"\w[\w .-]{0,99}")
MAX_GENERAL_LENGTH = 150_000
MAX_SCOPED_LENGTH = 6000
"""Of the files that apply to only a part of the project, this much is given as text. The rest are named."""
MAX_IMPORT_DEPTH = 5
MAX_FILES_READ = 100
MAX_SKILLS = 100
MAX_DESCRIPTION_LENGTH = 600


def instructions_in(tree: CommitTree, place: Place, secrets: as_typed.Secrets, reads_disk: bool = True) -> Instructions:
    """Returns the commit's instructions, and with `reads_disk` those that git ignores. Adds secrets to `secrets`."""
    project = _ProjectFiles(tree, place.workspace.resolve() if reads_disk else None)
    collector = _Collector(project)
    if reads_disk:
        for file in _above(place):
            collector.keep(InstructionFile(paths=(str(file),), text=_text_on_disk(file), is_local=True))
    start = Path(place.start)
    folders = [*reversed(start.parents), start]
    general = [str(folder / name) for folder in folders for name in INSTRUCTION_FILES]
    for path in general:
        collector.add(path)
    rule_files = (path for folder in folders for path in project.matching(folder, RULES))
    for path, scope in sorted(((path, _scope_of_rule(project, path)) for path in rule_files), key=lambda pair: pair[1]):
        collector.add(path, scope)
    nested = [path for path in tree.files if posixpath.basename(path) in INSTRUCTION_FILES and path not in general]
    for path in sorted(nested, key=lambda path: (path.count("/"), path)):
        collector.add(path, f"{posixpath.dirname(path).removesuffix('/.claude')}/")
    skills = {skill.name: skill for folder in folders for skill in _skills(project, folder)}
    found = Instructions(files=tuple(collector.files), skills=tuple(skills.values())[:MAX_SKILLS])
    return found.with_texts(lambda text: text and as_typed.hide(plain(text), secrets))


class _ProjectFiles:
    """The files of a commit, and the markdown files that are only in the user's checkout."""

    def __init__(self, tree: CommitTree, checkout: Path | None) -> None:
        self.tree, self.checkout = tree, checkout

    def real_path(self, path: str) -> str | None:
        """Follows links. None if there is no such file, or if it lies outside the project or holds secrets."""
        if self.checkout:
            try:
                path = str((self.checkout / path).resolve().relative_to(self.checkout))
                is_on_disk = path.endswith(".md") and (self.checkout / path).is_file()
            except (ValueError, OSError, RuntimeError):
                return None
        else:
            is_on_disk = False
            if path in self.tree.files and self.tree.entries([path])[path].mode == LINK_MODE:
                path = posixpath.normpath(posixpath.join(posixpath.dirname(path), self.tree.read(path)))
        return path if (path in self.tree.files or is_on_disk) and not is_secret_file(path) else None

    def read(self, path: str) -> str:
        real = self.real_path(path) or ""
        # The commit is a snapshot of the checkout, and git would take a process for each of a hundred skills.
        text = (self.checkout and _text_on_disk(self.checkout / real)) or self.tree.read(real)
        return "" if "\0" in text else text.replace("\r\n", "\n").strip()

    def is_local(self, real_path: str) -> bool:
        return bool(real_path) and real_path not in self.tree.files

    def matching(self, folder: Path, pattern: str) -> list[str]:
        prefix = str(folder / ".claude")
        is_match = matcher([f"**/{pattern}"])
        paths = {path for path in self.tree.files if path.startswith(prefix) and is_match(path)}
        if self.checkout:
            paths |= {str(file.relative_to(self.checkout)) for file in (self.checkout / folder).glob(pattern)}
        return sorted(filter(self.real_path, paths))


class _Collector:
    """Collects each file once, under all its names, and as text for as long as there is room."""

    def __init__(self, project: _ProjectFiles) -> None:
        self.files: list[InstructionFile] = []
        self._project = project
        self._room = {"general": MAX_GENERAL_LENGTH, "scoped": MAX_SCOPED_LENGTH}

    def add(self, path: str, scope: str = "", depth: int = 0) -> None:
        project = self._project
        if not (real := project.real_path(path)) or any(path in file.paths for file in self.files):
            return
        is_local = project.is_local(real)
        file = InstructionFile(paths=tuple(dict.fromkeys([path, real])), scope=scope, is_local=is_local)
        if scope and not is_local and len(self.files) > MAX_FILES_READ:
            self.files.append(file)  # unread, since a monorepo may have thousands
            return
        whole = project.read(real)
        body = front_matter.FRONT_MATTER.sub("", whole).strip() if "/rules/" in path else whole
        text, imports = follow_imports(real, body, project.real_path)
        if self.keep(file.model_copy(update={"text": text})) and depth < MAX_IMPORT_DEPTH:
            for imported in imports:
                self.add(imported, scope, depth + 1)

    def keep(self, file: InstructionFile) -> bool:
        """Returns whether the file's text is given, and was not before."""
        if not file.text:
            return False
        for at, known in enumerate(self.files):
            if known.text == file.text and known.scope in ("", file.scope):
                paths = tuple(dict.fromkeys([*known.paths, *file.paths]))
                self.files[at] = known.model_copy(update={"paths": paths, "is_local": known.is_local and file.is_local})
                return False
        kind = "scoped" if file.scope and not file.is_local else "general"
        if len(file.text) > self._room[kind]:
            # An agent cannot open a local file, so it gets what fits.
            file = file.model_copy(update={"text": clip(file.text, max(self._room[kind], 200)) * file.is_local})
        self._room[kind] -= len(file.text)
        self.files.append(file)
        return bool(file.text)


def _above(place: Place) -> list[Path]:
    """The user's own instructions in the folders that hold the project, outermost first."""
    folders = [folder for folder in reversed(place.workspace.parents) if not folder.is_relative_to(place.project)]
    return [folder / name for folder in folders for name in ("CLAUDE.md", "CLAUDE.local.md")]


def _text_on_disk(file: Path) -> str:
    with suppress(UsageError, OSError):
        return read_user_file(file).strip() if file.is_file() else ""
    return ""


def _header_and_body(project: _ProjectFiles, path: str) -> tuple[dict[str, Any], str]:
    """Broken front matter counts as none, since it is no reason to refuse a run."""
    text = project.read(path)
    with suppress(UsageError):
        header, body = front_matter.split(text, path)
        return header if isinstance(header, dict) else {}, body
    return {}, front_matter.FRONT_MATTER.sub("", text).strip()


def _scope_of_rule(project: _ProjectFiles, path: str) -> str:
    patterns = _header_and_body(project, path)[0].get("paths") or ""
    return one_line(", ".join(map(str, patterns)) if isinstance(patterns, list) else str(patterns), 1000)


def _skills(project: _ProjectFiles, folder: Path) -> Iterator[Skill]:
    for path in (path for pattern in reversed(SKILLS) for path in project.matching(folder, pattern)):
        header, body = _header_and_body(project, path)
        real, file = project.real_path(path) or path, Path(path)
        name = file.parent.name if file.name == "SKILL.md" else file.stem
        if str(header.get("disable-model-invocation")).lower() == "true" or not SKILL_NAME.fullmatch(name):
            continue
        summary = " ".join(str(header[key]) for key in ("description", "when_to_use") if header.get(key))
        yield Skill(
            name=name,
            description=one_line(summary or title_of(body), MAX_DESCRIPTION_LENGTH),
            path=str(project.checkout / real) if project.checkout and project.is_local(real) else real,
            is_local=project.is_local(real),
        )
