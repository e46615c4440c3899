"""What can be done with a project's memory. Every front door goes through here."""

import math
import os
import sqlite3
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any, Self

from filelock import FileLock

from omc.core.errors import OmcError, UsageError, unknown_name
from omc.core.files import USER_FILE_LIMIT, read_user_file, write_atomically
from omc.core.paths import make_project_folder, state_dir
from omc.core.redact import redact, redact_json
from omc.core.text import one_line, plain
from omc.knowledge import documents, trash, words
from omc.knowledge.folders import NOTE_FOLDERS, memory_roots, readable_roots
from omc.knowledge.judgment import judge
from omc.knowledge.memory import index, notes, ranking
from omc.knowledge.memory.notes import Note
from omc.knowledge.targets import learn_projects_secrets, require_inside, require_scope

NEARLY_THE_SAME = 0.6
EMBEDDING_SECONDS = 5
CONTENT_LIMIT = USER_FILE_LIMIT // 2


@dataclass(frozen=True)
class Hit:
    note: Note
    score: float
    snippet: str
    matched: int

    def about(self) -> dict[str, Any]:
        return self.note.about() | {"score": round(self.score, 3), "snippet": self.snippet}


@dataclass(frozen=True)
class Saved:
    note: Note
    is_new: bool = True
    """False if the same text was there already."""
    similar: tuple[Note, ...] = ()

    def about(self) -> dict[str, Any]:
        return self.note.about() | {"is_new": self.is_new, "similar": [note.id for note in self.similar]}

    def __str__(self) -> str:
        if not self.is_new:
            return f"Not saved again: {self.note.id} says the same."
        similar = "".join(f"\nIt is a near duplicate of {note.id}: {note.title}" for note in self.similar)
        return f"Saved {self.note.id} ({self.note.scope}).{similar}"


