"""What an agent can ask a language server, and the answers as short lines of text."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from omc.core.errors import UsageError
from omc.core.text import clip, one_line
from omc.tools import sources
from omc.tools.lsp import files, positions
from omc.tools.lsp.pool import using
from omc.tools.lsp.servers import NoServer, server_for, servers
from omc.tools.lsp.session import Diagnostic, Session, document, path_of
from omc.tools.scope import Scope, listing
from omc.tools.sources import Source

T = TypeVar("T")

MAX_OPENED = 2_000
SEVERITIES = ("error", "warning", "information", "hint")
KINDS = (
    "symbol file module namespace package class method property field constructor enum interface function variable "  # noqa: SIM905
    "constant string number boolean array object key null member struct event operator type".split()
)


@dataclass(frozen=True)
class FilePosition:
    """A position in a file, as an agent gives it."""

    scope: Scope
    file: str
    line: int
    character: int

    def visit(self, work: Callable[[Session, Source, dict[str, Any]], T]) -> T:
        """Calls `work` with the server's session, the file, and the request parameters for this position."""

        def at_the_spot(session: Session, source: Source) -> T:
            at = positions.position(source, self.line, self.character)
            return work(session, source, {**document(source), "position": at})

        return with_file(self.scope, self.file, at_the_spot)


def with_file(scope: Scope, name: str, work: Callable[[Session, Source], T]) -> T:
    """Sends a file to its server, and calls `work` with the session and the file."""

    def shown(session: Session) -> T:
        session.send_text(source := sources.read(scope, name))
        return work(session, source)

    return using(scope, *server_for(scope, sources.read(scope, name).path), shown)


def diagnostics(scope: Scope, name: str, least: str) -> str:
    def work(session: Session, source: Source) -> str:
        found = [each for each in session.diagnostics(source) if severity(each) <= SEVERITIES.index(least)]
        found.sort(key=lambda each: (severity(each), each["range"]["start"]["line"]))
        return listing([described(scope, source, each) for each in found], "No problems.")

    return with_file(scope, name, work)


def severity(diagnostic: Diagnostic) -> int:
    """Returns an index into SEVERITIES, so 0 is an error."""
    return int(diagnostic.get("severity") or 1) - 1


def described(scope: Scope, source: Source, diagnostic: Diagnostic) -> str:
    at, code = diagnostic["range"]["start"], f" [{diagnostic['code']}]" if diagnostic.get("code") else ""
    where = f"{scope.shown(source.path)}:{at['line'] + 1}:{positions.column(source, at)}"
    return f"{where} {SEVERITIES[severity(diagnostic)]}: {one_line(diagnostic['message'], 400)}{code}"


def definition(spot: FilePosition) -> str:
    found = spot.visit(lambda session, _, params: definitions(session, params))
    return listing(_rows(spot.scope, [(each, "") for each in found]), "No definition is known for that position.")


def definitions(session: Session, params: dict[str, Any]) -> list[dict[str, Any]]:
    found = session.request("textDocument/definition", params) or []
    return [
        {"uri": each["targetUri"], "range": each["targetSelectionRange"]} if "targetUri" in each else each
        for each in ([found] if isinstance(found, dict) else found)
    ]


def references(spot: FilePosition, include_declaration: bool) -> str:
    def work(session: Session, source: Source, params: dict[str, Any]) -> Any:
        open_mentions(spot.scope, session, positions.word_at(source, params["position"]))
        return session.request(
            "textDocument/references", params | {"context": {"includeDeclaration": include_declaration}}
        )

    found = sorted(spot.visit(work) or [], key=lambda each: (each["uri"], each["range"]["start"]["line"]))
    return listing(_rows(spot.scope, [(each, "") for each in found]), "No reference is known for that position.")


def mentions(scope: Scope, session: Session, word: str, beyond_its_root: bool = False) -> list[Source]:
    """Returns the server's files that contain the word, under its root or in the whole project."""
    whole = re.compile(rf"(?<![\w$]){re.escape(word)}(?![\w$])")
    known = session.paths
    if beyond_its_root:
        known = sorted(map(Path, files.scan(scope.root, session.server.extensions).own))
    paths = (path for path in known if word and path.suffix in session.server.extensions)
    return [source for source in sources.readable(scope, paths) if word in source.text and whole.search(source.text)]


