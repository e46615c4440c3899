"""Every setting, with its default and its description. The JSON Schema is generated from these classes."""

from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from omc.config.gateway import GatewaySettings, ProviderSettings
from omc.config.memory import MemorySettings
from omc.config.notifications import Notifications
from omc.config.sandbox import Sandbox
from omc.config.section import Duration, Section, Text, Texts
from omc.config.servers import LanguageServer, McpServer
from omc.config.services import Pages, ServiceName, ServiceSettings

Tier = Literal["haiku", "sonnet", "opus"]
Level = Literal["read-only", "workspace", "full"]
Effort = Literal["low", "medium", "high", "xhigh", "max"]
Lane = Literal["research", "planning", "execution", "review", "support"]
Decision = Literal["allow", "ask", "deny"]
StageName = Literal["requirements", "plan", "ralplan", "execution", "qa", "ralph", "review"]

DEFAULT_MAX_COST = 25.0
"""US dollars, for a run that a key pays for."""


def model_name(name: str) -> str:
    """A tier may be written as its vendor writes it, as in "Opus". In any other model's name, capitals count."""
    return name.lower() if name.lower() in get_args(Tier) else name


Model = Annotated[Text, AfterValidator(model_name)]
Models = Annotated[Texts, AfterValidator(lambda names: list(map(model_name, names)))]


def lifts_limit(value: object) -> bool:
    """Whether a value of `maxCost` means that there is no limit."""
    return value is None or (isinstance(value, str) and value.strip().lower() == "none")


CostLimit = Annotated[
    Annotated[float, Field(gt=0, allow_inf_nan=False)] | None,
    BeforeValidator(lambda value: None if lifts_limit(value) else value),
    WithJsonSchema({"anyOf": [{"type": "number", "exclusiveMinimum": 0}, {"const": "none"}, {"type": "null"}]}),
]


class Route(Section):
    description: Text | None = None
    """When to choose it."""
    worker: Text | None = None
    """The worker that runs it."""
    tier: Tier | None = None
    """The weight of model that it needs."""
    model: Model | None = None
    """A model to use whatever the tier."""
    fallback_models: Models | None = None
    """Models to try when its own is rate-limited or overloaded."""
    reasoning_effort: Effort | None = None
    """How hard the model thinks."""
    prompt_append: str | None = None
    """Text added to the end of the prompt."""


class Rules(Section):
    edit: Decision | None = None
    """For changing files."""
    bash: Decision | dict[str, Decision] | None = None
    """For the shell, or for each command by its first words or a glob. The longest match decides."""
    webfetch: Decision | None = None
    """For fetching web pages."""


class RoleSettings(Route):
    prompt: Text | None = None
    """The whole prompt. A new role needs one."""
    lane: Lane | None = None
    """The kind of work that it does."""
    writes: bool | None = None
    """Whether it may change files and run commands."""
    web: bool | None = None
    """Whether it may search and fetch the web."""
    code_tools: bool | None = None
    """Whether it gets omc's code tools as a headless worker, and as a read-only agent in a host."""
    permissions: Level | None = None
    """A level narrower than the run's."""
    permission: Rules | None = None
    """Rules for single tools. They can only narrow what the host allows."""
    disabled: bool | None = None
    """Takes it off the roster."""


class CommandWorkerSettings(Section):
    command: Annotated[list[str], Field(min_length=1)]
    """The program and its arguments."""
    protocol: Literal["text", "acp"] = "text"
    """With text it gets the brief on stdin and answers on stdout. With acp it speaks the Agent Client Protocol."""
    folders: list[str] | None = None
    """For acp: where its settings and login are. By default, the home folder's that are named after the program."""
    pass_env: list[str] | None = None
    """For acp: the secret variables that it needs, by name or glob. By default, the model providers' keys."""


class StageList(Section):
    version: Literal[1] = 1
    """The format of this list."""
    stages: Annotated[list[StageName], Field(min_length=1)]
    """The stages, in order."""


class Team(Section):
    agent_types: Texts = []
    """The workers, one for each member, or groups such as 2:codex. By default, three of the usual worker."""


class Concurrency(Section):
    overall: Annotated[int, Field(ge=0, alias="global")] = 16
    """Agents at work at once on this machine, over all runs. 0 is no limit."""
    per_provider: dict[str, Annotated[int, Field(ge=1)]] = {}
    """The same for a provider, such as anthropic, or for a command worker."""
    per_model: dict[str, Annotated[int, Field(ge=1)]] = {}
    """The same for a model."""

    def unlimited(self) -> "Concurrency":
        return Concurrency.model_validate({"global": 0})


