import json
import re
from collections.abc import Mapping
from typing import Any

from omc.agents.workers.contract import Job
from omc.core.redact import redact
from omc.core.text import map_strings, plain

OBJECT_START = re.compile(r'\{\s*"')
MAX_TRIES = 3000


def whole_message(job: Job, note: str = "") -> str:
    """For a program that takes the role's prompt, the brief and the answer's form as one text."""
    return "\n\n".join(filter(None, [job.prompt, note, job.brief, schema_request(job.schema)]))


def schema_request(schema: Mapping[str, Any] | None) -> str:
    """As a form to fill in. Shown the schema itself, a small model gives the schema back."""
    if not schema:
        return ""
    form = json.dumps(_blank(schema, schema.get("$defs", {})))
    needed = " and ".join(schema.get("required", ()))
    return f"End your answer with one JSON object in this form, filled in. Only {needed} must be there.\n{form}"


def _blank(shape: Mapping[str, Any], named: Mapping[str, Any]) -> object:
    shape = {**shape.get("anyOf", [{}])[0], **shape, **named.get(shape.get("$ref", "").rpartition("/")[2], {})}
    if shape.get("type") == "object":
        return {name: _blank(inner, named) for name, inner in shape.get("properties", {}).items()}
    if shape.get("type") == "array":
        return [_blank({"description": shape.get("description"), **shape["items"]}, named)]
    return f"<{' or '.join(shape.get('enum', ())) or shape.get('description') or shape.get('type')}>"


def last_json_object(text: str) -> dict[str, Any] | None:
    decoder = json.JSONDecoder(strict=False)
    found, end = None, 0
    for start in [match.start() for match in OBJECT_START.finditer(text)][-MAX_TRIES:]:
        if start >= end:
            try:
                found, end = decoder.raw_decode(text, start)
            except (ValueError, RecursionError):
                found = None  # an earlier object must not pass for a last one that is broken
    return cleaned(found) if found else None


def cleaned(value: Any) -> Any:
    """Without secrets and terminal escapes, which JSON can spell in ways that hide them from the log's filter."""
    return map_strings(value, lambda text: redact(plain(text)))
