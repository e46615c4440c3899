"""Search and replace by syntax tree. ast-grep finds the matches; the files are changed here."""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from omc.core import lifeline, programs
from omc.core.errors import OmcError, UsageError
from omc.core.globs import matcher
from omc.core.text import count, one_line
from omc.tools import sources
from omc.tools.scope import Scope, listing
from omc.tools.sources import Change, Source

MAX_MATCHES = 10_000
TIMEOUT_SECONDS = 60
VARIABLE = re.compile(r"(\${1,3})([A-Z_][A-Z0-9_]*)")

Match = dict[str, Any]


def search(scope: Scope, pattern: str, language: str, where: str) -> str:
    matches = _matches(scope, pattern, language, where)
    text = listing([_row(scope, match) for match in matches], "No match.")
    if len(matches) > MAX_MATCHES:
        text += f"\n[the search stopped at {MAX_MATCHES:,} matches]"
    return text


def replace(
    scope: Scope, pattern: str, replacement: str, language: str, where: str, dry_run: bool
) -> tuple[str, list[Change]]:
    _check_variables(pattern, replacement)
    matches = _matches(scope, pattern, language, where, f"--rewrite={replacement}")
    if len(matches) > MAX_MATCHES:
        raise UsageError(f"There are over {MAX_MATCHES:,} matches. Narrow file_path. Nothing was changed.")
    by_file: dict[str, list[Match]] = defaultdict(list)
    for match in matches:
        earlier = by_file[match["file"]]
        if not earlier or earlier[-1]["replacementOffsets"]["end"] <= match["replacementOffsets"]["start"]:
            earlier.append(match)
    changes = [_rewritten(sources.read(scope, file), outer) for file, outer in by_file.items()]
    if not (changes := [(old, new) for old, new in changes if old.data != new.data]):
        raise UsageError("The replacement changes nothing." if matches else "No match, so nothing was changed.")
    if not dry_run:
        sources.apply(scope, changes)
    rows = [f"{_row(scope, m)} => {one_line(m['replacement'], 160)}" for outer in by_file.values() for m in outer]
    heading = f"{'Would make' if dry_run else 'Made'} {count(len(rows), 'change')} in {count(len(changes), 'file')}."
    if nested := len(matches) - len(rows):
        heading += f" Left as they are, since they lie inside other matches: {nested}."
    return f"{heading}\n{listing(rows)}", [] if dry_run else changes


def _check_variables(pattern: str, replacement: str) -> None:
    """Refuses a replacement with a variable that the pattern does not set. ast-grep would silently write nothing."""
    known = {(dollars == "$$$", name) for dollars, name in VARIABLE.findall(pattern) if not name.startswith("_")}
    for dollars, name in VARIABLE.findall(replacement):
        if (dollars == "$$$", name) not in known:
            raise UsageError(
                f"The replacement has {dollars}{name}, which the pattern does not set. Nothing was changed."
            )


def _rewritten(old: Source, matches: list[Match]) -> Change:
    """Applies the matches' replacements to one file. ast-grep counts bytes, and `spliced` counts characters."""
    edits = []
    byte = len(old.data) - len(old.text.encode(errors="surrogateescape"))  # after the BOM, if there is one
    character = 0
    for match in matches:
        found, span = match["range"]["byteOffset"], match["replacementOffsets"]
        if old.data[found["start"] : found["end"]] != match["text"].encode():
            raise UsageError(f"{old.path.name} changed meanwhile. Nothing was changed; try again.")
        start = character + len(old.data[byte : span["start"]].decode())
        byte, character = span["end"], start + len(old.data[span["start"] : span["end"]].decode())
        edits.append((start, character, match["replacement"]))
    return old, old.spliced(edits)


def _row(scope: Scope, match: Match) -> str:
    start = match["range"]["start"]
    return f"{scope.shown(Path(match['file']))}:{start['line'] + 1}:{start['column']} {one_line(match['text'], 160)}"


def _matches(scope: Scope, pattern: str, language: str, where: str, *options: str) -> list[Match]:
    """Runs ast-grep on a file, a folder or a glob.

    Returns the matches in order, an outer one before those inside it.
    """
    if not (program := scope.program("ast-grep", [Path(sys.executable).parent])):
        raise OmcError("ast-grep is not installed. Install it with `pip install ast-grep-cli`.")
    target, is_wanted = scope.inside(where), None
    if not target.exists():
        if not set(where) & set("*?["):
            raise UsageError(f"There is no {where}.")
        glob = os.path.relpath(target, scope.cwd) if "/" in where else where
        target, is_wanted = scope.cwd, matcher([glob])
    argv = [program, "run", f"--pattern={pattern}", f"--lang={language}", "--json=stream", *options, str(target)]
    matches: list[Match] = []
    started = programs.log_start(argv)
    # Started away from the project, it reads no sgconfig.yml, which can name libraries to load.
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen(
            argv,
            cwd="/",
            env=os.environ | lifeline.tag(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
        ) as process,
    ):
        timer = threading.Timer(TIMEOUT_SECONDS, process.kill)
        timer.start()
        for line in process.stdout or ():
            with suppress(ValueError):  # the last line of a search that was stopped
                match = json.loads(line)
                if scope.is_unreadable(Path(match["file"])):
                    continue
                if not is_wanted or is_wanted(os.path.relpath(match["file"], scope.cwd)):
                    if match["lines"].startswith(sources.BOM):
                        match["range"]["start"]["column"] -= 1
                    matches.append(match | {"lines": "", "metaVariables": ""})
            if len(matches) > MAX_MATCHES:
                process.kill()
                break
        timer.cancel()
        code = process.wait()
        programs.log_end(argv, f"exit {code}", started)
        errors.seek(0)
        said = one_line(errors.read(10_000).decode(errors="replace"), 500)
    if code < 0 and len(matches) <= MAX_MATCHES:
        raise OmcError(f"The search did not end within {TIMEOUT_SECONDS} s. Narrow file_path.")
    if said and not matches:
        raise UsageError(f"ast-grep: {said}")
    return sorted(matches, key=_file_order)


def _file_order(match: Match) -> tuple[str, int, int]:
    span = match["range"]["byteOffset"]
    return match["file"], span["start"], -span["end"]
