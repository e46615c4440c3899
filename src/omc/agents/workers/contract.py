"""The interface of a worker: `Worker`, the `Job` that it is given, and the `Reply` that it returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol, runtime_checkable

from omc.agents.instructions import Instructions
from omc.config.sandbox import Sandbox
from omc.config.schema import Config, Effort, Level
from omc.core.output import Log
from omc.core.process import Supervisor
from omc.core.record import Record
from omc.models.token_use import TokenUse
from omc.sandbox.shell import ShellRequest

Failure = Literal["login", "setup", "rate_limit", "budget", "timeout", "stuck", "crash"]
"""Why a turn failed.

login: a person has to log in or pay. setup: a person has to mend the program or its settings. rate_limit: the provider
is limited or overloaded, so omc tries a fallback model or waits. budget: `Job.budget_usd` is spent. timeout: the time
ran out, or the run was stopped. stuck: the agent repeats itself. crash: anything else.
"""
ANSWER_LIMIT = 200_000
"""The number of characters that are kept from the end of an agent's answer."""
LEAST_BUDGET = 0.000001  # to a worker, a budget of zero means no limit
WITHOUT_LIMIT = "`omc resume --max-cost none` goes on without a limit."


@dataclass(frozen=True)
class Payer:
    """Who is billed for a worker's requests."""

    name: str
    """A subscription, or where a key comes from. Never the key itself."""
    is_metered: bool
    """Whether each request costs money, or may. If so, the run gets the default cost limit."""


def key_payer(provider: str, source: str) -> Payer:
    """Describes an API key as the payer. `source` is a variable's name, or where `omc auth login` put the key."""
    name = f"your stored key for {provider}" if source in ("file", "keyring") else f"the key in {source}"
    return Payer(name, is_metered=True)


@dataclass(frozen=True)
class Access:
    """What an agent may use beyond its own folder. A worker turns this into its program's permission settings."""

    sandbox: Sandbox = field(default_factory=Sandbox)
    runners: Sequence[str] = ()
    """The commands that run the project's checks, such as `pytest`. Allowed at the workspace level."""
    installers: Sequence[str] = ()
    """The package manager's commands, such as `npm install`. Allowed at the workspace level."""
    caches: Sequence[str] = ()
    """Cache folders that those commands write to."""
    readable: Sequence[Path] = ()
    """More folders that the agent may read."""
    unwritable: Sequence[Path] = ()
    """Paths that the agent must not write to."""
    trusts_project: bool = False
    """Whether the user has run `omc trust`, so that the project's hooks, servers and settings may be loaded."""
    code_tools: bool = False
    """Whether the agent gets omc's code tools. See code_tools.py."""
    rules: Mapping[str, Any] = field(default_factory=dict)
    """The role's permission rules. See agents/rules.py."""
    shell: ShellRequest | None = None
    """If set, the agent may run any command, provided that the worker sends it through shell.py's `sandboxed_shell`."""
    run_checks: Callable[[Callable[[], bool]], str] | None = None
    """Runs the gate's checks on the agent's files, until its argument says to stop. See check_tool.py."""


@dataclass(frozen=True)
class Job:
    """One turn of an agent: what to tell it, where it works, and its limits."""

    role: str
    """The role's name, such as executor or code-reviewer."""
    prompt: str
    """The role's system prompt, followed by the project's instructions. It is the same in every turn and run."""
    brief: str
    """The task for this turn. It is complete, so an agent with no memory of earlier turns can do it."""
    cwd: Path
    """The checkout that the agent works in, or reads."""
    env: Mapping[str, str]
    """The whole environment for the agent's program."""
    level: Level
    """What the agent may do: only read, edit `cwd` and run what `access` allows (workspace), or anything (full)."""
    model: str
    """A tier (haiku, sonnet or opus), which the worker maps to one of its models, or a model that the user named."""
    timeout: float
    """In seconds."""
    supervisor: Supervisor
    """Start the agent with `supervisor.run`, so that it and all its children end on a timeout, a cancel or a crash."""
    log: Log
    """The turn's log, which `omc logs` shows. It masks secrets."""
    conversation: str | None = None
    """The `Reply.conversation` of an earlier turn, to be resumed if the worker can."""
    follow_up: str | None = None
    """A shorter message to send in place of the brief when that conversation is resumed."""
    schema: Mapping[str, Any] | None = None
    """A JSON Schema. If it is set, the answer must hold such an object, which goes into `Reply.data`."""
    effort: Effort | None = None
    web: bool = False
    """Whether the agent may search and fetch the web."""
    budget_usd: float | None = None
    """The most that this turn may cost."""
    needs_costs: bool = False
    """Whether the user has set that limit, so that a turn of unknown cost must stop the run."""
    has_fallback: bool = False
    """Whether another model can take over, so that the worker should give up early on a rate limit."""
    config: Config | None = None
    """The run's frozen settings, for a worker that starts a gateway."""
    access: Access = field(default_factory=Access)
    instructions: Instructions = field(default_factory=Instructions)
    """Those that `prompt` ends with. If the program loads some itself, take them out with `with_instructions`."""
    project: str = ""
    """The project's main checkout."""
    on_activity: Callable[[str], None] = lambda _: None
    """Call it with a short line on what the agent is doing, for the progress display."""
    on_notice: Callable[[str], None] = lambda _: None
    """Call it with something that the user should be told, such as a change of model."""
    on_conversation: Callable[[str], None] = lambda _: None
    """Call it with the conversation's id as soon as that is known, so that an interrupted turn can be resumed."""

    @property
    def loads_project(self) -> bool:
        """Whether the agent's program may load the project's own settings, hooks and servers."""
        return self.access.trusts_project and self.level != "read-only"

    def with_instructions(self, instructions: Instructions) -> "Job":
        """The same job, with these instructions in its prompt in place of the present ones."""
        roles_own = self.prompt.removesuffix(self.instructions.as_text()).rstrip()
        return replace(self, prompt=f"{roles_own}\n\n{instructions.as_text()}".strip(), instructions=instructions)

    def user_checkouts(self, workspace: Path) -> list[Path]:
        """Where to read the project's own settings: its main checkout, then the one that the run began in."""
        return list(dict.fromkeys([Path(self.project or workspace), workspace]))


