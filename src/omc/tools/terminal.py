"""Runs tmux on a private socket, so that the user's sessions are out of reach and ours end with this process."""

import os
import re
import shlex
import subprocess
import tempfile

from omc.core import lifeline, programs
from omc.core.errors import OmcError, UsageError
from omc.core.text import plain
from omc.tools.scope import Scope

TIMEOUT_SECONDS = 30
OUTPUT_LIMIT = 30_000


def run(scope: Scope, command: str) -> str:
    if not (tmux := scope.program("tmux")):
        raise OmcError("tmux is not installed. Install it with `apt install tmux` or `brew install tmux`.")
    words = _words(command)
    if words[:1] == ["tmux"]:
        words = words[1:]
    if not words or words[0].startswith("-"):
        raise UsageError("Begin with a tmux command, such as `new-session -d -s main`. tmux's own options are set.")
    variables = {name: value for name, value in os.environ.items() if name not in ("TMUX", "TMUX_PANE")}
    with tempfile.TemporaryFile() as output:
        try:
            ended = programs.run(
                [tmux, "-u", "-S", str(lifeline.scratch() / "tmux"), "-f", os.devnull, *words],
                cwd=scope.cwd,
                env=variables | lifeline.tag() | {"PWD": str(scope.cwd)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise OmcError(f"tmux did not answer within {TIMEOUT_SECONDS} s. Its sessions go on.") from None
        skipped = output.seek(max(0, output.seek(0, os.SEEK_END) - OUTPUT_LIMIT))
        said = plain(output.read().decode(errors="replace")).rstrip()
    if ended.returncode:
        has_none = said.startswith(("no server running", "error connecting"))
        raise OmcError("There is no session. Start one with `new-session -d -s main`." if has_none else f"tmux: {said}")
    if skipped:
        return f"[cut: {skipped:,} earlier bytes]\n{said}"
    return said or "Done."


def _words(command: str) -> list[str]:
    """Splits a tmux command into words.

    A word's trailing `;`, as in a quoted `select 1;`, is escaped: tmux would cut it off and take the next word for a
    command.
    """
    lexer = shlex.shlex(command, posix=True, punctuation_chars=";")
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        return [re.sub(r"(?<=[^\\]);\Z", r"\\;", word) for word in lexer]
    except ValueError as error:
        raise UsageError(f"tmux_command cannot be split into words: {error}.") from None
