"""What a headless Claude Code is told besides its brief: each piece once, and nothing that the role has no use for."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from omc.agents.instructions import Skill
from omc.agents.workers.contract import Job
from omc.config.claude_settings import project_settings, settings_in, user_settings
from omc.core.errors import UsageError
from omc.core.front_matter import with_front_matter
from omc.core.paths import claude_home

BUNDLED_SKILLS = (
    "claude-api",
    "code-review",
    "dataviz",
    "fewer-permission-prompts",
    "init",
    "keybindings-help",
    "loop",
    "plugin-authoring",
    "run",
    "security-review",
    "simplify",
    "update-config",
    "workflow-authoring",
)
"""Claude Code's own. They stay usable, but their descriptions would add 6 KB to every request."""
COMMAND_OR_MENTION = re.compile(r"`|\s@")
"""In the text of a skill, Claude Code runs the one and attaches the other."""
GLOB_CHARACTERS = re.compile(r"[\\*?\[\]{}()!+@|]")


def settings_for(job: Job, workspace: Path) -> dict[str, Any]:
    settings: dict[str, Any] = {"includeGitInstructions": False}  # omc makes the commits
    if job.level != "read-only":
        settings["skillOverrides"] = dict.fromkeys(_bundled_skills(job), "name-only")
    if job.loads_project:
        roots = dict.fromkeys([job.cwd, job.cwd.resolve(), *job.user_checkouts(workspace)])
        files = dict.fromkeys(str(root / path) for root in roots for path in job.instructions.paths_given)
        settings["claudeMdExcludes"] = [GLOB_CHARACTERS.sub(r"\\\g<0>", file) for file in files]
    return settings


@contextmanager
def prompt_flags(job: Job) -> Iterator[list[str]]:
    """Writes the role's prompt and the project's skills to files, and yields the flags that name them."""
    skills = job.instructions.skills
    prompt = job.with_instructions(job.instructions.without(skills=[skill.name for skill in skills])).prompt
    # Claude Code's own prompt is about writing code. A role with the web keeps it for its rules on privacy.
    is_replaced = job.level == "read-only" and not job.web
    with TemporaryDirectory(prefix=".prompt-", dir=job.log.path.parent) as name:
        folder = Path(name)
        (folder / "prompt.md").write_text(prompt, encoding="utf-8")
        flags = [f"--{'' if is_replaced else 'append-'}system-prompt-file={folder / 'prompt.md'}"]
        if missing := [skill for skill in skills if not _loads_itself(job, skill)]:
            _write_plugin(folder / "project", missing)
            flags.append(f"--plugin-dir={folder / 'project'}")
        yield flags


def _loads_itself(job: Job, skill: Skill) -> bool:
    places = (f".claude/skills/{skill.name}/SKILL.md", f".claude/commands/{skill.name}.md")
    return job.loads_project and any((job.cwd / place).is_file() for place in places)


def _write_plugin(folder: Path, skills: Sequence[Skill]) -> None:
    """Each skill only points to its file. Loaded itself, it could bring hooks, permissions and commands to run."""
    files = {".claude-plugin/plugin.json": json.dumps({"name": folder.name})}
    for skill in skills:
        if not COMMAND_OR_MENTION.search(f" {skill.path}"):
            body = f"Read the file {skill.path} and follow it. Paths in it start from its own folder."
            header = {"name": skill.name, "description": skill.description}
            files[f"skills/{skill.name}/SKILL.md"] = with_front_matter(header, body)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", errors="replace")


def _bundled_skills(job: Job) -> list[str]:
    """Leaves out each name that the user or the project has a skill or a setting for."""
    taken = {skill.name for skill in job.instructions.skills}
    taken |= {path.stem for kind in ("skills", "commands") for path in claude_home().glob(f"{kind}/*")}
    for file in (user_settings(), *(project_settings(job.cwd) if job.loads_project else ())):
        with suppress(UsageError, TypeError):
            taken.update(settings_in(file).get("skillOverrides") or ())
    return [name for name in BUNDLED_SKILLS if name not in taken]
