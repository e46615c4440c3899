"""The commands that omc never runs on a project's word: they publish, deploy, push or change the system."""

import posixpath
import re
from collections.abc import Sequence

from omc.toolchains.recipes.programs import rows

PUBLISHING_NAME = re.compile(r"(?<![a-z])(publish|deploy|release|upload|push)(?![a-z])", re.I)
_RUNS_A_DOWNLOAD = re.compile(
    r"\b(curl|wget)\b[^\n;&]*\|\s*(\w+=\S+ +)*(sudo|(ba|z|da)?sh|python[\d.]*|node|ruby|perl|php)\b"
    r"|(sh|source|eval|\.) +(-\w+ +)*[\"']?[<$]\( *(curl|wget)\b"
)


def why_unsafe(words: Sequence[str]) -> str:
    """The reason not to run an unwrapped command, or nothing."""
    line = " ".join([posixpath.basename(words[0]), *words[1:]])
    if re.fullmatch(r"\S+ (--version|version)", line):
        return ""
    return next((str(row["reason"]) for pattern, row in rows("unsafe") if pattern.match(line)), "")


def runs_a_download(script: str) -> bool:
    """Whether a script pipes what it downloads into an interpreter."""
    return bool(_RUNS_A_DOWNLOAD.search(script.replace("\\\n", " ")))
