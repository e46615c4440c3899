"""What the workers for Codex, Gemini CLI and OpenCode share."""

import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from omc.base.config.schema import Level, Sandbox
from omc.base.errors import NotLoggedIn, UsageError
from omc.base.paths import state_dir
from omc.base.spending import Tokens, list_price
from omc.crew.workers.answers import cleaned, last_json_object, schema_request
from omc.crew.workers.contract import ANSWER_LIMIT, Job, Reply
from omc.crew.workers.turn import Turn, end_of_wait

Launch = tuple[Sequence[str], Mapping[str, str]]
"""The program's arguments, and variables to add to its environment."""


class VendorWorker(ABC):
    name: str
    title: ClassVar[str]
    package: ClassVar[str]
    login_cure: ClassVar[str]
    lost_conversation: ClassVar[str]
    """A pattern for what the program says when it cannot go on with a conversation."""
    turn: ClassVar[type[Turn]]

    @abstractmethod
    def is_logged_in(self) -> bool: ...

    @abstractmethod
    def provider(self, model: str) -> str: ...

    @abstractmethod
    def own_model(self, model: str) -> str | None:
        """The program's name for a tier or a model. None leaves the choice to the program."""

    @abstractmethod
    def launch(self, job: Job, folder: Path) -> Launch: ...

    def require_ready(self, *models: str) -> None:
        self.program()
        if not self.is_logged_in():
            raise NotLoggedIn(f"{self.title} is not logged in. {self.login_cure}")

    def has_price(self, model: str) -> bool:
        own = self.own_model(model)
        return own is not None and list_price(own.rpartition("/")[2], Tokens(1)) is not None

    def describe(self, level: Level, sandbox: Sandbox) -> str:
        return {
            "read-only": "reading tools only",
            "workspace": "edits in the worktree, the checks' runners and the package manager; no sandbox",
            "full": "any command, no sandbox",
        }[level]

    def program(self) -> str:
        if found := shutil.which(self.name):
            return found
        raise UsageError(
            f"{self.title} is not installed: there is no `{self.name}` on PATH. "
            f"Install it with `npm install -g {self.package}`, or choose another worker."
        )

    def own_folder(self) -> Path:
        """Read-only jobs start here, where the program finds no project's hooks, servers or instructions."""
        state_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = state_dir() / "workers" / self.name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def message(self, job: Job) -> str:
        if job.conversation and job.follow_up:
            return job.follow_up
        where = f"The project is in {job.cwd}, not in your working directory. Give your tools full paths into it."
        parts = [job.prompt, where * (job.level == "read-only"), job.brief, schema_request(job.schema)]
        return "\n\n".join(filter(None, parts))

    def run(self, job: Job) -> Reply:
        folder = self.own_folder() if job.level == "read-only" else job.cwd
        turn = self.turn(job, self.name, self.provider(job.model), self.own_model(job.model))
        try:
            arguments, variables = self.launch(job, folder)
            ended = job.supervisor.run(
                [self.program(), *arguments],
                cwd=folder,
                env={**job.env, **variables},
                timeout=job.timeout,
                stdin=self.message(job),
                stdout=turn.feed,
                stderr=turn.feed_diagnostics,
                should_stop=turn.should_stop,
            )
        except (OSError, UsageError) as error:
            return Reply(worker=self.name, failure="crash", detail=str(error), cost_usd=0.0)
        detail = cleaned(turn.why or turn.error or turn.stderr.text().strip()) or f"exit {ended.code}, with no answer"
        failure = turn.hopeless or (None if turn.finished and not ended.code else turn.failure(detail, ended.code))
        if ended.timed_out:
            failure, detail = "timeout", ""
        if job.conversation and failure == "crash" and re.search(self.lost_conversation, detail):
            again = self.run(replace(job, conversation=None))
            return again.model_copy(update={"cost_usd": again.cost_usd and again.cost_usd + (turn.cost or 0)})
        text = cleaned(turn.text[-ANSWER_LIMIT:]).strip()
        return Reply(
            worker=self.name,
            text=text,
            data=last_json_object(text) if job.schema else None,
            failure=failure,
            detail=f"{detail[-2000:]} {self.login_cure * (failure == 'login')}".strip() if failure else "",
            resets_at=(turn.resets_at or end_of_wait(detail)) if failure == "rate_limit" else None,
            cost_usd=turn.cost,
            conversation=turn.conversation,
            model=turn.model,
            denials=tuple(dict.fromkeys(turn.denials))[:20],
            every_call_denied=0 < turn.calls <= len(turn.denials),
        )


def allowed_commands(job: Job) -> list[str]:
    """Those of the workspace level, for a program with no OS sandbox."""
    return [*job.access.runners, *job.access.installers, "git mv", "git rm", "git status", "git diff", "git log"]


def forbids(job: Job, tool: str) -> bool:
    """Nobody is there to ask, so `ask` denies."""
    return job.access.rules.get(tool) in ("ask", "deny")


def forbidden_commands(job: Job) -> list[str]:
    """As globs. An exception to one is not kept, which only narrows what the role may do."""
    rules = job.access.rules.get("bash") or {}
    patterns = rules if isinstance(rules, Mapping) else {"*": rules}
    return [pattern for pattern, decision in patterns.items() if decision != "allow"]
