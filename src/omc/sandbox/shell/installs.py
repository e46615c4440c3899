"""Tells which of an author's commands install packages. Only those get the registry logins, as setup does."""

import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from omc.sandbox.home import is_within

VERBS = (
    *("install", "i", "add", "ci", "sync", "lock", "update", "up", "upgrade", "remove", "uninstall", "download"),
    *("get", "tidy", "fetch", "restore", "require", "view", "info", "outdated"),
)
RUNS_ANYTHING = ("run", "run-script", "exec", "x", "dlx", "test", "start", "tool")


def is_install(argv: Sequence[str], managers: Sequence[str]) -> bool:
    """Whether the command calls one of the package managers to fetch or look up packages."""
    for manager in map(str.split, managers):
        if list(argv[: len(manager)]) == manager:
            known = (word for word in argv[len(manager) :] if word in (*VERBS, *RUNS_ANYTHING))
            return next(known, "") in VERBS
    return False


def names_a_path_in(words: Iterable[str], folders: Sequence[Path], apart_from: Sequence[Path]) -> bool:
    """Whether a word, or the value of an option, is a path in one of the folders."""
    for path in (Path(word.rpartition("=")[2]) for word in words):
        if any(is_within(path, each) for each in folders) and not any(is_within(path, each) for each in apart_from):
            return True
    return False


def functions(managers: Sequence[str], client: Sequence[str]) -> str:
    """Bash functions that hand what may be an install to the client. Unlike PATH, they outlast a venv's activation."""
    any_verb = "|".join(f'*" {verb} "*' for verb in VERBS)
    programs = dict.fromkeys(manager.split()[0] for manager in managers)
    return "".join(
        f'{name}() {{ case " $* " in {any_verb}) {shlex.join(client)} {name} "$@";; *) command {name} "$@";; esac; }}\n'
        for name in programs
    )
