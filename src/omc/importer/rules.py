"""What each of a peer's settings is called here. A rule takes the keys that its stars matched, and the value."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from omc.agents.roster import ADVERSARIES, built_in_roster, canonical
from omc.agents.workers import NAMES as WORKERS
from omc.config.notifications import Notifications
from omc.config.schema import Config, Rules
from omc.config.servers import LanguageServer
from omc.core.errors import UsageError, unknown_name
from omc.hosts.hooks import SWITCHES
from omc.hosts.hud import SEGMENT_ALIASES, SEGMENTS
from omc.hosts.skill_files import skills
from omc.models.providers import BUILT_IN, Catalog
from omc.models.tiers import TIERS
from omc.workflows import PLANNING_PARTS

PROVIDERS = {"google": "gemini", "kimi-for-coding": "kimi", "zai-coding-plan": "zai", "zhipuai": "zhipu"}
PROTOCOLS = {"anthropic-compatible": "anthropic", "openai-compatible": "openai-chat"}
LEVELS = {"LOW": "haiku", "MEDIUM": "sonnet", "HIGH": "opus"}
HOOKS = {"directory-agents-injector": "agents-md", "ralph-loop": "loop", "think-mode": "hints"}
SKILLS = {"frontend-ui-ux": "frontend-design"}
NEEDED_ROLES = {"executor", "code-reviewer", *(part for parts in PLANNING_PARTS.values() for part in parts)}
CHANNEL_KEYS = {
    "telegram": ("botToken", "chatId"),
    "discord": ("webhookUrl",),
    "slack": ("webhookUrl",),
    "file": ("path", "format"),
}
NO_COUNTERPART = "omc has nothing like it."


@dataclass(frozen=True)
class Setting:
    path: tuple[str, ...]
    value: Any
    is_member: bool = False
    """The value joins a list."""


Rule = Callable[[Config, list[str], Any], Iterator[Setting]]
Converter = Callable[[Config, Any], Any]


def model(config: Config, name: Any) -> str:
    """One that cannot be reached would make every run with that role fail."""
    *heads, rest = re.split("[/:]", name, maxsplit=1)
    head = "".join(heads)
    if head in ("anthropic", "claude") or (not head and rest.startswith(("claude", *TIERS))):
        return rest
    if not (target := Catalog(config).find(f"{PROVIDERS.get(head, head)}/{rest}" if head else rest)):
        raise UsageError(f"omc has no provider for {name}. Add one under `providers`, and import again.")
    if not target.provider.is_ready:
        raise UsageError(f"{target} needs a key. {target.provider.key_cure} Then import again.")
    return str(target)


def models(config: Config, names: Any) -> list[str]:
    return [model(config, name) for name in (names if isinstance(names, list) else [names])]


def role(config: Config, name: Any) -> str:
    known = canonical(re.sub(r"(?<=[a-z])(?=[A-Z])", "-", str(name)))
    if known not in built_in_roster(config).roles:
        raise UsageError(f"omc has no role like {name}.")
    return known


def spare_role(config: Config, name: Any) -> str:
    if (known := role(config, name)) in NEEDED_ROLES:
        raise UsageError(f"That is the {known} here, which omc's workflows need.")
    return known


def one_of(known: Callable[[], Any], renamed: dict[str, str]) -> Converter:
    def convert(_: Config, name: Any) -> str:
        if (ours := renamed.get(str(name), str(name))) not in known():
            raise UsageError(NO_COUNTERPART)
        return ours

    return convert


def as_it_is(_: Config, value: Any) -> Any:
    return value


def to(key: str, convert: Converter = as_it_is, star: Converter = as_it_is, is_member: bool = False) -> Rule:
    def rule(config: Config, stars: list[str], value: Any) -> Iterator[Setting]:
        path = tuple(star(config, stars[0]) if part == "*" else part for part in key.split("."))
        yield Setting(path, convert(config, value), is_member)

    return rule


def nothing(*_: Any) -> Iterator[Setting]:
    return iter(())


def because(reason: str) -> Rule:
    def rule(*_: Any) -> Iterator[Setting]:
        raise UsageError(reason)

    return rule


def _provider(_: Config, stars: list[str], given: Any) -> Iterator[Setting]:
    name, usual = stars[0].lower(), BUILT_IN.get(stars[0].lower(), {})
    if given["type"] == "claude-subscription":
        return
    if given["type"] not in PROTOCOLS:
        raise UsageError("omc uses no subscription's login for a provider. Give it an API key with `omc auth login`.")
    fields = {"protocol": PROTOCOLS[given["type"]], "base_url": given["base_url"].rstrip("/")}
    fields["api_key_env"] = given.get("api_key_env", "")
    if any(usual.get(key, "") != value for key, value in fields.items()):
        yield Setting(
            ("providers", name), dict(zip(("protocol", "baseUrl", "apiKeyEnv"), fields.values(), strict=True))
        )


def _agent_at_provider(config: Config, stars: list[str], given: Any) -> Iterator[Setting]:
    yield Setting(("agents", role(config, stars[0]), "model"), model(config, f"{given['provider']}/{given['model']}"))


def _agent_off(config: Config, stars: list[str], is_off: Any) -> Iterator[Setting]:
    if is_off:
        yield Setting(("disabledAgents",), spare_role(config, stars[0]), is_member=True)


def _agent_prompt(_: Config, stars: list[str], prompt: Any) -> Iterator[Setting]:
    if str(prompt).startswith("file://"):
        raise UsageError("A prompt in a file of its own is a role file here: .omc/agents/NAME.md.")
    yield Setting(("agents", canonical(stars[0]), "prompt"), prompt)


def _team_route(config: Config, stars: list[str], given: Any) -> Iterator[Setting]:
    path, worker = ("agents", role(config, stars[0])), given.get("provider") or "claude"
    if worker not in WORKERS:
        raise unknown_name("worker", worker, WORKERS)
    if worker != "claude":
        yield Setting((*path, "worker"), worker)
    if (name := given.get("model")) in LEVELS:
        yield Setting((*path, "tier"), LEVELS[name])
    elif name:
        yield Setting((*path, "model"), model(config, name) if worker == "claude" else name)


def _adversaries(config: Config, _: list[str], name: Any) -> Iterator[Setting]:
    return (Setting(("agents", each, "model"), model(config, name)) for each in ADVERSARIES if name)


def _routes(section: str, star: Converter) -> dict[str, Rule]:
    fields: dict[str, tuple[str, Converter]] = {
        "model": ("model", model),
        "fallback_models": ("fallbackModels", models),
        "variant": ("reasoningEffort", as_it_is),
        "reasoningEffort": ("reasoningEffort", as_it_is),
        "prompt_append": ("promptAppend", as_it_is),
        "description": ("description", as_it_is),
    }
    return {f"{section}.*.{key}": to(f"{section}.*.{ours}", convert, star) for key, (ours, convert) in fields.items()}


def _channel(name: str, keys: tuple[str, ...]) -> dict[str, Rule]:
    def tags(_: Config, __: list[str], given: Any) -> Iterator[Setting]:
        chat = getattr(Notifications(), name)
        for tag in str(given or "").split():
            try:
                yield Setting(("notifications", name, "tagList"), chat.mention(tag), is_member=True)
            except ValueError:
                raise UsageError(f"A tag there is {chat.TAGS_IN_WORDS}.") from None

    plain = {key: to(f"notifications.{name}.{key}") for key in (*keys, "enabled")}
    return plain if name == "file" else plain | {"tagList.*": tags, "mention": tags}


def switched_off(given: dict[str, Any]) -> dict[str, Any]:
    """oh-my-claudecode's switch for all channels, as each channel's own."""
    section = given.get("notifications")
    if not isinstance(section, dict) or section.get("enabled"):
        return given
    off = {name: each | {"enabled": False} for name, each in section.items() if isinstance(each, dict)}
    return given | {"notifications": section | off}


_skill_off = to("disabledSkills", one_of(lambda: [skill.name for skill in skills([])], SKILLS), is_member=True)
_in_library = because("It is an argument of omc.deep.create_crew, and no setting.")

# Rules are applied in this order, so that a provider or a new role is known to what names it.
OPENCODE: dict[str, Rule] = {
    "$schema": nothing,
    "agents.*.prompt": _agent_prompt,
    **_routes("agents", role),
    **{f"agents.*.permission.{tool}": to(f"agents.*.permission.{tool}", star=role) for tool in Rules.model_fields},
    "agents.*.disable": _agent_off,
    "agents.*.thinking": because("A role has a reasoningEffort here, and no budget of tokens."),
    **_routes("categories", as_it_is),
    "background_task.providerConcurrency.*": to("concurrency.perProvider.*", star=lambda _, n: PROVIDERS.get(n, n)),
    "background_task.modelConcurrency.*": to("concurrency.perModel.*", star=model),
    "runtime_fallback.cooldown_seconds": to("fallbackCooldown"),
    "runtime_fallback.*": because("A role moves to its fallbackModels whenever its model is limited or overloaded."),
    "experimental.task_system": because("omc's task tools are always there."),
    "tmux": because("`omc team --tmux` gives each worker a pane, and `omc logs -f` follows a task."),
    "disabled_agents.*": to("disabledAgents", spare_role, is_member=True),
    "disabled_hooks.*": to("disabledHooks", one_of(lambda: SWITCHES, HOOKS), is_member=True),
    "disabled_skills.*": _skill_off,
    "disabled_commands.*": _skill_off,
    "disabled_mcps": because("omc adds those servers only when you run `omc setup-mcp`."),
    "lsp.*": to("lsp.*", lambda _, given: {k: v for k, v in given.items() if k in LanguageServer.model_fields}),
}
CLAUDE: dict[str, Rule] = {
    "$schema": nothing,
    "providers.*": _provider,
    "agents.*": _agent_at_provider,
    "memory.aiProviderPriority": because("Notes are merged by the model of the conversation that asks for it."),
    "concurrency.global": to("concurrency.global"),
    "concurrency.per_provider.*": to("concurrency.perProvider.*"),
    **{
        f"memory.{key}": to(f"memory.{key}")
        for key in ("defaultReadScope", "defaultWriteScope", "autoSaveThreshold", "embedding.provider")
    },
}
STATUS_LINE: dict[str, Rule] = {
    "enabled": to("hud.enabled"),
    "preset": to("hud.preset"),
    "segments.*.enabled": to("hud.segments.*", star=one_of(lambda: SEGMENTS, SEGMENT_ALIASES)),
}
CLAUDECODE: dict[str, Rule] = {
    "$schema": nothing,
    "agents.*.model": to("agents.*.model", model, role),
    "routing.tierModels.*": to("models.*", model, one_of(lambda: TIERS, LEVELS)),
    "team.roleRouting.*": _team_route,
    "autopilot.execution": to("autopilot.execution"),
    "autopilot.team.agentTypes": to("autopilot.team.agentTypes"),
    "autopilot.workflows.*": to("autopilot.workflows.*"),
}
NOTIFICATIONS: dict[str, Rule] = {
    **{
        f"{section}.{channel}.{key}": rule
        for section in ("stopHookCallbacks", "notifications")
        for channel, keys in CHANNEL_KEYS.items()
        for key, rule in _channel(channel, keys).items()
    },
    "notifications.enabled": nothing,  # see `switched_off`
    "notifications.webhook": because("A webhook of your own is an apprise address here: jsons://HOST/PATH."),
    "notifications.events": because("omc has events of its own. Choose among them with notifications.events."),
}
IN_HOST_SETTINGS: dict[str, Rule] = {"omcHud.preset": to("hud.preset")}
DCODE: dict[str, Rule] = {
    "models.*": to("models.*", model),
    "routing.*": to("models.*", model),
    "routing": to("routing"),
    "adversarialModel": _adversaries,
    "skillDirs": nothing,  # their skills are copied
    "backend": _in_library,
    "interruptOn": _in_library,
}
