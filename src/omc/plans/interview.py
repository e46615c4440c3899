"""An interview's measure of ambiguity, and the spec that it ends in."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from omc.core.paths import make_project_folder
from omc.core.redact import redact
from omc.core.text import code_span, one_line, plain, slug

CLEAR_ENOUGH = 0.2
WEIGHTS_FOR_NEW_CODE = {"goal": 0.40, "constraints": 0.30, "criteria": 0.30}
WEIGHTS_FOR_EXISTING_CODE = {"goal": 0.35, "constraints": 0.25, "criteria": 0.25, "context": 0.15}
CHECKS_SECTION = re.compile(r"^#+ *Acceptance checks *$(.*?)(?=^#|\Z)", re.M | re.S | re.I)
CODE_BULLET = re.compile(r"^ *[-*+] +(`+) ?(?P<command>.+?) ?\1(?!`)", re.M)


def ambiguity(clarity: Mapping[str, float]) -> tuple[float, str]:
    """Returns the ambiguity, from 0 to 1, and the aspect in which an answer would lower it most."""
    weights = WEIGHTS_FOR_EXISTING_CODE if "context" in clarity else WEIGHTS_FOR_NEW_CODE
    gaps = {side: weight * (1 - clarity[side]) for side, weight in weights.items()}
    return round(sum(gaps.values()), 3), max(gaps, key=gaps.__getitem__)


def save_spec(workspace: Path, title: str, body: str, checks: Sequence[str]) -> Path:
    """Writes the spec to a new file under `.omc/specs`."""
    listed = "\n".join(f"- {code_span(check, 2000)}" for check in checks)
    text = redact(plain(f"# {one_line(title)}\n\n{body.strip()}\n\n## Acceptance checks\n\n{listed}\n"))
    folder = make_project_folder(workspace) / "specs"
    folder.mkdir(exist_ok=True)
    file, number = folder / f"{slug(title)}.md", 1
    while file.exists():
        number += 1
        file = folder / f"{slug(title)}-{number}.md"
    file.write_text(text, encoding="utf-8")
    return file


def acceptance_checks(spec: str) -> list[str]:
    """The commands that a spec lists under "Acceptance checks"."""
    commands = []
    for section in CHECKS_SECTION.findall(spec):
        commands += [item["command"] for item in CODE_BULLET.finditer(section)]
    return commands
