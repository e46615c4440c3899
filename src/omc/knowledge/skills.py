"""Learned skills: markdown files that are given to the model when a task holds one of their triggers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from omc.core.errors import UsageError, unknown_name
from omc.core.files import read_user_file, write_atomically
from omc.core.paths import MARKDOWN, make_project_folder
from omc.core.redact import learn_dotenv, redact
from omc.core.text import plain, some
from omc.knowledge import documents, trash, words
from omc.knowledge.folders import is_outside
from omc.knowledge.write_guards import learn_projects_secrets, require_inside
from omc.project.place import Place

NONE_YET = "There are no skills. Save one with /skillify or `omc skill add`."
SHOWN_LIMIT = 3000
SHORTEST_BODY = 40
TOO_BROAD = words.STOP_WORDS | set(
    re.findall(r"\w+", "add bug build change code debug error fail file fix help issue make problem run test update")
)
SOMETHING_CONCRETE = re.compile(r"`[^`]+`|\w[./_]\w|[a-z][A-Z]|\s--?[a-z]|\d")


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    triggers: list[str]
    scope: str
    path: str
    body: str

    @property
    def key(self) -> str:
        return documents.file_name(self.name)

    def for_matching(self) -> dict[str, str]:
        """The skill in the form that `triggers.triggered` takes."""
        about = {"name": self.name, "description": self.description, "path": self.path}
        return about | {"triggers": "\n".join(self.triggers)}


def folders(place: Place) -> dict[Path, str]:
    """Each folder that skills are read from, with its scope. A skill in an earlier one hides its namesakes."""
    own = Path.home().resolve() / ".omc/skills"
    shared = [folder / "skills" for folder in reversed(place.settings_dirs())]
    shared += [place.workspace / host / "skills" for host in (".claude", ".agents")]
    return {folder: "project" for folder in shared if folder != own} | {own: "user"}


def files_in(folder: Path) -> list[Path]:
    return sorted([*folder.glob(MARKDOWN), *folder.glob("*/SKILL.md")])


def load(place: Place) -> tuple[list[Skill], list[str]]:
    """The skills in effect, and a warning for each file that cannot be read."""
    found: dict[str, Skill] = {}
    warnings = []
    for folder, scope in folders(place).items():
        for file in files_in(folder):
            if file.name.lower() == "readme.md" or (scope == "project" and is_outside(file, folder.parents[1])):
                continue
            try:
                skill = read(file, scope)
                found.setdefault(skill.key, skill)
            except UsageError as error:
                warnings.append(str(error))
    return list(found.values()), warnings


def read(file: Path, scope: str = "") -> Skill:
    fields, body = documents.split(redact(plain(read_user_file(file))))
    name = documents.text_field(fields.get("name")) or _name_of(file)
    is_hidden = documents.text_field(fields.get("disablemodelinvocation")).lower() == "true"
    triggers = [] if is_hidden else documents.list_field(fields.get("triggers") or fields.get("trigger"))
    return Skill(name, documents.text_field(fields.get("description"), 300), triggers, scope, str(file), body)


def find(place: Place, name: str) -> Skill:
    known = {skill.key: skill for skill in load(place)[0]}
    by_file = {documents.file_name(_name_of(Path(each.path))): each for each in known.values()}
    if skill := (by_file | known).get(documents.file_name(name)):
        return skill
    raise unknown_name("skill", name, known) if known else UsageError(NONE_YET)


def search(place: Place, query: str) -> list[Skill]:
    """The skills that share words with the query, best first."""
    wanted = set(words.query_terms(query))

    def score(skill: Skill) -> int:
        head = " ".join([skill.name, skill.description, *skill.triggers])
        return sum(len(wanted.intersection(words.terms(text).split())) for text in (head, f"{head} {skill.body}"))

    return sorted(filter(score, load(place)[0]), key=score, reverse=True)


def add(
    place: Place,
    name: str,
    description: str,
    triggers: Sequence[str],
    body: str,
    scope: str = "project",
    source: str = "manual",
) -> Skill:
    """Saves a new skill. One that a model extracted must also be specific enough to be useful."""
    learn_projects_secrets(place.project)
    learn_dotenv(place.workspace)
    triggers = documents.list_field(list(triggers))
    if not (name.strip() and triggers and body.strip()):
        raise UsageError("A skill needs a name, at least one trigger, and instructions.")
    if source == "extracted" and (problems := list(_quality_problems(place, description, triggers, body))):
        raise UsageError(f"The skill was not saved. {' '.join(problems)}")
    name = documents.text_field(redact(name))
    file = (make_project_folder(place.project) if scope == "project" else Path.home() / ".omc") / "skills"
    file /= f"{documents.file_name(name)}.md"
    if scope == "project":
        require_inside(file, place.project)
    if file.exists() or any(each.key == file.stem and each.scope == scope for each in load(place)[0]):
        raise UsageError(f"There is a skill {name} already. Change it with `omc skill edit {file.stem}`.")
    fields = {"name": name, "description": redact(description), "triggers": list(map(redact, triggers))}
    write_atomically(file, documents.join(fields | {"source": source}, redact(plain(body))))
    return read(file, scope)


def remove(place: Place, name: str) -> str:
    """Moves a skill to the trash, and returns the id that restores it."""
    skill = find(place, name)
    file = Path(skill.path)
    return trash.discard("skill", skill.name, [file.parent if file.name == "SKILL.md" else file])


def as_brief(path: str) -> str:
    """The skill in this file, as text for a model."""
    skill = read(Path(path))
    rest = "\n[Read the file for the rest.]" if len(skill.body) > SHOWN_LIMIT else ""
    return f"A learned skill that may apply: {skill.name} ({path})\n{skill.body[:SHOWN_LIMIT]}{rest}"


def _name_of(file: Path) -> str:
    return file.parent.name if file.name == "SKILL.md" else file.stem


def _quality_problems(place: Place, description: str, triggers: Sequence[str], body: str) -> Iterator[str]:
    if not description.strip():
        yield "It needs a description of the problem that it solves."
    if broad := [each for each in triggers if len(each.encode()) < 3 or set(each.lower().split()) <= TOO_BROAD]:
        yield f"These triggers would match unrelated work: {some(broad)}. Use error texts, or names from the code."
    if len(body.encode()) < SHORTEST_BODY or not SOMETHING_CONCRETE.search(body):
        yield "It names no file, command, symbol or value, so it is general advice."
    if len(body) > SHOWN_LIMIT:
        yield f"It is over {SHOWN_LIMIT:,} characters."
    if redact(body) != body:
        yield "It holds a secret."
    wanted = set(map(str.lower, triggers))
    same = [each.name for each in load(place)[0] if wanted <= set(map(str.lower, each.triggers))]
    if same:
        yield f"{some(same)} has those triggers already; add to that skill."
