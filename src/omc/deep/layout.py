"""The `.deepagents/` folder of a project: the crew as files that dcode reads, and that a team can commit."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from omc.core.files import write_atomically
from omc.core.paths import state_dir
from omc.deep.wiring import SKILLS
from omc.hosts.install.contract import settings_of
from omc.hosts.install.dcode import agent_text

GATE = (
    "omc runs the gate by itself only if one of its messages has said that a mode is on. Otherwise run "
    "`omc verify --goal 'THE GOAL'` before you end your turn, and mend what it reports. Call a change done only when "
    "that command exits 0; if it cannot be run, say that nothing was verified."
)


@dataclass
class Outcome:
    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """Files that differ from what omc would write, and were left alone."""
    backup: str | None = None


def write_layout(workspace: Path, force: bool) -> Outcome:
    """Writes the files that are missing. With `force`, also replaces those that differ, and keeps a backup."""
    outcome = Outcome()
    for name, text in _files(workspace).items():
        file = workspace / ".deepagents" / name
        if file.exists():
            if (present := file.read_bytes()).replace(b"\r\n", b"\n") == text.encode():
                continue
            if not force:
                outcome.kept.append(name)
                continue
            outcome.backup = outcome.backup or tempfile.mkdtemp(prefix="before-init-", dir=state_dir())
            Path(outcome.backup, name).parent.mkdir(parents=True, exist_ok=True)
            Path(outcome.backup, name).write_bytes(present)
        write_atomically(file, text)
        outcome.written.append(name)
    return outcome


def _files(workspace: Path) -> dict[str, str]:
    config, roster = settings_of(workspace)
    lead = roster.get("orchestrator")
    return {
        "AGENTS.md": f"{lead.whole_prompt}\n\n{GATE}\n",
        **{f"agents/{r.name}/AGENTS.md": agent_text(r.name, r, config) for r in roster.enabled() if r != lead},
        **{
            f"skills/{file.parent.name}/SKILL.md": f"{file.read_text(encoding='utf-8')}\n{GATE}\n"
            for file in sorted(SKILLS.glob("*/SKILL.md"))
            if file.parent.name not in config.disabled_skills
        },
    }
