"""Finds the errors that an edit added to a file, by comparing the diagnostics of its new and its old text."""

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
from omc.tools.lsp.servers import server_for
from omc.tools.lsp.session import Diagnostic, Session
from omc.tools.scope import Scope
from omc.tools.sources import Change, Source

MAX_FILES = 20
MAX_ERRORS = 10


class Check:
    """Looks for new errors in the changed files, in a thread that starts at once."""

    def __init__(self, scope: Scope, changes: Sequence[Change], compare_by: str) -> None:
        """`compare_by` is the field that identifies an error: "message", or "code" after a rename changed messages."""
        self.changes = changes[:MAX_FILES]
        self._scope, self._compare_by = scope, compare_by
        self._found: list[tuple[Source, list[str]]] = []
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def is_done(self, within_seconds: float = 0) -> bool:
        self._thread.join(within_seconds)
        return not self._thread.is_alive()

    def report(self) -> str:
        """Returns the new errors as text. A file that has changed again since is left out."""
        rows = [row for new, rows in self._found if new in sources.readable(self._scope, [new.path]) for row in rows]
        cut = [f"[cut: {len(rows) - MAX_ERRORS} more]"] if len(rows) > MAX_ERRORS else []
        return "\n".join(["New errors after the edit:", *rows[:MAX_ERRORS], *cut]) if rows else ""

    def _run(self) -> None:
        scope = self._scope
        by_server: dict[tuple[str, object], list[Change]] = {}
        for change in self.changes:
            with suppress(OmcError):
                server, root = server_for(scope, change[1].path)
                by_server.setdefault((server.name, root), []).append(change)
        for group in by_server.values():
            with suppress(OmcError, OSError):
                compare = partial(_compare, scope, group, self._compare_by)
                self._found += using(scope, *server_for(scope, group[0][1].path), compare)


def _compare(
    scope: Scope, changes: Sequence[Change], compare_by: str, session: Session
) -> list[tuple[Source, list[str]]]:
    def errors(texts: Sequence[Source]) -> list[list[Diagnostic]]:
        for source in texts:
            session.send_text(source)
        return [[each for each in session.diagnostics(source) if not severity(each)] for source in texts]

    after = errors([new for _, new in changes])
    if not any(after):
        return []
    before = errors([old for old, _ in changes])
    return [
        (new, [described(scope, new, each) for each in _added(old, had, new, has, compare_by)])
        for (old, new), had, has in zip(changes, before, after, strict=True)
    ]


def _added(old: Source, had: list[Diagnostic], new: Source, has: list[Diagnostic], compare_by: str) -> list[Diagnostic]:
    """Returns the errors in `has` that were not in `had`. An old error may have moved, or its line been edited."""

    def with_line(source: Source, error: Diagnostic) -> tuple[object, str]:
        return error.get(compare_by), positions.line_at(source, error["range"]["start"]["line"]).strip()

    # First pair off the errors whose line has the same text, and then the rest by their identity alone.
    unmatched = Counter(with_line(old, error) for error in had)
    on_other_lines = []
    for error in has:
        key = with_line(new, error)
        unmatched[key] -= 1
        if unmatched[key] < 0:
            on_other_lines.append(error)
    spare = Counter(identity for identity, _ in unmatched.elements())
    added = []
    for error in on_other_lines:
        spare[error.get(compare_by)] -= 1
        if spare[error.get(compare_by)] < 0:
            added.append(error)
    return added
