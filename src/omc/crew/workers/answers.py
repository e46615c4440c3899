import json
import re
from typing import Any

from omc.base.redact import redact
from omc.base.text import plain

OBJECT_START = re.compile(r'\{\s*"')
MOST_TRIES = 3000


def last_json_object(text: str) -> dict[str, Any] | None:
    decoder = json.JSONDecoder(strict=False)
    found, end = None, 0
    for start in [match.start() for match in OBJECT_START.finditer(text)][-MOST_TRIES:]:
        if start >= end:
            try:
                found, end = decoder.raw_decode(text, start)
            except (ValueError, RecursionError):
                continue
    return cleaned(found) if found else None


def cleaned(value: Any, depth: int = 0) -> Any:
    """Without secrets and terminal escapes, which JSON can spell in ways that hide them from the log's filter."""
    if depth > 20:
        return None
    if isinstance(value, dict):
        return {cleaned(key): cleaned(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list):
        return [cleaned(inner, depth + 1) for inner in value]
    return redact(plain(value)) if isinstance(value, str) else value
