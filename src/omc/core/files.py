"""Reads files that a person wrote, with clear errors, and writes files atomically."""

import os
import shutil
import uuid
from pathlib import Path

from omc.core.errors import UsageError

USER_FILE_LIMIT = 1_000_000


def decode_user_text(data: bytes, source: object) -> str:
    """Decodes UTF-8, drops a BOM and turns all line ends into LF. `source` names the input in error messages."""
    if len(data) > USER_FILE_LIMIT:
        raise UsageError(f"{source} is over the limit of {USER_FILE_LIMIT:,} bytes.")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UsageError(f"{source} is not UTF-8 (see byte {error.start}). Save it as UTF-8.") from None
    if "\0" in text:
        raise UsageError(f"{source} holds NUL bytes, so it is not UTF-8 text. Save it as UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_user_file(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return decode_user_text(file.read(USER_FILE_LIMIT + 1), path)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def is_read_only(path: Path) -> bool:
    """Whether an existing file must not be replaced, as one that links into Nix's store. That holds for root too."""
    target = path.resolve()
    return target.exists() and not all(
        os.access(each, os.W_OK) and each.stat().st_mode & 0o222 for each in (target, target.parent)
    )


def write_atomically(path: Path, text: str) -> None:
    """Replaces a file so that readers see all the old text or all the new. It keeps a symlink, and the file's mode."""
    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}")
    try:
        draft.write_text(text, encoding="utf-8", newline="")
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
