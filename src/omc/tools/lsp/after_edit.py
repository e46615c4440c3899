"""The errors that an edit brought into a file: those of its new text, less those of its old."""

import threading
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from omc.core.errors import OmcError
from omc.tools import sources
from omc.tools.lsp import positions
from omc.tools.lsp.pool import using
from omc.tools.lsp.queries import described, severity
from omc.tools.lsp.session import Diagnostic, Session
from omc.tools.lsp.table import server_for
from omc.tools.scope import Scope
from omc.tools.sources import Change, Source

MAX_FILES = 20
MAX_ERRORS = 10


class Check:
    """Runs in the background from the start."""

    def __init__(self, scope: Scope, changes: Sequence[Change], known_by: str) -> None:
        """An error is known by its "message", or after a rename, which changes messages, by its "code"."""
        self.changes = changes[:MAX_FILES]
        self._scope, self._known_by = scope, known_by
        self._found: list[tuple[Source, list[str]]] = []
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def is_done(self, within_seconds: float = 0) -> bool:
        self._thread.join(within_seconds)
        return not self._thread.is_alive()

    def report(self) -> str:
        """A file that has changed again since is left out."""
        rows = [row for new, rows in self._found if new in sources.readable(self._scope, [new.path]) for row in rows]
        cut = [f"[cut: {len(rows) - MAX_ERRORS} more]"] * (len(rows) > MAX_ERRORS)
        return "\n".join(["New errors after the edit:", *rows[:MAX_ERRORS], *cut]) if rows else ""

    def _run(self) -> None:
        scope, by_server = self._scope, dict[tuple[str, object], list[Change]]()
        for change in self.changes:
            with suppress(OmcError):
                server, root = server_for(scope, change[1].path)
                by_server.setdefault((server.name, root), []).append(change)
        for group in by_server.values():
            with suppress(OmcError, OSError):
                compare = partial(_compare, scope, group, self._known_by)
                self._found += using(scope, *server_for(scope, group[0][1].path), compare)


def _compare(
    scope: Scope, changes: Sequence[Change], known_by: str, session: Session
) -> list[tuple[Source, list[str]]]:
    def errors(texts: Sequence[Source]) -> list[list[Diagnostic]]:
        for source in texts:
            session.show(source)
        return [[each for each in session.diagnostics(source) if not severity(each)] for source in texts]

    after = errors([new for _, new in changes])
    if not any(after):
        return []
    before = errors([old for old, _ in changes])
    return [
        (new, [described(scope, new, each) for each in _added(old, had, new, has, known_by)])
        for (old, new), had, has in zip(changes, before, after, strict=True)
    ]


def _added(old: Source, had: list[Diagnostic], new: Source, has: list[Diagnostic], known_by: str) -> list[Diagnostic]:
    """An old error may have moved, and its line may have been edited."""

    def with_line(source: Source, error: Diagnostic) -> tuple[object, str]:
        return error.get(known_by), positions.line_at(source, error["range"]["start"]["line"]).strip()

    unmatched, on_other_lines = Counter(with_line(old, error) for error in had), []
    for error in has:
        unmatched[key := with_line(new, error)] -= 1
        on_other_lines += [error] * (unmatched[key] < 0)
    spare, added = Counter(known for known, _ in unmatched.elements()), []
    for error in on_other_lines:
        spare[error.get(known_by)] -= 1
        added += [error] * (spare[error.get(known_by)] < 0)
    return added
