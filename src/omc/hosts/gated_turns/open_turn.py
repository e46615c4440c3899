"""What omc remembers of a conversation's present turn, from its prompt to its stop. It is kept in the marks."""

import fcntl
import json
import os
import time
from functools import cached_property

from omc.core import db
from omc.hosts.compiled import cache_file
from omc.hosts.gated_turns.fingerprint import fingerprint
from omc.hosts.marks import Marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict

    from omc.git.repository import Git
    from omc.hosts.gated_turns.file_state import FileState

    class Prompt(TypedDict):
        """What the user asked for in a turn."""

        id: str
        text: str
        """With secrets masked."""
        transcript: int
        """The transcript's size before it."""

    class Unjudged(TypedDict):
        """What earlier turns changed, from the tree `old` to `new`, and the gate has no verdict on."""

        workspace: str
        hasGit: bool
        goal: str
        old: str
        new: str


PROMPT_LIMIT = 20_000


class TurnStart:
    """A workspace as the turn found it, and the settings that held then."""

    def __init__(self, stored: str, began: float) -> None:
        fields = json.loads(stored)
        self.began = began
        self.cwd: str = fields["cwd"]
        self.workspace: str = fields["workspace"]
        self.has_git: bool = fields["hasGit"]
        self.is_reviewed: bool = fields["gateTurns"] == "review"
        self.is_from_subagent: bool = fields["isSubagent"]
        self._state = fields["state"]

    def has_same_fingerprint(self) -> bool:
        """If so, no file has changed, and there is no need for a snapshot."""
        recorded, *_ = self._state
        return bool(recorded) and recorded == fingerprint(self.workspace)

    @cached_property
    def git(self) -> "Git":
        from omc.hosts.gated_turns.file_state import git_of

        return git_of(self.workspace, self.has_git)

    @property
    def state(self) -> "FileState":
        from omc.hosts.gated_turns.file_state import FileState

        return FileState(*self._state)


class OpenTurn:
    """A conversation's present turn. All marks that begin with "turn " end with it."""

    def __init__(self, conversation: str) -> None:
        self._conversation, self._marks = conversation, Marks(conversation)

    @property
    def prompt(self) -> "Prompt":
        stored = self._marks.get("prompt")
        prompt: Prompt = json.loads(stored) if stored else {"id": "", "text": "", "transcript": 0}
        return prompt

    def add_prompt(self, text: str, prompt_id: str, transcript: str, goes_on: bool) -> None:
        """Stores the prompt of a new turn, or with `goes_on`, adds one that was typed during the turn."""
        from omc.core.redact import redact
        from omc.core.text import clip

        size = os.path.getsize(transcript) if os.path.isfile(transcript) else 0
        said = redact(text)
        if goes_on and (earlier := self.prompt)["text"]:
            said, size = f"{earlier['text']}\n\n{said}", earlier["transcript"]
        prompt: Prompt = {"id": prompt_id, "text": clip(said.strip(), PROMPT_LIMIT), "transcript": size}
        self._marks.set("prompt", json.dumps(prompt))

    def record_start(self, settings: "dict[str, Any]", is_subagent: bool) -> None:
        """Records the workspace's files, unless the turn has done so. A parallel tool call waits for that."""
        workspace = settings["workspace"]
        if self._marks.get(f"turn start {workspace}"):
            return
        from omc.hosts.gated_turns.file_state import git_of, present_state

        with open(cache_file(workspace, "turn.lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not self._marks.get(f"turn start {workspace}"):
                fields = {name: settings[name] for name in ("cwd", "workspace", "hasGit", "gateTurns")}
                fields |= {"isSubagent": is_subagent, "state": present_state(git_of(workspace, settings["hasGit"]))}
                self._marks.set(f"turn start {workspace}", json.dumps(fields))

    def note_edit(self, path: str) -> None:
        """The mark outlives the turn, for the other conversations that are at work in the checkout."""
        self._marks.set(f"edited {path}", str(time.time()))

    def note_command(self) -> None:
        self._marks.set("turn command", "1")

    def forget_commands(self) -> None:
        self._marks.set("turn command", "")

    @property
    def ran_commands(self) -> bool:
        return bool(self._marks.get("turn command"))

    def edited(self, start: TurnStart, by_others: bool = False) -> list[str]:
        """The workspace's files that this conversation, or any other, has edited since the start."""
        prefix = f"edited {start.workspace}{os.sep}"
        whose = "conversation != ?" if by_others else "conversation = ?"
        query = f"SELECT key FROM marks WHERE {whose} AND instr(key, ?) = 1 AND time >= ?"
        return [key.removeprefix(prefix) for (key,) in db.execute(query, self._conversation, prefix, start.began)]

    def first_changed(self, workspace: str) -> "tuple[TurnStart, FileState] | None":
        """The first workspace whose files the turn has changed, with its present state.

        A subagent's own worktree does not count, unless it is the `workspace` that the conversation is in.
        """
        for start in (TurnStart(*stored) for stored in self._marks.starting_with("turn start ")):
            if (start.is_from_subagent and start.workspace != workspace) or not os.path.isdir(start.workspace):
                continue
            has_edited = bool(self.edited(start))
            if has_edited or not start.has_same_fingerprint():
                from omc.hosts.gated_turns.file_state import present_state

                end = present_state(start.git, has_changed=has_edited)
                if end.tree != start.state.tree:
                    return start, end
        return None

    def close(self) -> None:
        self._marks.clear("turn ")

    @property
    def unjudged(self) -> "Unjudged | None":
        from omc.hosts.gated_turns.file_state import KEPT_SECONDS

        recent = [value for value, when in self._marks.starting_with("unjudged") if time.time() - when < KEPT_SECONDS]
        return json.loads(recent[0]) if recent else None

    def keep_unjudged(self, start: TurnStart, goal: str, old: str, new: str) -> None:
        kept: Unjudged = {"workspace": start.workspace, "hasGit": start.has_git, "goal": goal, "old": old, "new": new}
        self._marks.set("unjudged", json.dumps(kept))

    def update_unjudged(self) -> None:
        """Adds what the model has changed since the gate sent it back."""
        from omc.hosts.gated_turns.file_state import git_of, present_state

        if kept := self.unjudged:
            kept["new"] = present_state(git_of(kept["workspace"], kept["hasGit"])).tree
            self._marks.set("unjudged", json.dumps(kept))

    def forget_unjudged(self) -> None:
        self._marks.set("unjudged", "")
