"""The commands that omc never runs on a project's word: they publish, deploy, push or change the system."""

import posixpath
import re
import shlex
from collections.abc import Sequence

from omc.core import shell
from omc.toolchains.recipes.programs import rows

PUBLISHING_NAME = re.compile(r"(?<![a-z])(publish|deploy|release|upload|push)(?![a-z])", re.I)
_START_OTHERS = ("eval", "find", "nohup", "setsid")
_RUNS_A_DOWNLOAD = re.compile(
    r"\b(curl|wget)\b[^\n;&]*\|\s*(\w+=\S+ +)*(sudo|(ba|z|da)?sh|python[\d.]*|node|ruby|perl|php)\b"
    r"|(sh|source|eval|\.) +(-\w+ +)*[\"']?[<$]\( *(curl|wget)\b"
)


def why_unsafe(words: Sequence[str], is_direct: bool = True) -> str:
    """The reason not to run an unwrapped command, or nothing. One that is not direct stands in a task or script."""
    commands = shell.commands(shlex.join(words)) if words[0] in _START_OTHERS else [words]
    for program, *arguments in commands:
        line = " ".join([posixpath.basename(program), *arguments])
        for pattern, row in rows("unsafe"):
            applies = is_direct or not row.get("only_direct")
            if applies and pattern.match(line) and not re.fullmatch(r"\S+ (--version|version)", line):
                return str(row["reason"])
    return ""


def runs_a_download(script: str) -> bool:
    """Whether a script pipes what it downloads into an interpreter."""
    return bool(_RUNS_A_DOWNLOAD.search(script.replace("\\\n", " ")))
