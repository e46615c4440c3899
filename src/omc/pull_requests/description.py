"""A pull request's body: the description, and below it the evidence between two hidden marks.

The first mark holds a digest of each part as omc wrote it. A part that no longer fits its digest has been edited by a
person, and is left alone.
"""

import hashlib
import re
from pathlib import Path

from omc.core.text import map_strings
from omc.engine.result import RunResult
from omc.pull_requests.public_text import without_private_details, without_side_effects
from omc.runs.report import markdown

END = "<!-- omc:end -->"
PARTS = re.compile(
    rf"(?P<description>.*?)<!-- omc:evidence (?P<digests>\w+ \w+) -->(?P<evidence>.*?){END}(?P<rest>.*)", re.S
)
LOCAL_FIELDS = ("notes", "denials", "left_out", "not_on_branch", "uncommitted", "replies")
ROOM_FOR_MARKS = 200
CUT = "\n\n… (shortened)"


def evidence_of(run: RunResult) -> str:
    """The run's report, without what concerns only this machine."""
    public = run.model_dump(mode="json") | dict.fromkeys(LOCAL_FIELDS, ()) | {"branch": None, "resumes_at": None}
    public["pages"] = [page.without_screenshots().model_dump(mode="json") for page in run.pages]
    cleaned = map_strings(
        public, lambda text: without_private_details(text, Path(run.workspace)) if "/" in text else text
    )
    _title, _, report = markdown(RunResult.model_validate(cleaned), is_for_others=True).partition("\n")
    return without_side_effects(f"## What omc checked\n{report}").strip()


def new_body(description: str, evidence: str, limit: int) -> str:
    room = limit - ROOM_FOR_MARKS
    description = _fitted(description, max(room - _size(evidence), room // 2))
    return _joined(description, _digest(description), _fitted(evidence, room - _size(description)))


def updated_body(body: str, description: str, evidence: str, limit: int) -> str:
    """Renews the parts that nobody has edited. Without a new description, the present one stays."""
    parts = PARTS.fullmatch(body)
    if not parts:
        return body
    description_digest, evidence_digest = parts["digests"].split()
    if _digest(parts["evidence"]) != evidence_digest:
        return body
    room = limit - ROOM_FOR_MARKS - _size(parts["rest"])
    kept = parts["description"].rstrip()
    if description and _digest(kept) == description_digest:
        kept = _fitted(description, room // 2)
        description_digest = _digest(kept)
    if room - _size(kept) < ROOM_FOR_MARKS:
        return body
    evidence = _fitted(evidence, room - _size(kept))
    if (_digest(kept), _digest(evidence)) == (_digest(parts["description"]), evidence_digest):
        return body
    return _joined(kept, description_digest, evidence) + parts["rest"]


def description_in(body: str) -> str:
    """The description, if it is still as omc wrote it."""
    parts = PARTS.fullmatch(body)
    is_unedited = parts and parts["digests"].startswith(_digest(parts["description"]))
    return parts["description"].strip() if parts and is_unedited else ""


def _joined(description: str, description_digest: str, evidence: str) -> str:
    return f"{description}\n\n<!-- omc:evidence {description_digest} {_digest(evidence)} -->\n\n{evidence}\n\n{END}"


def _digest(text: str) -> str:
    """It ignores white space, since a forge's editor changes line ends."""
    return hashlib.sha256("".join(text.split()).encode(errors="replace")).hexdigest()[:10]


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _fitted(text: str, limit: int) -> str:
    """Cuts text after a line, and closes the code block in which that line lies."""
    if _size(text) <= limit:
        return text
    start = text.encode(errors="replace")[: max(limit - 60, 0)].decode(errors="ignore")
    start = start.rpartition("\n")[0] or start
    fences = re.findall(r"^`{3,20}", start, re.M)
    return start + (f"\n{fences[-1]}" if len(fences) % 2 else "") + CUT
