"""Decides the shell's conditions that compare plain text or look for a file, so that one branch can be followed."""

import re
from fnmatch import fnmatchcase

from omc.toolchains.folder import Folder
from omc.toolchains.recipes.folders import folder_at
from omc.toolchains.recipes.model import SECRET, UNKNOWN
from omc.toolchains.recipes.tasks.task import split_words

_TEST = re.compile(r"\[\[? (.*) \]\]?|test (.*)")


def holds(condition: str, folder: Folder) -> bool | None:
    """None if only running it would tell."""
    if re.search(f"[$`]|{UNKNOWN}|{SECRET}", condition):
        return None
    alternatives = [
        [_holds_alone(part.strip(), folder) for part in alternative.split("&&")]
        for alternative in re.sub(r"(?<!\]) (&&|\|\|) ", r" ]] \1 [[ ", condition).split("||")
    ]
    is_mixed = "&&" in condition and "||" in condition
    if is_mixed or any(part is None for parts in alternatives for part in parts):
        return None
    return any(map(all, alternatives))


def _holds_alone(condition: str, folder: Folder) -> bool | None:
    test = _TEST.fullmatch(condition)
    match split_words(test[1] or test[2] or "") if test else []:
        case ["-n" | "-z" as sign, text]:
            return bool(text) == (sign == "-n")
        case ["-f" | "-e", path] if folder_at(folder, path).path in folder.commit.files:
            return True
        case ["-f", path] if path.endswith(".txt"):
            return False
        case [text, "=" | "==" | "!=" as sign, pattern]:
            is_equal = fnmatchcase(text, pattern) if condition.startswith("[[") else text == pattern
            return is_equal == (sign != "!=")
        case _:
            return None
