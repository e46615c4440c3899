"""Puts the docstring below each setting into the JSON Schema.

pydantic's `use_attribute_docstrings` would read the source at each import, and so slow nearly every command.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic import BaseModel


def add_descriptions(schema: dict[str, Any], section: type[BaseModel]) -> None:
    docstrings: dict[str, str] = {}
    for parent in reversed(section.__mro__[: section.__mro__.index(BaseModel)]):
        docstrings |= _docstrings_in(parent)
    for name, field in section.model_fields.items():
        if name in docstrings:
            schema["properties"][field.alias]["description"] = docstrings[name]


def _docstrings_in(section: type) -> dict[str, str]:
    """The docstrings of the class's own fields."""
    definition = _classes_in(section.__module__)[section.__name__]
    found = {}
    for statements in pairwise(definition.body):
        match statements:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                found[name] = inspect.cleandoc(text)
    return found


@cache
def _classes_in(module: str) -> dict[str, ast.ClassDef]:
    source = ast.parse(inspect.getsource(sys.modules[module]))
    return {node.name: node for node in source.body if isinstance(node, ast.ClassDef)}
