"""A project's memory: saving, editing, finding and removing notes. The CLI, MCP and the dashboard all use it."""

import math
import os
import sqlite3
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from omc.core.errors import OmcError, UsageError, unknown_name
from omc.core.extras import how_to_add
from omc.core.files import USER_FILE_LIMIT, read_user_file, write_atomically
from omc.core.locks import state_lock
from omc.core.paths import make_project_folder
from omc.core.redact import redact, redact_json
from omc.core.text import one_line, plain
from omc.knowledge import dates, documents, trash, words
from omc.knowledge.folders import NOTE_FOLDERS, memory_roots, readable_roots
from omc.knowledge.judgment import judge
from omc.knowledge.memory import index, notes, ranking
from omc.knowledge.memory.notes import Note
from omc.knowledge.write_guards import learn_projects_secrets, require_inside, require_scope

NEAR_DUPLICATE_OVERLAP = 0.6
EMBEDDING_SECONDS = 5
CONTENT_LIMIT = USER_FILE_LIMIT // 2


@dataclass(frozen=True)
class Hit:
    """One search result. `matched` is the number of the query's terms that the note holds."""

    note: Note
    score: float
    snippet: str
    matched: int

    def about(self) -> dict[str, Any]:
        return self.note.about() | {"score": round(self.score, 3), "snippet": self.snippet}


