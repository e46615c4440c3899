"""The errors that an edit brought into a file: those of its new text, less those of its old."""

import threading
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial

from omc.base.errors import OmcError
from omc.tools import sources
from omc.tools.lsp import positions
from omc.tools.lsp.pool import using
from omc.tools.lsp.queries import described, severity
from omc.tools.lsp.session import Diagnostic, Session
from omc.tools.lsp.table import server_for
from omc.tools.scope import Scope
from omc.tools.sources import Change, Source

SECONDS = 3.0
MOST_FILES = 20
MOST_ERRORS = 10

Check = Future[list[tuple[Source, list[str]]]]


def begin(scope: Scope, changes: Sequence[Change], known_by: str) -> Check:
    """Waits for SECONDS at most. A check that is not done by then goes on.

    An error is known by its "message", or after a rename, which changes messages, by its "code".
    """
    check = Check()

    def work() -> None:
        found = []
        try:
            by_server: dict[tuple[str, object], list[Change]] = {}
            for change in changes[:MOST_FILES]:
                with suppress(OmcError):
                    server, root = server_for(scope, change[1].path)
                    by_server.setdefault((server.name, root), []).append(change)
            for group in by_server.values():
                with suppress(OmcError, OSError):
                    found += using(
                        scope, *server_for(scope, group[0][1].path), partial(_compare, scope, group, known_by)
                    )
        finally:
            check.set_result(found)

    threading.Thread(target=work, daemon=True).start()
    wait([check], SECONDS)
    return check


def report(scope: Scope, check: Check) -> str:
    """Of a check that is done. A file that has changed again since is left out."""
    rows = [row for new, rows in check.result() if new in sources.readable(scope, [new.path]) for row in rows]
    cut = [f"[cut: {len(rows) - MOST_ERRORS} more]"] * (len(rows) > MOST_ERRORS)
    return "\n".join(["New errors after the edit:", *rows[:MOST_ERRORS], *cut]) if rows else ""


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
