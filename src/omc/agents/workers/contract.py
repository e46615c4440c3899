"""What every worker is given, and what it must give back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from omc.config.sandbox import Sandbox
from omc.config.schema import Config, Effort, Level
from omc.core.output import Log
from omc.core.process import Supervisor
from omc.core.record import Record

Failure = Literal["login", "rate_limit", "budget", "timeout", "stuck", "crash"]
ANSWER_LIMIT = 200_000


@dataclass(frozen=True)
class Payer:
    """Who is billed for a worker's requests."""

    name: str
    """A subscription, or a key by its source. Never the key itself."""
    is_metered: bool
    """Each request costs money, or may."""


def key_payer(provider: str, source: str) -> Payer:
    """`source` is a variable's name, or where `omc auth login` put the key."""
    name = f"your stored key for {provider}" if source in ("file", "keyring") else f"the key in {source}"
    return Payer(name, is_metered=True)


@dataclass(frozen=True)
class Access:
    """What an author needs beyond its own folder."""

    sandbox: Sandbox = field(default_factory=Sandbox)
    runners: Sequence[str] = ()
    installers: Sequence[str] = ()
    caches: Sequence[str] = ()
    readable: Sequence[Path] = ()
    unwritable: Sequence[Path] = ()
    trusts_project: bool = False
    code_tools: bool = False
    rules: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    role: str
    prompt: str
    """The role's standing instructions."""
    brief: str
    """All that an agent with no memory of earlier turns needs."""
    cwd: Path
    env: Mapping[str, str]
    level: Level
    model: str
    timeout: float
    supervisor: Supervisor
    log: Log
    conversation: str | None = None
    """One to go on with, if the worker can."""
    follow_up: str | None = None
    """What to say in place of the brief, in that conversation."""
    schema: Mapping[str, Any] | None = None
    effort: Effort | None = None
    web: bool = False
    budget_usd: float | None = None
    has_fallback: bool = False
    config: Config | None = None
    """The run's frozen settings, for a worker that starts a gateway."""
    access: Access = field(default_factory=Access)
    project: str = ""
    """The project's main checkout."""
    on_activity: Callable[[str], None] = lambda _: None
    on_notice: Callable[[str], None] = lambda _: None
    on_conversation: Callable[[str], None] = lambda _: None

    def user_checkouts(self, workspace: Path) -> list[Path]:
        """Where the project's own settings are read from: its main checkout, then the one that the run began in."""
        return list(dict.fromkeys([Path(self.project or workspace), workspace]))


class Reply(Record):
    worker: str
    text: str = ""
    data: dict[str, Any] | None = None
    """The structured answer, if one was asked for and given. It is not yet validated."""
    failure: Failure | None = None
    detail: str = ""
    resets_at: float | None = None
    """When a rate limit ends, in seconds since the epoch, if the worker says."""
    cost_usd: float | None = None
    """Of this turn alone."""
    conversation: str | None = None
    model: str | None = None
    """The one that really answered, if the worker says."""
    denials: tuple[str, ...] = ()
    every_call_denied: bool = False
    unfinished: str = ""
    """Why the work is plainly not ready for the gate, such as open tasks."""
    steering: str = ""
    """What the user said to the agent during the turn."""


class Worker(Protocol):
    name: str

    def require_ready(self, *models: str) -> None:
        """Raises an error that names the cure if the program or its login is missing. Calls no model."""

    def has_price(self, model: str) -> bool: ...

    def payer(self, model: str, loads_project: bool) -> Payer:
        """Calls no model, and opens no subscription's token. A trusted project's settings may name another login."""

    def provider(self, model: str) -> str:
        """Who serves the model, such as anthropic, openai or google. The worker's name if that is not known."""

    def describe(self, level: Level, sandbox: Sandbox) -> str:
        """What the level comes to for this worker on this machine."""

    def run(self, job: Job) -> Reply: ...
