"""Which of the project's instructions an agent gets in one turn."""

import shutil
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

from omc.agents.instructions import InstructionFile, Instructions, Skill
from omc.core import as_typed
from omc.core.paths import logs_dir
from omc.core.redact import redact
from omc.core.secret_files import is_secret_file
from omc.engine.spec import Spec

NOT_COPIED = (".git", ".venv", "node_modules", "__pycache__")
_copying = threading.Lock()


def instructions_for(spec: Spec, writes: bool) -> Instructions:
    """An author gets all of them as typed. Others get rules by name, no skill, and nothing that git ignores."""
    given = spec.instructions
    if not writes:
        return Instructions(files=tuple(map(_named_if_rule, given.shared().files))).with_texts(redact)
    skills = tuple(_copied(skill, spec) if skill.is_local else skill for skill in given.skills)
    return Instructions(files=given.files, skills=skills).with_texts(partial(as_typed.reveal_for_run, spec.id))


def _named_if_rule(file: InstructionFile) -> InstructionFile:
    return file.model_copy(update={"text": ""}) if ".claude/rules/" in file.paths[0] else file


def _copied(skill: Skill, spec: Spec) -> Skill:
    """Puts a skill that git ignores beside the logs, which an author may read. The user's checkout stays closed."""
    source, folder = Path(skill.path), logs_dir(spec.id) / "skills" / skill.name
    with _copying, suppress(OSError):  # it may have been deleted since the run began
        if not folder.exists():
            folder.mkdir(parents=True)
            if source.name == "SKILL.md":
                shutil.copytree(source.parent, folder, symlinks=True, ignore=_left_out, dirs_exist_ok=True)
            else:
                shutil.copyfile(source, folder / source.name)
    return skill.model_copy(update={"path": str(folder / source.name)})


def _left_out(_folder: str, names: list[str]) -> list[str]:
    return [name for name in names if name in NOT_COPIED or is_secret_file(name)]
