import os
import shutil
import uuid
from pathlib import Path

from omc.core.errors import UsageError

USER_FILE_LIMIT = 1_000_000


def decode_user_text(data: bytes, source: object) -> str:
    """Text that a person wrote, without BOM or carriage returns."""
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


def write_atomically(path: Path, text: str) -> None:
    """Readers see the old text or the new. A symlink stays a symlink, and the file keeps its mode."""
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
