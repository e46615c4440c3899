from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """An immutable value that can be stored as JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)