class Autopilot(Section):
    execution: Literal["solo", "team"] = "solo"
    """Whether one author carries out the plan, or a team."""
    team: Team = Team()
    """That team."""
    workflows: dict[str, StageList] = {}
    """Named stage lists, chosen with --workflow."""


class Hud(Section):
    enabled: bool = True
    """Whether the status line shows omc's row."""
    preset: Literal["minimal", "standard", "focused", "full"] = "standard"
    """Which segments it has. focused is standard."""
    segments: dict[str, bool] = {}
    """Segments to add to the preset, or to take from it."""


class Config(Section):
    checks: Texts | None = None
    """Shell commands that must pass. Detected if left out."""
    setup: Texts | None = None
    """Shell commands that make a new checkout usable. Detected if left out; [] runs none."""
    services: dict[ServiceName, ServiceSettings] = {}
    """Servers and databases that the author and the checks need."""
    detect_services: bool = True
    """Whether omc looks for the project's dev server, to load its pages, if `services` has none with pages."""
    pages: Pages = []
    """More paths to load before and after a change, such as /about or api:/health."""
    test_paths: Texts = []
    """More files that belong to the tests, as .gitignore patterns."""
    protect: Texts = []
    """Files that a run must not change or delete, as .gitignore patterns."""
    require_proof: bool = False
    """Makes a run that is only `reviewed` exit with 4, and keeps --apply from applying it."""
    consensus: bool | None = None
    """Whether an architect and a critic review a plan of autopilot or a team. If left out: if it is large or risky."""
    gate_turns: Literal["off", "checks", "review"] = "off"
    """In a host, gates every turn that changed code: with the checks and the proof, or also with a paid review."""
    max_iterations: Annotated[int, Field(ge=1, le=1000)] = 10
    """Rounds of work that a run may take."""
    max_cost: CostLimit = None
    """US dollars after which a run pauses, or none. If left out: 25 on an API key, and none on a subscription."""
    max_time: Duration | None = None
    """Time after which a run pauses."""
    check_timeout: Duration = 1800
    """Time for one check or setup command."""
    worker_timeout: Duration = 3600
    """Time for one turn of an agent."""
    worker: Text = "claude"
    """The worker for every role that names none."""
    reviewer: Text | None = None
    """The worker for reviewers and critics."""
    review_vendors: dict[str, bool] = {}
    """Whether claude, codex or gemini may review another vendor's work when no reviewer is named."""
    workers: dict[str, CommandWorkerSettings] = {}
    """Your own programs as workers."""
    permissions: Level = "workspace"
    """What authors may do."""
    sandbox: Sandbox = Sandbox()
    """The OS sandbox of checks, setup and the workspace level."""
    concurrency: Concurrency = Concurrency()
    """How many agents may work at once."""
    auto_resume: bool = True
    """Whether a run that a rate limit has paused goes on by itself at the reset."""
    routing: Literal["premium", "balanced", "budget", "cheap-first"] = "balanced"
    """premium never goes below sonnet; budget never above it. cheap-first starts each author on haiku."""
    models: dict[Tier, Text] = {}
    """The model for each tier."""
    fallback_models: Models = []
    """Models to try when a role's own is rate-limited or overloaded."""
    fallback_cooldown: Duration = 300
    """How long such a model is then passed over."""
    providers: dict[str, ProviderSettings] = {}
    """Changes to model providers, and your own."""
    gateway: GatewaySettings = GatewaySettings()
    """Aliases and fallbacks of the model gateway."""
    agents: dict[str, RoleSettings] = {}
    """Changes to roles, and new roles."""
    disabled_agents: Texts = []
    """Roles to take off the roster."""
    disabled_hooks: Texts = []
    """Helpers to switch off in a host."""
    disabled_skills: Texts = []
    """Skills to switch off, with their keywords."""
    disabled_tools: Texts = []
    """MCP tools to switch off."""
    lsp: dict[str, LanguageServer] = {}
    """Changes to language servers, and more of them."""
    mcp_servers: dict[str, McpServer] = {}
    """MCP servers for your agents."""
    server_idle_timeout: Duration = 600
    """Time after which an unused language server, or a skill's MCP server, is stopped."""
    memory: MemorySettings = MemorySettings()
    """Where notes go, and how they are searched."""
    hud: Hud = Hud()
    """The status line."""
    notifications: Notifications = Notifications()
    """Where notices go, and of what."""
    categories: dict[str, Route] = {}
    """Changes to task categories, and new ones."""
    autopilot: Autopilot = Autopilot()
    """Settings of the autopilot workflow."""
