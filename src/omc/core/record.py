"""The base class of the values that omc stores."""

import json
from typing import Self

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """An immutable value that can be stored as JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    # Pydantic's own JSON cannot hold a file name that is not UTF-8.
    def to_json(self, exclude_defaults: bool = False) -> str:
        return json.dumps(self.model_dump(exclude_defaults=exclude_defaults), default=str)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        return cls.model_validate(json.loads(text))
