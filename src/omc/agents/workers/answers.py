"""Builds the message for an agent, and reads the structured answer from its reply."""

import json
import re
from collections.abc import Mapping
from typing import Any

from omc.agents.workers.contract import Job
from omc.core.redact import redact
from omc.core.text import map_strings, plain

OBJECT_START = re.compile(r'\{\s*"')
MAX_CANDIDATES = 3000


def whole_message(job: Job, note: str = "") -> str:
    """Joins the role's prompt, the brief and the answer's form, for a program that takes them as one text."""
    return "\n\n".join(filter(None, [job.prompt, note, job.brief, schema_request(job.schema)]))


def schema_request(schema: Mapping[str, Any] | None) -> str:
    """Asks for a JSON answer by showing a form to fill in. Shown the schema itself, a small model gives that back."""
    if not schema:
        return ""
    form = json.dumps(_blank_form(schema, schema.get("$defs", {})))
    needed = " and ".join(schema.get("required", ()))
    return f"End your answer with one JSON object in this form, filled in. Only {needed} must be there.\n{form}"


def _blank_form(shape: Mapping[str, Any], definitions: Mapping[str, Any]) -> object:
    """Turns a JSON Schema into an example value with a `<placeholder>` for each field."""
    shape = {**shape.get("anyOf", [{}])[0], **shape}
    shape |= definitions.get(shape.get("$ref", "").rpartition("/")[2], {})
    if shape.get("type") == "object":
        return {name: _blank_form(inner, definitions) for name, inner in shape.get("properties", {}).items()}
    if shape.get("type") == "array":
        return [_blank_form({"description": shape.get("description"), **shape["items"]}, definitions)]
    return f"<{' or '.join(shape.get('enum', ())) or shape.get('description') or shape.get('type')}>"


def last_json_object(text: str) -> dict[str, Any] | None:
    """Returns the last JSON object in the text, with secrets masked, or None if there is none or it is broken."""
    decoder = json.JSONDecoder(strict=False)
    found, end = None, 0
    for start in [match.start() for match in OBJECT_START.finditer(text)][-MAX_CANDIDATES:]:
        if start >= end:
            try:
                found, end = decoder.raw_decode(text, start)
            except (ValueError, RecursionError):
                found = None  # an earlier object must not pass for a last one that is broken
    return cleaned(found) if found else None


def cleaned(value: Any) -> Any:
    """Removes secrets and terminal escapes from a JSON value.

    JSON's own escapes can hide them from the log's filter.
    """
    return map_strings(value, lambda text: redact(plain(text)))
