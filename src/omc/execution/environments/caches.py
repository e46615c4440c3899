"""The caches that may outlast a reset, because their tools notice every change to the source."""

import os
import re

from omc.execution.environments.files import IN_CHECKOUT

# tsc's .tsbuildinfo is not among them: with it, `tsc -b` does not write again the output that a reset has removed.
_CACHE = re.compile(
    r"/__pycache__/[^/]+\.pyc$|/\.mypy_cache/|/node_modules/\.cache/(babel-loader|@babel)/"
    r"|^private/tmp/(omc/)?(jest_\w+|tsx-\d+|node-compile-cache|v8-compile-cache[\w-]*)/"
)


def is_cache(name: str) -> bool:
    return bool(_CACHE.search(name))


def needs_a_later_second(name: str) -> bool:
    """Whether the cache would miss a change that keeps a file's size and is made in the second of the last one."""
    return "/.mypy_cache/" in name


def notices_other_dependencies(name: str) -> bool:
    return "/.mypy_cache/" in name


def source_of_bytecode(name: str) -> str | None:
    """The source file of Python's or pytest's bytecode in a checkout, or None for any other file."""
    folder, found, file = name.rpartition("/__pycache__/")
    return f"{folder}/{file.partition('.')[0]}.py" if found and name.startswith(IN_CHECKOUT) else None


def is_newer(bytecode: str, source: str) -> bool:
    """Whether bytecode was written after its source. Python itself compares only the size and whole seconds."""
    try:
        return os.lstat(bytecode).st_mtime_ns > os.stat(source).st_mtime_ns
    except OSError:
        return False