class Reply(Record):
    """The outcome of one turn. A plain success needs only `worker` and `text`."""

    worker: str
    text: str = ""
    """The agent's last message, with secrets masked."""
    data: dict[str, Any] | None = None
    """The structured answer, if one was asked for and given. It is not yet validated."""
    failure: Failure | None = None
    detail: str = ""
    """What went wrong, for the user, if there is a failure."""
    resets_at: float | None = None
    """When a rate limit ends, in seconds since the epoch, if the worker says."""
    cost_usd: float | None = None
    """The cost of this turn alone, or None if it is not known."""
    tokens: TokenUse | None = None
    """The tokens of this turn alone, if the worker says."""
    conversation: str | None = None
    """An id with which a later turn can resume this conversation."""
    model: str | None = None
    """The model that really answered, if the worker says."""
    denials: tuple[str, ...] = ()
    """The tool calls that the agent was not allowed to make."""
    every_call_denied: bool = False
    unfinished: str = ""
    """Why the work is plainly not ready for the gate, such as open tasks."""
    steering: str = ""
    """What the user typed into the host's conversation during the turn."""
    messages: dict[int, str] = {}
    """The messages that the user sent to the agent through omc, by their numbers."""
    notes: tuple[str, ...] = ()
    """What the run's report should say of this turn, such as that another worker took it over."""


class Worker(Protocol):
    """Runs one kind of coding agent without a user interface.

    omc creates a worker as `WorkerClass(workspace)`, where `workspace` is the path of the user's own checkout. It does
    so often, so creating one must be cheap. A team runs several turns at once, in threads. Only `run` may call a model.
    In every method, a model is a tier or a model's name, as in `Job.model`.
    """

    name: str
    """The name under which it is registered, and which users give to --worker."""

    def require_ready(self, *models: str) -> None:
        """Checks, before a run starts, that the agent can be used with these models.

        Raises UsageError if its program is missing and NotLoggedIn if its login is, with a message on how to fix that.
        """

    def has_price(self, model: str) -> bool:
        """Whether `run` will report `Reply.cost_usd` for this model. If not, omc refuses --max-cost."""

    def payer(self, model: str, loads_project: bool) -> Payer:
        """Says who is billed, for the summary at the start of a run. It must never open a subscription's token.

        `loads_project` is true if the agent will load the project's own settings, which may name another login.
        """

    def provider(self, model: str) -> str:
        """Names who serves the model, such as anthropic, openai or google, or else returns the worker's name.

        omc limits concurrency by provider, and prefers a reviewer whose provider is not the author's.
        """

    def describe(self, level: Level, sandbox: Sandbox) -> str:
        """Tells the user in a few words what the agent can really do at this level, such as "reading tools only"."""

    def run(self, job: Job) -> Reply:
        """Runs one turn, and returns when it has ended. The agent's edits stay in `job.cwd`, uncommitted.

        Start the program with `job.supervisor.run`. In answers.py, `whole_message` builds the text to send it, and
        `last_json_object` finds the structured answer. Report a failure in `Reply.failure`; do not raise it.
        """


@runtime_checkable
class Interactive(Protocol):
    """A worker whose conversations the user can go on with. For any other, `omc open` gives a shell."""

    def command_to_open(self, conversation: str) -> list[str]:
        """The command that opens the conversation in the agent's own user interface, from the folder it began in."""


@runtime_checkable
class ReportsOwnCost(Protocol):
    """A worker whose agent may report a cost, though omc knows no price. A cost limit holds for as long as it does."""

    reports_own_cost: bool