def open_mentions(scope: Scope, session: Session, word: str) -> None:
    """Opens every file with the word.

    Some servers know only open files and those of a build, which often omits tests.
    """
    if len(found := mentions(scope, session, word)) > MAX_OPENED:
        raise UsageError(f"{word} occurs in over {MAX_OPENED:,} files. Use ast_grep_search on a part of the project.")
    for source in found:
        session.send_text(source)
    if session.server.learns_late:
        for source in found:
            session.request("textDocument/documentSymbol", document(source))


def hover(spot: FilePosition) -> str:
    contents = (spot.visit(lambda session, _, params: session.request("textDocument/hover", params)) or {}).get(
        "contents"
    )
    parts = contents if isinstance(contents, list) else [contents or ""]
    text = "\n".join(part if isinstance(part, str) else part["value"] for part in parts).strip()
    return clip(text, 4000) or "Nothing is known of that position."


def symbols(scope: Scope, name: str, query: str) -> str:
    if not (name or query):
        raise UsageError("Give file_path for an outline, or query to search the project.")
    if query:
        anchors = [name] if name else _one_file_for_each_server(scope)
        found = [each for anchor in anchors for each in _search(scope, anchor, query)]
        found = [each for each in found if path_of(each["location"]["uri"]).is_relative_to(scope.root)]
        found = [each for each in found if not scope.is_unreadable(path_of(each["location"]["uri"]))]
        found.sort(key=lambda each: (each["name"] != query, query.lower() not in each["name"].lower()))
        return listing(_rows(scope, [(each["location"], _label(each)) for each in found]), "No symbol matches.")

    def outline(session: Session, source: Source) -> list[str]:
        return list(_outline(source, session.request("textDocument/documentSymbol", document(source)) or [], ""))

    return listing(with_file(scope, name, outline), "No symbols.")


def _search(scope: Scope, anchor: str, query: str) -> list[dict[str, Any]]:
    def work(session: Session, _: Source) -> list[dict[str, Any]]:
        for source in mentions(scope, session, query)[:50]:
            session.send_text(source)
        return session.request("workspace/symbol", {"query": query}) or []

    return with_file(scope, anchor, work)


def _one_file_for_each_server(scope: Scope) -> list[str]:
    extensions = tuple(extension for server in servers(scope) for extension in server.extensions)
    paths = sorted(map(Path, files.scan(scope.root, extensions).own), reverse=True)
    samples = {(path.suffix, path.parent.relative_to(scope.root).parts[:2]): path for path in paths}
    anchors: dict[tuple[str, Path], str] = {}
    missing = NoServer("The project has no file that a language server is set for.")
    for source in sources.readable(scope, samples.values()):
        try:
            server, root = server_for(scope, source.path)
            anchors[server.name, root] = str(source.path)
        except NoServer as error:
            missing = error
    if not anchors:
        raise missing
    return list(anchors.values())


def _start(symbol: dict[str, Any]) -> positions.Position:
    start: positions.Position = (symbol.get("selectionRange") or symbol["location"]["range"])["start"]
    return start


def _outline(source: Source, symbols: list[dict[str, Any]], indent: str) -> Iterator[str]:
    for symbol in sorted(symbols, key=lambda each: _start(each)["line"]):
        at = _start(symbol)
        yield f"{indent}{at['line'] + 1}:{positions.column(source, at)} {_label(symbol)}"
        if not _label(symbol).startswith(("function", "method", "constructor")):
            yield from _outline(source, symbol.get("children") or [], f"{indent}  ")


def _label(symbol: dict[str, Any]) -> str:
    return f"{KINDS[symbol['kind'] if symbol['kind'] < len(KINDS) else 0]} {one_line(symbol['name'])}"


def _rows(scope: Scope, places: Sequence[tuple[dict[str, Any], str]]) -> list[str]:
    """Formats locations, each with its label or else its line's text. No text is read from outside the project."""

    @cache
    def source_at(path: Path) -> Source | None:
        with suppress(UsageError, OSError):
            return sources.read(scope, path)
        return None

    rows = []
    for place, label in places:
        path, at = path_of(place["uri"]), place["range"]["start"]
        source = source_at(path)
        text = label or (one_line(positions.line_at(source, at["line"]), 160) if source else "")
        character = positions.column(source, at) if source else at["character"]
        rows.append(f"{scope.shown(path)}:{at['line'] + 1}:{character} {text}".rstrip())
    return list(dict.fromkeys(rows))
