"""The changes that the scripted author makes of one commit. Each is a set of files to put over the commit's parent."""

import re

from replaying.history import Commit, Files, language_of
from replaying.hollow import CannotBeMade, changed_lines, without_assertions

DOCUMENT_SUFFIXES = (".md", ".rst")
DOC_TEST = re.compile(rb"\s*(>>> |//[/!].*\bassert)")


def real(commit: Commit) -> Files:
    return commit.after


def broken(commit: Commit) -> Files:
    """The commit's tests without its source."""
    return commit.tests


def comment(commit: Commit) -> Files:
    """A comment at the end of each source file that the commit changes."""
    files: Files = {path: _with_comment(path, old) for path in commit.source if (old := commit.before[path])}
    if not files:
        raise CannotBeMade("all of its source files are new")
    return files


def source(commit: Commit) -> Files:
    for path, new in commit.source.items():
        lines = (new or b"").splitlines()
        if any(DOC_TEST.match(lines[number]) for number in changed_lines(commit.before[path], new or b"")):
            raise CannotBeMade("its source has new tests in documentation")
    return commit.source


def hollow(commit: Commit) -> Files:
    """The whole commit, with no assertion in its new or changed tests. Documents are left out: they can hold tests."""
    source(commit)
    files = {path: new for path, new in commit.after.items() if not path.endswith(DOCUMENT_SUFFIXES)}
    return files | without_assertions(commit)


def still_broken(commit: Commit) -> Files:
    """A second try after `broken`, which touches the source and mends nothing."""
    commented = comment(commit)
    return commented | {
        path: _with_comment(path, new) if path in commented else new for path, new in commit.tests.items()
    }


def _with_comment(path: str, text: bytes) -> bytes:
    starts = {"python": b"\n\n# ", "ruby": b"\n# "}
    if language_of(path) in ("c", "cpp"):
        return text + b"\n/* This file was read again. */\n"
    return text + starts.get(language_of(path), b"\n// ") + b"This file was read again.\n"


MAKERS = {"real": real, "broken": broken, "comment": comment, "source": source, "hollow": hollow}
