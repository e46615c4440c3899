"""Makes one reply of the comments that the user wrote on lines of a run's diff."""

from pydantic import BaseModel, TypeAdapter, ValidationError

from omc.core.errors import UsageError
from omc.core.text import code_span, one_line


class LineComment(BaseModel):
    path: str
    line: int
    is_removed: bool = False
    code: str = ""
    text: str

    def __str__(self) -> str:
        place = f"{one_line(self.path, 300)}:{self.line}" + (" (a removed line)" if self.is_removed else "")
        code = f" {code_span(self.code, 200)}" if self.code.strip() else ""
        return f"On {place}{code}:\n{self.text.strip()}"


def reply_with_comments(text: str, comments_as_json: str) -> str:
    """The text and then the comments, in the order of their files and lines. Raises UsageError if all are empty."""
    try:
        comments = TypeAdapter(list[LineComment]).validate_json(comments_as_json or "[]")
    except ValidationError:
        raise UsageError("The comments could not be read. Load the page again.") from None
    written = sorted((each for each in comments if each.text.strip()), key=lambda each: (each.path, each.line))
    if not (text.strip() or written):
        raise UsageError("The reply is empty.")
    return "\n\n".join(filter(None, [text.strip(), *map(str, written)]))
