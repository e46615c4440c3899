"""Reads from git's reflog how HEAD moved during a turn, other than by the turn's own commits."""

from itertools import groupby
from typing import NamedTuple

from omc.git.repository import Git
from omc.hosts.gated_turns.file_state import FileState

Moves = list[tuple[str, str]]
"""The commits before and after each pull, checkout, rebase or the like."""


class _Entry(NamedTuple):
    commit: str
    action: str
    """Such as `commit (amend)` or `pull --rebase (pick)`."""
    subject: str


def moves_of_head(git: Git, start: FileState, end: FileState) -> tuple[Moves, Moves]:
    """All moves, and the same without the steps in which a rebase commits the turn's own work.

    Those replay a commit that the turn made, or go on after a conflict.
    """
    entries = _latest_entries(git, end.reflog_length - start.reflog_length)
    if not entries:
        return [], []
    commits = {entry for entry in entries if entry.action.startswith("commit")}
    subjects = {entry.subject for entry in commits}
    replays = {entry for entry in entries if entry.action.endswith("(pick)") and entry.subject in subjects}
    resolutions = {entry for entry in entries if entry.action.endswith("(continue)")}
    first = start.head or git.empty_tree()
    return _moves(first, entries, commits), _moves(first, entries, commits | replays | resolutions)


def _latest_entries(git: Git, count: int) -> list[_Entry]:
    """Oldest first."""
    if count <= 0:
        return []
    rows = git("reflog", "show", "--no-show-signature", f"-{count}", "--format=%H %gs", "HEAD", "--")
    entries = []
    for row in reversed(rows.split("\n")):
        commit, _, message = row.partition(" ")
        action, _, subject = message.partition(": ")
        if commit:
            entries.append(_Entry(commit, action, subject))
    return entries


def _moves(old: str, entries: list[_Entry], own: set[_Entry]) -> Moves:
    moves = []
    for is_own, group in groupby(entries, lambda entry: entry in own):
        new = list(group)[-1].commit
        if not is_own:
            moves.append((old, new))
        old = new
    return moves
