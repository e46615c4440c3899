"""The base class of the workers for Codex, Gemini CLI, OpenCode and Deep Agents."""

import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from omc.agents.instructions import Instructions
from omc.agents.workers.answers import whole_message
from omc.agents.workers.check_tool import CheckTool, offered
from omc.agents.workers.contract import Job, Payer, Reply
from omc.agents.workers.shell import describe_shell, sandboxed_shell, without_shell
from omc.agents.workers.turn import Turn, restart_conversation
from omc.config.sandbox import Sandbox
from omc.config.schema import Level
from omc.core.errors import NotLoggedIn, UsageError
from omc.core.paths import state_dir
from omc.models.spending import Tokens, price_at
from omc.sandbox.shell import Shell, is_offered

Launch = tuple[Sequence[str], Mapping[str, str]]
"""The program's arguments, and variables to add to its environment."""


@dataclass(frozen=True)
class Connections:
    """What omc offers the program for one turn."""

    shell: Shell | None = None
    check_tool: CheckTool | None = None


class VendorWorker(ABC):
    """A worker whose program prints JSON events. A subclass says how to launch it, and which `Turn` reads them."""

    name: str
    title: ClassVar[str]
    """The program's name in messages."""
    package: ClassVar[str]
    """The npm package that installs it."""
    login_hint: ClassVar[str]
    """Tells the user how to log in."""
    lost_conversation: ClassVar[str]
    """A pattern for what the program says when it cannot go on with a conversation."""
    turn: ClassVar[type[Turn]]
    loses_piped_output: ClassVar[bool] = False
    """Whether the program may exit before its last events have gone into a pipe."""
    takes_servers: ClassVar[bool] = True
    """Whether `launch` can add the check tool's MCP server for one turn. If not, the tool is a shell command."""
    note_for_readers: ClassVar[str] = (
        "The project is in {project}, not in your working directory. Give your tools full paths into it."
    )

    def __init__(self, workspace: Path) -> None:
        self.workspace = workspace

    @abstractmethod
    def is_logged_in(self) -> bool: ...

    @abstractmethod
    def payer(self, model: str, loads_project: bool) -> Payer: ...

    @abstractmethod
    def provider(self, model: str) -> str: ...

    @abstractmethod
    def native_model(self, model: str) -> str | None:
        """Returns the program's own name for a tier or a model. None leaves the choice to the program."""

    @abstractmethod
    def launch(self, job: Job, folder: Path, given: Connections) -> Launch:
        """Returns the arguments and variables that run the job, with the program started in `folder`."""

    def fitted(self, job: Job) -> Job:
        """The job, which has a shell, with the user's own rules for this program added to that."""
        return job

    def gets_shell(self, sandbox: Sandbox) -> bool:
        """Whether `launch` sends the program's commands to omc's shell, with these settings and the program's own."""
        return is_offered(sandbox)

    def require_ready(self, *models: str) -> None:
        self.program()
        if not self.is_logged_in():
            raise NotLoggedIn(f"{self.title} is not logged in. {self.login_hint}")

    def has_price(self, model: str) -> bool:
        if (own := self.native_model(model)) is None:
            return False
        return price_at(self.provider(model), own.rpartition("/")[2], Tokens(1)) is not None

    def describe(self, level: Level, sandbox: Sandbox) -> str:
        if level == "workspace" and self.gets_shell(sandbox):
            return describe_shell()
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

    def neutral_folder(self) -> Path:
        """Returns the folder that read-only jobs start in, which has no project's hooks, servers or instructions."""
        state_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
        folder = state_dir() / "workers" / self.name
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def instructions_to_send(self, job: Job) -> Instructions:
        """The project's instructions, without those that the program will load itself."""
        return job.instructions

    def message(self, job: Job) -> str:
        if job.conversation and job.follow_up:
            return job.follow_up
        job = job.with_instructions(self.instructions_to_send(job))
        return whole_message(job, self.note_for_readers.format(project=job.cwd) if job.level == "read-only" else "")

    def run(self, job: Job) -> Reply:
        folder = self.neutral_folder() if job.level == "read-only" else job.cwd
        turn = self.turn(job, self.name, self.provider(job.model), self.native_model(job.model) or None)
        try:
            job = self.fitted(job) if job.access.shell and self.gets_shell(job.access.sandbox) else without_shell(job)
            with ExitStack() as stack:
                check_tool = stack.enter_context(offered(job))
                told = check_tool.as_command(job) if check_tool and not self.takes_servers else job
                env, turn.shell = stack.enter_context(sandboxed_shell(told))
                arguments, variables = self.launch(replace(told, env=env), folder, Connections(turn.shell, check_tool))
                ended = job.supervisor.run(
                    [self.program(), *arguments],
                    cwd=folder,
                    env={**env, **variables, "OMC_LEVEL": job.level},
                    timeout=job.timeout,
                    stdin=self.message(told),
                    stdout=turn.feed,
                    stderr=turn.feed_stderr,
                    should_stop=turn.should_stop,
                    spools_stdout=self.loses_piped_output,
                )
        except (OSError, UsageError) as error:
            return Reply(worker=self.name, failure="crash", detail=str(error), cost_usd=0.0)
        reply = turn.reply(ended, self.login_hint)
        is_lost = job.conversation and reply.failure == "crash" and re.search(self.lost_conversation, reply.detail)
        return restart_conversation(self, job, reply) if is_lost else reply


def allowed_commands(job: Job) -> list[str]:
    """Returns the commands that the workspace level allows, for a program with no OS sandbox."""
    return [*job.access.runners, *job.access.installers, "git mv", "git rm", "git status", "git diff", "git log"]


def skills_in(job: Job, *folders: str) -> set[str]:
    """The names of the skills in these folders of the job's checkout."""
    return {file.parent.name for folder in folders for file in job.cwd.glob(f"{folder}/skills/*/SKILL.md")}


def gets_code_tools(job: Job) -> bool:
    """Whether the job gets omc's code tools. A read-only job does not: it starts with every server switched off."""
    return job.access.code_tools and job.level != "read-only"


def forbids(job: Job, tool: str) -> bool:
    """Whether the role's rules forbid this kind of tool. Nobody is there to ask, so `ask` forbids."""
    return job.access.rules.get(tool) in ("ask", "deny")


def forbidden_commands(job: Job) -> list[str]:
    """Returns the shell globs that the role's rules forbid. Exceptions to them are dropped, which only narrows."""
    rules = job.access.rules.get("bash") or {}
    patterns = rules if isinstance(rules, Mapping) else {"*": rules}
    return [pattern for pattern, decision in patterns.items() if decision != "allow"]


def refusal_of_rules(worker: str, job: Job) -> str:
    """Why an agent that omc cannot hold to a role's rules may not do this job. Empty if there are none to keep."""
    has_rules = forbids(job, "edit") or forbids(job, "webfetch") or forbidden_commands(job)
    if not has_rules or job.level == "read-only":
        return ""
    return (
        f"{worker} need not ask before it acts, so omc cannot hold it to the permission rules of "
        f"{job.role}. Take them out, or give the role another worker."
    )
