"""A command worker that plays a script. This file is also the worker's program, so it imports nothing of omc."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

Turn = Mapping[str, Any]
"""Any of `write` (paths and their text; None deletes), `run` (a shell command), `say` (text or JSON) and `exit`."""

APPROVE: Turn = {"say": {"verdict": "approve"}}


class ScriptedAgent:
    """Each role, or a team's task, plays its turns in order and repeats the last. A role without a script approves."""

    def __init__(self, folder: Path, script: Mapping[str, Sequence[Turn]]) -> None:
        self._folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "script.json").write_text(json.dumps(script))

    @property
    def command(self) -> list[str]:
        return [sys.executable, "-I", "-S", __file__, str(self._folder)]

    def briefs(self, role: str) -> list[str]:
        """What the role was told, for each turn that it finished."""
        return [file.read_text(encoding="utf-8") for file in _finished_turns(self._folder, role)]


def _finished_turns(folder: Path, role: str) -> list[Path]:
    return sorted(folder.glob(f"{quote(role, safe='')}.*.txt"))


def _play(folder: Path, role: str, task: str, brief: bytes) -> int:
    """Does the next turn of the task's script, or else the role's, and returns the exit code."""
    script = json.loads((folder / "script.json").read_text())
    turns = script.get(task) or script.get(role, [APPROVE])
    role = task if task in script or (task and role == "executor") else role
    number = len(_finished_turns(folder, role))
    turn = turns[min(number, len(turns) - 1)]
    for name, text in turn.get("write", {}).items():
        file = Path(name)
        if text is None:
            file.unlink(missing_ok=True)
        else:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
    if "run" in turn:
        subprocess.run(turn["run"], shell=True, check=True)
    said = turn.get("say", "Done.")
    print(said if isinstance(said, str) else json.dumps(said), file=sys.stderr if turn.get("exit") else sys.stdout)
    (folder / f"{quote(role, safe='')}.{number:04}.txt").write_bytes(brief)
    return int(turn.get("exit", 0))


if __name__ == "__main__":
    sys.exit(
        _play(Path(sys.argv[1]), os.environ["OMC_ROLE"], os.environ.get("OMC_TASK_ID", ""), sys.stdin.buffer.read())
    )
