"""Checks one source of settings, and says what is wrong in that source's own terms."""

import json
from collections.abc import Callable, Iterator
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic.alias_generators import to_camel

from omc.config.notifications import is_secret
from omc.core.errors import UsageError, nearest
from omc.core.redact import redact
from omc.core.text import one_line

M = TypeVar("M", bound=BaseModel)
MESSAGES_IN_JSON_TERMS = dict.fromkeys(("model_type", "dict_type"), "should be an object") | {
    "tuple_type": "should be a list"
}


def validate(model: type[M], data: object, source: str, spell: Callable[[str], str] = str) -> M:
    """Validates data, or raises UsageError. `spell` turns a key into its name in that source, such as a flag."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise UsageError("\n".join(f"{source}: {line}" for line in problems(error, spell))) from None


def problems(error: ValidationError, spell: Callable[[str], str] = str) -> Iterator[str]:
    """Yields one sentence for each validation error. A value that may be a secret is not repeated."""
    for problem in error.errors()[:20]:
        key = spell(".".join(str(part) for part in problem["loc"] if part != "[key]")) or "the top level"
        if problem["type"] == "missing":
            yield f"{key} is required."
            continue
        rule = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
        rule = MESSAGES_IN_JSON_TERMS.get(problem["type"], rule)
        if not problem["loc"] and problem["type"] == "value_error":  # a rule for the whole, which names the fault
            yield f"{rule}."
            continue
        joint = " " if rule.startswith("should") else ": "
        given = f", but is {one_line(redact(json.dumps(problem['input'], default=str)), 60)}"
        may_be_secret = is_secret(problem["loc"]) or "apiKeyEnv" in problem["loc"]
        yield f"{key}{joint}{rule}{'' if may_be_secret else given}."


def unknown_keys(shape: Any, data: object, prefix: str = "") -> Iterator[str]:
    """Yields a warning for each key in `data` that `shape`, a model or a dict of models, does not have."""
    if not isinstance(data, dict):
        return
    if get_origin(shape) is dict:
        for key, value in data.items():
            yield from unknown_keys(get_args(shape)[1], value, f"{prefix}{key}.")
    elif isinstance(shape, type) and issubclass(shape, BaseModel):
        fields = {field.alias or to_camel(name): field.annotation for name, field in shape.model_fields.items()}
        for key, value in data.items():
            if key in fields:
                yield from unknown_keys(fields[key], value, f"{prefix}{key}.")
            elif key != "$schema":
                guess = nearest(str(key), fields)
                yield f"unknown key {prefix}{key} is ignored." + (f" Did you mean {guess}?" if guess else "")
