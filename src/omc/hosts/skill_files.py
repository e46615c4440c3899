"""Reads the skills that omc ships. Each installer writes them out in its host's format."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from omc.core import front_matter
from omc.hosts.keywords import COMMANDS

FOLDER = Path(__file__).parent / "skills"
# A mode is code, so its file has no body.
MODE_BODY = (
    "The request: $ARGUMENTS\n\n"
    "omc starts this mode itself, and has added a message that says how it works and what to do now. Follow that. "
    "If no such message came, the mode did not start: say so, suggest `omc doctor`, and do not act as if anything "
    "will be checked."
)


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    body: str
    hint: str = ""
    shown: bool = False
    """Whether the model is told of it. Each one that is costs bytes in every request."""
    is_alias: bool = False
    tools: str = ""
    """The names of omc's tools that it may use without a permission prompt, separated by spaces."""


def skills(disabled: list[str]) -> Iterator[Skill]:
    """Each skill that is not disabled, once under its own name and once under each alias."""
    for file in sorted(FOLDER.glob("*.md")):
        if file.stem in disabled:
            continue
        fields, body = front_matter.split(file.read_text(encoding="utf-8"), file)
        commands_of_its_mode = [name for name, mode in COMMANDS.items() if mode == COMMANDS.get(file.stem)]
        names = dict.fromkeys([file.stem, *fields.pop("aliases", ()), *commands_of_its_mode])
        for name in names:
            if name not in disabled:
                as_alias = {} if name == file.stem else {"shown": False, "is_alias": True}
                yield Skill(name=name, body=body or MODE_BODY, **fields | as_alias)
