import re
from collections.abc import Mapping
from typing import Any

import yaml

from omc.core.errors import UsageError

FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.S | re.M)
LONGEST, DEEPEST, MAX_ALIASES = 20_000, 50, 20
SAFE_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def split(text: str, source: object) -> tuple[Any, str]:
    """The fields and the body of a markdown file."""
    if not (match := FRONT_MATTER.match(text)):
        return {}, text.strip()
    try:
        fields = load(match[1])
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {text.count(chr(10), 0, match.start(1)) + mark.line + 1}" if mark else ""
        cause = getattr(error, "problem", None) or error
        raise UsageError(f"{source}{line}: the front matter is not valid YAML: {cause}.") from None
    return fields or {}, text[match.end() :].strip()


def with_front_matter(fields: Mapping[str, object], body: str) -> str:
    return f"---\n{dump(fields)}---\n{body}\n"


def dump(fields: Mapping[str, object]) -> str:
    """Empty fields are left out."""
    given = {name: value for name, value in fields.items() if value}
    return yaml.safe_dump(given, sort_keys=False, allow_unicode=True, width=10_000)


def load(text: str, loader: Any = SAFE_LOADER) -> Any:
    """Raises YAMLError alone. Aliases are limited since a few lines of them can stand for gigabytes."""
    if len(text) > LONGEST:
        raise yaml.YAMLError(f"it is over the limit of {LONGEST:,} characters")
    depth = aliases = 0
    try:
        # Text without these can neither nest much nor hold an alias, and is read once.
        for event in yaml.parse(text, loader) if "*" in text or sum(map(text.count, "[{-?:")) > DEEPEST else ():
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            aliases += isinstance(event, yaml.AliasEvent)
            if depth > DEEPEST or aliases > MAX_ALIASES:
                raise yaml.YAMLError(f"it has more than {DEEPEST} levels or {MAX_ALIASES} aliases")
        return yaml.load(text, loader)
    except (ValueError, LookupError, AttributeError) as error:  # such as a date with month 13
        raise yaml.YAMLError(error) from None