@dataclass(frozen=True)
class Saved:
    """The outcome of `Memory.remember`. As text, it is the message for the user."""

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
    """The notes of one project, together with the user's global ones."""

    def __init__(self, project: Path, has_git: bool, settings: Mapping[str, Any]) -> None:
        """`settings` is the config's `memory`, as JSON."""
        self.project, self._has_git, self._settings = project, has_git, settings
        self._has_searched_for_secrets = False
        self.warnings: list[str] = []

    @classmethod
    def at(cls, folder: str | os.PathLike[str] = ".") -> Self:
        """The memory of the project that this folder is in."""
        from omc.config.load import load
        from omc.project.place import locate

        place = locate(folder)
        loaded = load(place)
        memory = cls(place.project, place.has_git, loaded.config.memory.model_dump())
        memory.warnings += loaded.warnings
        return memory

    @classmethod
    def of(cls, compiled: Mapping[str, Any]) -> Self:
        """The memory for the compiled settings that hooks and tools are given."""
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
        """Saves a note, unless the same text is there already. One that resembles others is tagged."""
        content = self._clean(content)
        scope = self._write_scope(scope)
        with state_lock("memory"):
            same = "digest = ? AND scope IN (?, 'global')"
            if found := self._select(same, notes.digest_of(content), scope):
                return Saved(found[0], is_new=False)
            similar = tuple(self.similar(content))
            tags = [*tags, "near-duplicate"] if similar else tags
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
        """Writes a new note, without looking for duplicates."""
        content = self._clean(content)
        scope = self._write_scope(scope)
        created = created or time.time()
        title = one_line(redact(title), 120) or notes.title_of(content)
        folder = self.folder(scope, kind)
        name = f"{time.strftime('%F', time.localtime(created))}-{documents.file_name(title, 30)}"
        file = folder / self._unused_file_name(name)
        fields = {"title": title, "type": kind, "tags": documents.tags(list(tags)), "category": one_line(category)}
        times = {"createdAt": dates.iso_time(created), "updatedAt": dates.iso_time(time.time())}
        write_atomically(file, documents.join(redact_json(fields) | times, content))
        return notes.read(file, scope, kind)

    def edit(
        self,
        note_id: str,
        content: str | None = None,
        title: str | None = None,
        tags: Sequence[str] | None = None,
        version: str | None = None,
    ) -> Note:
        """Changes what is given, and keeps the file's other fields. Raises if the note is no longer at `version`."""
        with state_lock("memory"):
            note = self.get(note_id)
            if version not in (None, note.version):
                raise OmcError("Nothing was saved: the note was changed after you began to edit it.")
            file = Path(note.path)
            earlier = read_user_file(file)
            body = documents.split(earlier)[1] if content is None else self._clean(content)
            self._learn_secrets()
            fields = {
                "title": one_line(redact(title or note.title), 120),
                "tags": note.tags if tags is None else documents.tags(redact_json(tags)),
                "createdAt": dates.iso_time(note.created),
                "updatedAt": dates.iso_time(time.time()),
            }
            write_atomically(file, documents.join(fields, body, earlier))
        return notes.read(file, note.scope, note.type)

    def get(self, note_id: str, scope: str = "all") -> Note:
        """Finds a note by its id or, where two notes have the same id, by its path."""
        condition = f"(id = ? OR path = ?) AND {self.sql_filter(scope)}"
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
        """Moves notes to the trash, and returns the id that restores them."""
        paths = dict.fromkeys(Path(self.get(note_id, scope).path) for note_id in note_ids)
        return trash.discard("memory", f"forget {', '.join(note_ids)}", list(paths))

    def notes(
        self, scope: str | None = None, kind: str | None = None, after: float = 0, before: float = 0, limit: int = -1
    ) -> list[Note]:
        """Lists notes, newest first."""
        condition = f"{self.sql_filter(scope, kind)} AND created >= ? AND created < ? ORDER BY created DESC LIMIT ?"
        return self._select(condition, after or -math.inf, before or math.inf, limit)

    def recall(
        self, query: str, limit: int = 5, scope: str | None = None, kind: str | None = None, by_meaning: bool = True
    ) -> list[Hit]:
        """Searches notes, best first: by keywords, and with `by_meaning` also by embeddings if they are set up."""
        wanted = words.query_terms(query)
        condition = self.sql_filter(scope, kind)
        with index.up_to_date(self.project) as database:
            similarity = self._similarity(database, query, condition) if by_meaning and wanted else {}
            ranked = ranking.rank(database, wanted, condition, limit, similarity)
        hits = []
        for each in ranked:
            note = index.note_of(each.row)
            passage = " ".join(notes.passages(note.content)[each.passage : each.passage + 2])
            hits.append(Hit(note, each.score, words.snippet(passage, wanted), each.matched))
        return hits

    def similar(self, content: str) -> list[Note]:
        """The notes that are near duplicates of this text."""
        found = {hit.note.path: hit.note for hit in self.recall(content, 3, "all", by_meaning=False)}
        guess = {path: overlap(content, note.content) >= NEAR_DUPLICATE_OVERLAP for path, note in found.items()}
        verdicts = judge("near-duplicate", content, {path: note.content for path, note in found.items()}, guess)
        return [note for path, note in found.items() if verdicts[path]]

    def status(self, embed_for: float = 0) -> dict[str, Any]:
        """Counts the notes and lists problems. It first spends up to `embed_for` seconds embedding new notes."""
        with index.up_to_date(self.project) as database:
            counts = database.execute("SELECT scope, type, count(*) FROM notes GROUP BY 1, 2").fetchall()
            faults = list(index.unreadable_files(database).values())
            search: dict[str, Any] = {"search": "keywords"}
            try:
                if embedder := self._embedder():
                    left = embedder.embed_new_notes(database, embed_for)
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
        """Each file that cannot be read as a note, with the reason."""
        with index.up_to_date(self.project) as database:
            return index.unreadable_files(database)

    def roots(self) -> list[Path]:
        """The folders under which its notes are."""
        return [Path(root) for _, root in readable_roots(str(self.project))]

    def sql_filter(self, scope: str | None, kind: str | None = None) -> str:
        """A SQL condition that selects the notes of this scope and kind."""
        scope = scope or self._settings["defaultReadScope"]
        if scope not in (scopes := ("all", "project", "global")):
            raise unknown_name("scope", str(scope), scopes)
        if kind and kind not in NOTE_FOLDERS:
            raise unknown_name("type", kind, NOTE_FOLDERS)
        conditions = ["1"]
        if scope != "all":
            conditions.append(f"scope = '{scope}'")
        if kind:
            conditions.append(f"type = '{kind}'")
        return " AND ".join(conditions)

    def _unused_file_name(self, stem: str) -> str:
        """The stem with .md, and with a number if needed to make it unique among all the folders of notes."""
        folders = [root / each for root in self.roots() for each in NOTE_FOLDERS.values()]
        name, number = f"{stem}.md", 1
        while any(os.path.lexists(folder / name) for folder in folders):
            number += 1
            name = f"{stem}-{number}.md"
        return name

    def _select(self, condition: str, *values: object) -> list[Note]:
        with index.up_to_date(self.project) as database:
            return list(map(index.note_of, database.execute(f"SELECT * FROM notes WHERE {condition}", values)))

    def _clean(self, content: str) -> str:
        """Validates a note's text, and masks the secrets in it."""
        if not 0 < len(content.strip().encode(errors="replace")) <= CONTENT_LIMIT or not plain(content).strip():
            raise UsageError(f"A note needs some text, of up to {CONTENT_LIMIT:,} bytes.")
        self._learn_secrets()
        return redact(plain(content)).strip()

    def _learn_secrets(self) -> None:
        learn_projects_secrets(self.project, everywhere=not self._has_searched_for_secrets)
        self._has_searched_for_secrets = True

    def _write_scope(self, scope: str | None) -> str:
        """The scope to save in. The default, `auto`, is the project's if this folder is a project."""
        roots = memory_roots(str(self.project))
        scope = scope or self._settings["defaultWriteScope"]
        if scope == "auto":
            is_project = self._has_git or any((self.project / name).exists() for name in (".omc", ".omc-workspace"))
            return "project" if is_project and "project" in roots else "global"
        require_scope(str(scope), self.project)
        return str(scope)

    def folder(self, scope: str, kind: str) -> Path:
        """The folder for new notes of this scope and kind, prepared for writing."""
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

    def _similarity(self, database: sqlite3.Connection, query: str, condition: str) -> dict[int, float]:
        try:
            embedder = self._embedder()
            return embedder.similarity(database, query, condition, EMBEDDING_SECONDS) if embedder else {}
        except Exception as error:  # whatever a model or an endpoint does, keywords still work
            self._warn_of(error)
            return {}

    def _warn_of(self, error: Exception) -> None:
        hint = f" {how_to_add('embeddings')}" if isinstance(error, ImportError) else ""
        self.warnings.append(f"Only keywords are searched: {one_line(redact(str(error)), 200)}{hint}")


def overlap(one: str, other: str) -> float:
    """The share of their terms that two texts have in common."""
    ours, theirs = (set(words.terms(text).split()) - words.STOP_WORDS for text in (one, other))
    return len(ours & theirs) / (len(ours | theirs) or 1)
