"""The base class and the field types that every section of the settings uses."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, StringConstraints, WithJsonSchema
from pydantic.alias_generators import to_camel

from omc.config.descriptions import add_descriptions
from omc.core.record import LazyModel

SECONDS_IN = {"s": 1, "m": 60, "h": 3600}


def _seconds(value: object) -> object:
    """Converts a time such as "1h30m" to seconds. Anything but a string is left for pydantic to check."""
    if not isinstance(value, str):
        return value
    text = value.replace(" ", "").lower()
    if not re.fullmatch(r"(\d+(\.\d+)?[smh])+|\d+(\.\d+)?", text):
        raise ValueError("should be a time such as 90s, 30m or 1h30m")
    return sum(float(number) * SECONDS_IN[unit or "s"] for number, unit in re.findall(r"([\d.]+)([smh]?)", text))


def duration_text(seconds: float) -> str:
    """A time as the settings take it, such as 1h30m."""
    minutes, rest = divmod(seconds, 60)
    parts = zip((*divmod(minutes, 60), rest), "hms", strict=True)
    return "".join(f"{amount:f}".rstrip("0").rstrip(".") + unit for amount, unit in parts if amount)


def without_nul(text: str) -> str:
    """Refuses text with a NUL character, which no command, path or variable can hold."""
    if "\0" in text:
        raise ValueError("should not hold a NUL character")
    return text


Duration = Annotated[
    float,
    Field(gt=0, allow_inf_nan=False),
    BeforeValidator(_seconds),
    WithJsonSchema({"type": ["number", "string"], "examples": [90, "30m"]}),
]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), AfterValidator(without_nul)]
Texts = Annotated[list[Text], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Section(LazyModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        serialize_by_alias=True,
        json_schema_extra=add_descriptions,
        frozen=True,
    )
