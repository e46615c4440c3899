"""Renames a symbol in every file, or in none."""

from collections import defaultdict
from itertools import accumulate
from pathlib import Path
from typing import Any

from omc.core.errors import UsageError
from omc.core.text import count, some
from omc.tools import sources
from omc.tools.lsp import positions
from omc.tools.lsp.queries import FilePosition, definitions, mentions, open_mentions
from omc.tools.lsp.session import Session, path_of
from omc.tools.scope import Scope, listing
from omc.tools.sources import Change, Source

NO_SYMBOL = "There is no symbol at that position that can be renamed. Lines count from 1, and characters from 0."

Edits = dict[Path, list[dict[str, Any]]]


def prepare(spot: FilePosition) -> str:
    def work(session: Session, source: Source, params: dict[str, Any]) -> str:
        offer = session.capabilities.get("renameProvider")
        can_tell = isinstance(offer, dict) and offer.get("prepareProvider")
        word = positions.word_at(source, params["position"])
        if not (word and (session.request("textDocument/prepareRename", params) if can_tell else offer)):
            raise UsageError(NO_SYMBOL)
        return f"{word} can be renamed."

    return spot.visit(work)


def rename(spot: FilePosition, new_name: str) -> tuple[str, list[Change]]:
    scope = spot.scope
    if not positions.WORD.fullmatch(new_name.lstrip("#'")) or new_name[0].isdigit():
        raise UsageError(f"{new_name[:80]!r} is not a name.")

    def work(session: Session, source: Source, params: dict[str, Any]) -> tuple[str, list[Change]]:
        word = positions.word_at(source, params["position"])
        open_mentions(scope, session, word)
        edits = _edits(session, params, new_name)
        # At a use of an imported name, TypeScript only gives the import an alias.
        if any(edit["newText"] == f"{word} as {new_name}" for edit in edits.get(source.path, ())):
            for origin in definitions(session, params)[:1]:
                there = {"textDocument": {"uri": origin["uri"]}, "position": origin["range"]["start"]}
                scope.inside(path_of(origin["uri"]))
                edits = _edits(session, there, new_name)
        changes = [_changed(scope, session, path, each, word) for path, each in sorted(edits.items())]
        if not (changes := [(old, new) for old, new in changes if old.data != new.data]):
            raise UsageError("That rename changes nothing." if edits or word == new_name else NO_SYMBOL)
        sources.apply(scope, changes)
        rows = [f"{scope.shown(old.path)} ({len(edits[old.path])})" for old, _ in changes]
        text = f"Renamed {word} to {new_name} in {count(len(changes), 'file')}:\n{listing(rows)}"
        if left := [scope.shown(each.path) for each in mentions(scope, session, word, beyond_its_root=True)]:
            text += f"\n{word} still occurs, as another symbol or in text, in {some(left)}."
        return text, changes

    return spot.visit(work)


def _edits(session: Session, params: dict[str, Any], new_name: str) -> Edits:
    """Asks the server for a rename's edits, by file."""
    answer = session.request("textDocument/rename", params | {"newName": new_name}) or {}
    if not (documents := answer.get("documentChanges")):
        return {path_of(uri): edits for uri, edits in (answer.get("changes") or {}).items()}
    if any("kind" in each for each in documents):
        raise UsageError("That rename would move files, which this tool does not do. Nothing was changed.")
    edits: Edits = defaultdict(list)
    for each in documents:
        edits[path_of(each["textDocument"]["uri"])] += each["edits"]
    return edits


def _changed(scope: Scope, session: Session, path: Path, edits: list[dict[str, Any]], word: str) -> Change:
    """Applies a rename's edits to one file, in memory."""
    if {"node_modules", "site-packages"} & set(scope.inside(path).relative_to(scope.root).parts):
        raise UsageError(f"That would change an installed package, {scope.shown(path)}. Nothing was changed.")
    old = session.opened.get(path) or sources.read(scope, path)
    starts = [0, *accumulate(map(len, old.lines))]

    def offset(at: positions.Position) -> int:
        return starts[min(at["line"], len(old.lines))] + positions.column(old, at)

    spans = list(dict.fromkeys((offset(e["range"]["start"]), offset(e["range"]["end"]), e["newText"]) for e in edits))
    # The server read such a file by itself, perhaps before it changed.
    if path not in session.opened and any(old.text[start:end] != word for start, end, _ in spans):
        raise UsageError(f"The server's view of {scope.shown(path)} is out of date. Nothing was changed.")
    return old, old.spliced(spans)
