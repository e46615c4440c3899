"""The base classes of omc's pydantic models."""

import json
from typing import Any, Self

from pydantic import BaseModel, ConfigDict


class LazyModel(BaseModel):
    """A model whose validator is built on first use, since a command uses few of them."""

    model_config = ConfigDict(defer_build=True)

    @classmethod
    def model_rebuild(cls, **options: Any) -> bool | None:
        # pydantic would look for types among the caller's local variables. Inside some comprehensions, reading those
        # crashes the early releases of Python 3.13 (python/cpython#128396).
        options["_parent_namespace_depth"] = 0
        return super().model_rebuild(**options)


class Record(LazyModel):
    """An immutable value that can be stored as JSON."""

    model_config = ConfigDict(frozen=True)

    # Pydantic's own JSON cannot hold a file name that is not UTF-8.
    def to_json(self, exclude_defaults: bool = False) -> str:
        return json.dumps(self.model_dump(exclude_defaults=exclude_defaults), default=str)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls.model_validate(json.loads(text))
