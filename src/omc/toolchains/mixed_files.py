"""Files that hold both a part of the product and tests or a runner's settings."""

import posixpath
import re
from collections.abc import Callable
from fnmatch import fnmatchcase

from omc.toolchains.base import MixedFile
from omc.toolchains.test_files import known_files


def mixed_file(path: str) -> MixedFile | None:
    """The kind of mixed file that the path is, if any."""
    name = posixpath.basename(path)
    return next((kind for kind in known_files().mixed if fnmatchcase(name, kind.name)), None)


def may_hold_product_and_tests(path: str) -> bool:
    """Whether tests in this file do not make it a test file, as in Rust, where they stand beside the code."""
    kind = mixed_file(path)
    return kind is not None and kind.part == "test"


def put_back_blocks(pattern: re.Pattern[str]) -> Callable[[str, str], str]:
    """A `MixedFile.put_back` for a part that is made of the blocks of lines that the pattern matches."""

    def blocks(text: str) -> list[str]:
        return [block.strip() for block in pattern.findall(f"{text}\n")]

    def put_back(old: str, new: str) -> str:
        old_blocks = blocks(old)
        if old_blocks == blocks(new):
            return new
        return "\n".join([pattern.sub("", f"{new}\n"), *old_blocks, ""])

    return put_back