class Memory:
    def __init__(self, project: Path, has_git: bool, settings: Mapping[str, Any]) -> None:
        """`settings` is the config's `memory`, as JSON."""
        self.project, self._has_git, self._settings = project, has_git, settings
        self.warnings: list[str] = []

    @classmethod
    def at(cls, folder: str | os.PathLike[str] = ".") -> Self:
        from omc.config.load import load
        from omc.project.place import locate

        place = locate(folder)
        loaded = load(place)
        memory = cls(place.project, place.has_git, loaded.config.memory.model_dump())
        memory.warnings += loaded.warnings
        return memory

    @classmethod
    def of(cls, compiled: Mapping[str, Any]) -> Self:
        """From the settings that hooks and tools are given."""
        return cls(Path(compiled["project"]), compiled["hasGit"], compiled["memory"])

    def remember(
        self,
        content: str,
        title: str = "",
        tags: Sequence[str] = (),
        category: str = "",
        kind: str = "note",
        scope: str | None = None,
    ) -> Saved:
        content, scope = self._clean(content), self._write_scope(scope)
        with FileLock(state_dir() / "memory.lock"):
            same = "digest = ? AND scope IN (?, 'global')"
            if found := self._select(same, notes.digest_of(content), scope):
                return Saved(found[0], is_new=False)
            similar = tuple(self.similar(content))
            tags = [*tags, *["near-duplicate"] * bool(similar)]
            return Saved(self.write(content, title, tags, category, kind, scope), similar=similar)

    def write(
        self,
        content: str,
        title: str,
        tags: Sequence[str] = (),
        category: str = "",
        kind: str = "note",
        scope: str | None = None,
        created: float | None = None,
    ) -> Note:
        """A new file, whatever is there already."""
        content, scope, created = self._clean(content), self._write_scope(scope), created or time.time()
        title = one_line(redact(title), 120) or notes.title_of(content)
        folder = self.folder(scope, kind)
        name = f"{time.strftime('%F', time.localtime(created))}-{documents.file_name(title, 30)}"
        others = [Path(root, each) for _, root in readable_roots(str(self.project)) for each in NOTE_FOLDERS.values()]
        names = (f"{name}{f'-{number}' * (number > 1)}.md" for number in count(1))
        file = folder / next(name for name in names if not any(os.path.lexists(other / name) for other in others))
        fields = {"title": title, "type": kind, "tags": documents.tags(list(tags)), "category": one_line(category)}
        dates = {"createdAt": documents.stamp(created), "updatedAt": documents.stamp(time.time())}
        write_atomically(file, documents.joined(redact_json(fields) | dates, content))
        return notes.read(file, scope, kind)

    def edit(
        self,
        note_id: str,
        content: str | None = None,
        title: str | None = None,
        tags: Sequence[str] | None = None,
        version: str | None = None,
    ) -> Note:
        """Changes what is given. The file's other fields stay. `version` is the one that the change builds on."""
        with FileLock(state_dir() / "memory.lock"):
            note = self.get(note_id)
            if version not in (None, note.version):
                raise OmcError("Nothing was saved: the note was changed after you began to edit it.")
            file = Path(note.path)
            earlier = read_user_file(file)
            fields = {
                "title": one_line(redact(title or note.title), 120),
                "tags": note.tags if tags is None else documents.tags(redact_json(tags)),
                "createdAt": documents.stamp(note.created),
                "updatedAt": documents.stamp(time.time()),
            }
            body = documents.split(earlier)[1] if content is None else self._clean(content)
            write_atomically(file, documents.joined(fields, body, earlier))
        return notes.read(file, note.scope, note.type)

    def get(self, note_id: str, scope: str = "all") -> Note:
        """By its id or, where two notes have the same, by its path."""
        condition = f"(id = ? OR path = ?) AND {self.among(scope)}"
        found = self._select(condition, plain(note_id).removesuffix(".md"), os.fsencode(note_id))
        if len(found) > 1:
            raise UsageError(f"Several notes have that id. Name one by its path: {', '.join(n.path for n in found)}")
        if not found:
            if fault := next((why for path, why in self.unreadable().items() if note_id in (path.stem, path.name)), ""):
                raise UsageError(fault)
            kind = "note" if scope == "all" else f"{scope} note"
            raise UsageError(f"There is no {kind} {one_line(note_id)}. `omc memory list` gives their ids.")
        return found[0]

    def forget(self, *note_ids: str, scope: str = "all") -> str:
        """Gives the id under which `trash` keeps them."""
        paths = dict.fromkeys(Path(self.get(note_id, scope).path) for note_id in note_ids)
        return trash.discard("memory", f"forget {', '.join(note_ids)}", list(paths))

    def notes(
        self, scope: str | None = None, kind: str | None = None, after: float = 0, before: float = 0, limit: int = -1
    ) -> list[Note]:
        """Newest first."""
        condition = f"{self.among(scope, kind)} AND created >= ? AND created < ? ORDER BY created DESC LIMIT ?"
        return self._select(condition, after or -math.inf, before or math.inf, limit)

    def recall(
        self, query: str, limit: int = 5, scope: str | None = None, kind: str | None = None, by_meaning: bool = True
    ) -> list[Hit]:
        wanted, among = words.asked(query), self.among(scope, kind)
        with index.fresh(self.project) as database:
            nearness = self._nearness(database, query, among) if by_meaning and wanted else {}
            ranked = ranking.rank(database, wanted, among, limit, nearness)
        hits = []
        for each in ranked:
            note = index.note_of(each.row)
            passage = " ".join(notes.passages(note.content)[each.passage : each.passage + 2])
            hits.append(Hit(note, each.score, words.snippet(passage, wanted), each.matched))
        return hits

    def similar(self, content: str) -> list[Note]:
        found = {hit.note.path: hit.note for hit in self.recall(content, 3, "all", by_meaning=False)}
        guess = {path: overlap(content, note.content) >= NEARLY_THE_SAME for path, note in found.items()}
        verdicts = judge("near-duplicate", content, {path: note.content for path, note in found.items()}, guess)
        return [note for path, note in found.items() if verdicts[path]]

    def status(self, embed_for: float = 0) -> dict[str, Any]:
        """`embed_for` is the time to spend on notes that have no vectors yet."""
        with index.fresh(self.project) as database:
            counts = database.execute("SELECT scope, type, count(*) FROM notes GROUP BY 1, 2").fetchall()
            faults = list(index.faults(database).values())
            search: dict[str, Any] = {"search": "keywords"}
            try:
                if embedder := self._embedder():
                    left = embedder.catch_up(database, embed_for)
                    search = {"search": f"keywords and {embedder.name}", "not_yet_embedded": left}
            except Exception as error:
                self._warn_of(error)
        scopes = {
            scope: {"folder": root} | dict.fromkeys(NOTE_FOLDERS.values(), 0)
            for scope, root in memory_roots(str(self.project)).items()
        }
        for scope, kind, number in counts:
            scopes[scope][NOTE_FOLDERS[kind]] = number
        return {"total": sum(row[2] for row in counts), "scopes": scopes, **search, "problems": faults + self.warnings}

    def unreadable(self) -> dict[Path, str]:
        """Each such file, and why."""
        with index.fresh(self.project) as database:
            return index.faults(database)

    def among(self, scope: str | None, kind: str | None = None) -> str:
        """As SQL."""
        scope = scope or self._settings["defaultReadScope"]
        if scope not in (scopes := ("all", "project", "global")):
            raise unknown_name("scope", str(scope), scopes)
        if kind and kind not in NOTE_FOLDERS:
            raise unknown_name("type", kind, NOTE_FOLDERS)
        return " AND ".join(["1", *[f"scope = '{scope}'"] * (scope != "all"), *[f"type = '{kind}'"] * bool(kind)])

    def _select(self, condition: str, *values: object) -> list[Note]:
        with index.fresh(self.project) as database:
            return list(map(index.note_of, database.execute(f"SELECT * FROM notes WHERE {condition}", values)))

    def _clean(self, content: str) -> str:
        if not 0 < len(content.strip().encode(errors="replace")) <= CONTENT_LIMIT or not plain(content).strip():
            raise UsageError(f"A note needs some text, of up to {CONTENT_LIMIT:,} bytes.")
        learn_projects_secrets(self.project)
        return redact(plain(content)).strip()

    def _write_scope(self, scope: str | None) -> str:
        roots, scope = memory_roots(str(self.project)), scope or self._settings["defaultWriteScope"]
        if scope == "auto":
            is_project = self._has_git or any((self.project / name).exists() for name in (".omc", ".omc-workspace"))
            return "project" if is_project and "project" in roots else "global"
        require_scope(str(scope), self.project)
        return str(scope)

    def folder(self, scope: str, kind: str) -> Path:
        """Made ready for writing."""
        if kind not in NOTE_FOLDERS:
            raise unknown_name("type", kind, NOTE_FOLDERS)
        folder = Path(memory_roots(str(self.project))[scope], NOTE_FOLDERS[kind])
        if scope == "project":
            require_inside(folder, self.project)
            make_project_folder(self.project)
            if kind == "session" and not folder.exists():
                write_atomically(
                    folder / ".gitignore", "# Summaries quote your prompts. Delete this to share them.\n*\n"
                )
        return folder

    def _embedder(self) -> Any:
        if self._settings["embedding"]["provider"] == "none":
            return None
        from omc.knowledge.memory.embeddings import Embedder

        return Embedder(self._settings["embedding"])

    def _nearness(self, database: sqlite3.Connection, query: str, among: str) -> dict[int, float]:
        try:
            embedder = self._embedder()
            return embedder.nearness(database, query, among, EMBEDDING_SECONDS) if embedder else {}
        except Exception as error:  # whatever a model or an endpoint does, keywords still work
            self._warn_of(error)
            return {}

    def _warn_of(self, error: Exception) -> None:
        hint = " In omc's clone, run: pip install '.[embeddings]'" * isinstance(error, ImportError)
        self.warnings.append(f"Only keywords are searched: {one_line(redact(str(error)), 200)}{hint}")


def overlap(one: str, other: str) -> float:
    """The share of their terms that two texts have in common."""
    ours, theirs = (set(words.terms(text).split()) - words.COMMON for text in (one, other))
    return len(ours & theirs) / (len(ours | theirs) or 1)
