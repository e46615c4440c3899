"""A project's instructions and skills for agents, and the text in which an agent gets them."""

import posixpath
import re
from collections.abc import Callable, Container, Iterable
from typing import Any

from pydantic import model_validator

from omc.core.record import Record
from omc.core.text import fenced, one_line

CODE_OR_IMPORT = re.compile(
    r"^ {0,3}(?P<fence>```|~~~).*?(?:^ {0,3}(?P=fence)|\Z)|`[^`\n]*`|<!--.*?(?:-->|\Z)"
    r"|(?<![^\s(*])@(?P<name>(?:\\ |[^\s#*])+)",
    re.S | re.M,
)
MAX_LISTED_FILES = 60


class InstructionFile(Record):
    paths: tuple[str, ...]
    """From the project's root, or absolute. More than one if it has links or copies."""
    text: str = ""
    """Empty if the agent is only told where to read it."""
    scope: str = ""
    """The folder or the patterns that it applies to. Empty if it always applies."""
    is_local: bool = False
    """It is only on the user's disk, and in no checkout of omc's."""


class Skill(Record):
    name: str
    description: str
    path: str
    """From the project's root, or absolute if it is local."""
    is_local: bool = False


class Instructions(Record):
    files: tuple[InstructionFile, ...] = ()
    skills: tuple[Skill, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_one_text(cls, given: Any) -> Any:
        """Stored runs have all their instructions in one text."""
        if not isinstance(given, str):
            return given
        return {"files": [{"paths": ["AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"], "text": given}] if given else []}

    @property
    def paths_given(self) -> list[str]:
        """The files whose text the agent gets, and which its program therefore need not load."""
        return [path for file in self.files if file.text for path in file.paths]

    def without(self, paths: Container[str] = (), skills: Container[str] = ()) -> "Instructions":
        """Leaves out the files with these paths, and the skills with these names."""
        return Instructions(
            files=tuple(file for file in self.files if not any(path in paths for path in file.paths)),
            skills=tuple(skill for skill in self.skills if skill.name not in skills),
        )

    def shared(self) -> "Instructions":
        """Leaves out what is only on the user's disk."""
        return Instructions(
            files=tuple(file for file in self.files if not file.is_local),
            skills=tuple(skill for skill in self.skills if not skill.is_local),
        )

    def with_texts(self, change: Callable[[str], str]) -> "Instructions":
        return Instructions(
            files=tuple(file.model_copy(update={"text": change(file.text)}) for file in self.files),
            skills=tuple(skill.model_copy(update={"description": change(skill.description)}) for skill in self.skills),
        )

    def as_text(self) -> str:
        parts = [f"## {_title(file)}\n\n{fenced(file.text, 'markdown')}" for file in self.files if file.text]
        if unread := [_title(file) for file in self.files if not file.text]:
            if len(unread) > MAX_LISTED_FILES:
                unread[MAX_LISTED_FILES:] = ["Any other AGENTS.md or CLAUDE.md, for its folder"]
            parts.append(_listing("Read these before you work on what they apply to", unread))
        if self.skills:
            skills = (f"{skill.name} ({skill.path}): {skill.description}" for skill in self.skills)
            parts.append(_listing("Skills: read one's file when the work calls for it", skills))
        return "\n\n".join(["# The project's instructions", *parts]) if parts else ""


def follow_imports(path: str, text: str, exists: Callable[[str], object]) -> tuple[str, list[str]]:
    """Returns the text for an agent, and the paths that it imports.

    The `@` of an import is dropped, since some programs would follow it again. So is a comment on lines of its own.
    """
    imported = []

    def unmarked(found: re.Match[str]) -> str:
        starts_line = found.start() == 0 or text[found.start() - 1] == "\n"
        if starts_line and found[0].startswith("<!--") and found[0].endswith("-->"):
            return ""
        name = (found["name"] or "").replace("\\ ", " ")
        for spelling in dict.fromkeys(filter(None, [name, name.rstrip(".,;:!?)")])):
            target = posixpath.normpath(posixpath.join(posixpath.dirname(path), spelling))
            if exists(target):
                imported.append(target)
                return found[0].removeprefix("@")
        return found[0]

    return CODE_OR_IMPORT.sub(unmarked, text).strip(), imported


def _title(file: InstructionFile) -> str:
    return f"{file.paths[0]}, for {file.scope}" if file.scope else file.paths[0]


def _listing(heading: str, lines: Iterable[str]) -> str:
    return f"## {heading}\n\n" + "\n".join(f"- {one_line(line, 2000)}" for line in lines)
