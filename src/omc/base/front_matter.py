import re
from typing import Any

import yaml

from omc.base.errors import UsageError

FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.S | re.M)


def split(text: str, source: object) -> tuple[Any, str]:
    """The fields and the body of a markdown file."""
    if not (match := FRONT_MATTER.match(text)):
        return {}, text.strip()
    try:
        fields = yaml.load(match[1], getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {text.count(chr(10), 0, match.start(1)) + mark.line + 1}" if mark else ""
        cause = getattr(error, "problem", None) or error
        raise UsageError(f"{source}{line}: the front matter is not valid YAML: {cause}.") from None
    return fields or {}, text[match.end() :].strip()
