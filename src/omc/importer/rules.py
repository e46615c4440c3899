"""Tables that map other tools' settings to omc's.

A table's key is a dotted path in which `*` matches any name. Its rule gets omc's config, the names that the stars
matched and the value, and yields omc's settings or raises UsageError with the reason why there are none.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from omc.agents.roster import ADVERSARIES, built_in_roster, canonical
from omc.agents.workers import NAMES as WORKERS
from omc.config.notifications import Notifications
from omc.config.schema import Config, Rules, model_name
from omc.config.servers import LanguageServer
from omc.core.errors import UsageError, unknown_name
from omc.hosts.hooks import SWITCHES
from omc.hosts.hud import SEGMENT_ALIASES, SEGMENTS
from omc.hosts.skill_files import skills
from omc.models.providers import BUILT_IN, Catalog
from omc.models.tiers import TIERS

PROVIDERS = {"google": "gemini", "kimi-for-coding": "kimi", "zai-coding-plan": "zai", "zhipuai": "zhipu"}
PROTOCOLS = {"anthropic-compatible": "anthropic", "openai-compatible": "openai-chat"}
LEVELS = {"LOW": "haiku", "MEDIUM": "sonnet", "HIGH": "opus"}
HOOKS = {"directory-agents-injector": "agents-md", "ralph-loop": "loop", "think-mode": "hints"}
SKILLS = {"frontend-ui-ux": "frontend-design"}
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
    """Whether the value is added to the list at `path`, rather than set there."""


Rule = Callable[[Config, list[str], Any], Iterator[Setting]]
Converter = Callable[[Config, Any], Any]


def model(config: Config, name: Any) -> str:
    """omc's name for a model. One that cannot be reached is refused, since every run that used it would fail."""
    *heads, rest = re.split("[/:]", model_name(str.strip(name)), maxsplit=1)
    head = "".join(heads)
    if head in ("anthropic", "claude") or (not head and rest.startswith(("claude", *TIERS))):
        return rest
    if not (target := Catalog(config).find(f"{PROVIDERS.get(head, head)}/{rest}" if head else rest)):
        raise UsageError(f"omc has no provider for {name}. Add one under `providers`, and import again.")
    if not target.provider.is_ready:
        raise UsageError(f"{target} needs a key. {target.provider.key_hint} Then import again.")
    return str(target)


def models(config: Config, names: Any) -> list[str]:
    """An entry is a name, or an object with a `model` and settings for it that omc has no place for."""
    entries = names if isinstance(names, list) else [names]
    return [model(config, entry["model"] if isinstance(entry, dict) else entry) for entry in entries]


def role(config: Config, name: Any) -> str:
    """The name of the matching role in omc."""
    known = canonical(re.sub(r"(?<=[a-z])(?=[A-Z])", "-", str(name)))
    if known not in built_in_roster(config).roles:
        raise UsageError(f"omc has no role like {name}.")
    return known


def optional_role(config: Config, name: Any) -> str:
    """The name of the matching role, if omc's workflows can do without it."""
    from omc.workflows import PLANNING_PARTS  # slow to import, and `omc doctor` seldom gets here

    needed = {"executor", "code-reviewer", *(part for parts in PLANNING_PARTS.values() for part in parts)}
    if (known := role(config, name)) in needed:
        raise UsageError(f"That is the {known} here, which omc's workflows need.")
    return known


def one_of(known: Callable[[], Any], renamed: dict[str, str]) -> Converter:
    """A converter that renames a value, and accepts only the names that omc knows."""

    def convert(_: Config, name: Any) -> str:
        if (ours := renamed.get(str(name), str(name))) not in known():
            raise UsageError(NO_COUNTERPART)
        return ours

    return convert


def unchanged(_: Config, value: Any) -> Any:
    return value


def maps_to(key: str, convert: Converter = unchanged, star: Converter = unchanged, is_member: bool = False) -> Rule:
    """A rule that sets omc's `key`. `convert` translates the value, and `star` the name that fills a `*` in it."""

    def rule(config: Config, stars: list[str], value: Any) -> Iterator[Setting]:
        path = tuple(star(config, stars[0]) if part == "*" else part for part in key.split("."))
        yield Setting(path, convert(config, value), is_member)

    return rule


def ignored(*_: Any) -> Iterator[Setting]:
    return iter(())


def unsupported(reason: str) -> Rule:
    """A rule that imports nothing, and gives the user this reason."""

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
        yield Setting(("disabledAgents",), optional_role(config, stars[0]), is_member=True)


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
        "variant": ("reasoningEffort", unchanged),
        "reasoningEffort": ("reasoningEffort", unchanged),
        "prompt_append": ("promptAppend", unchanged),
        "description": ("description", unchanged),
    }
    return {
        f"{section}.*.{key}": maps_to(f"{section}.*.{ours}", convert, star) for key, (ours, convert) in fields.items()
    }


def _channel(name: str, keys: tuple[str, ...]) -> dict[str, Rule]:
    def tags(_: Config, __: list[str], given: Any) -> Iterator[Setting]:
        chat = getattr(Notifications(), name)
        for tag in str(given or "").split():
            try:
                yield Setting(("notifications", name, "tagList"), chat.mention(tag), is_member=True)
            except ValueError:
                raise UsageError(f"A tag there is {chat.TAGS_IN_WORDS}.") from None

    plain = {key: maps_to(f"notifications.{name}.{key}") for key in (*keys, "enabled")}
    return plain if name == "file" else plain | {"tagList.*": tags, "mention": tags}


def switched_off(given: dict[str, Any]) -> dict[str, Any]:
    """Turns oh-my-claudecode's one switch for all channels into `enabled: false` on each."""
    section = given.get("notifications")
    if not isinstance(section, dict) or section.get("enabled"):
        return given
    off = {name: each | {"enabled": False} for name, each in section.items() if isinstance(each, dict)}
    return given | {"notifications": section | off}


_skill_off = maps_to("disabledSkills", one_of(lambda: [skill.name for skill in skills([])], SKILLS), is_member=True)
_in_library = unsupported("It is an argument of omc.deep.create_crew, and no setting.")

# Rules are applied in this order, so that a provider or a new role is known to what names it.
OPENCODE: dict[str, Rule] = {
    "$schema": ignored,
    "agents.*.prompt": _agent_prompt,
    **_routes("agents", role),
    **{f"agents.*.permission.{tool}": maps_to(f"agents.*.permission.{tool}", star=role) for tool in Rules.model_fields},
    "agents.*.disable": _agent_off,
    "agents.*.thinking": unsupported("A role has a reasoningEffort here, and no budget of tokens."),
    **_routes("categories", unchanged),
    "background_task.providerConcurrency.*": maps_to(
        "concurrency.perProvider.*", star=lambda _, n: PROVIDERS.get(n, n)
    ),
    "background_task.modelConcurrency.*": maps_to("concurrency.perModel.*", star=model),
    "runtime_fallback.cooldown_seconds": maps_to("fallbackCooldown"),
    "runtime_fallback.*": unsupported(
        "A role moves to its fallbackModels whenever its model is limited or overloaded."
    ),
    "experimental.task_system": unsupported("omc's task tools are always there."),
    "tmux": unsupported("`omc team --tmux` gives each worker a pane, and `omc logs -f` follows a task."),
    "disabled_agents.*": maps_to("disabledAgents", optional_role, is_member=True),
    "disabled_hooks.*": maps_to("disabledHooks", one_of(lambda: SWITCHES, HOOKS), is_member=True),
    "disabled_skills.*": _skill_off,
    "disabled_commands.*": _skill_off,
    "disabled_mcps": unsupported("omc adds those servers only when you run `omc setup-mcp`."),
    "lsp.*": maps_to("lsp.*", lambda _, given: {k: v for k, v in given.items() if k in LanguageServer.model_fields}),
}
CLAUDE: dict[str, Rule] = {
    "$schema": ignored,
    "providers.*": _provider,
    "agents.*": _agent_at_provider,
    "memory.aiProviderPriority": unsupported("Notes are merged by the model of the conversation that asks for it."),
    "concurrency.global": maps_to("concurrency.global"),
    "concurrency.per_provider.*": maps_to("concurrency.perProvider.*"),
    **{
        f"memory.{key}": maps_to(f"memory.{key}")
        for key in ("defaultReadScope", "defaultWriteScope", "autoSaveThreshold", "embedding.provider")
    },
}
STATUS_LINE: dict[str, Rule] = {
    "enabled": maps_to("hud.enabled"),
    "preset": maps_to("hud.preset"),
    "segments.*.enabled": maps_to("hud.segments.*", star=one_of(lambda: SEGMENTS, SEGMENT_ALIASES)),
}
CLAUDECODE: dict[str, Rule] = {
    "$schema": ignored,
    "agents.*.model": maps_to("agents.*.model", model, role),
    "routing.tierModels.*": maps_to("models.*", model, one_of(lambda: TIERS, LEVELS)),
    "team.roleRouting.*": _team_route,
    "autopilot.execution": maps_to("autopilot.execution"),
    "autopilot.team.agentTypes": maps_to("autopilot.team.agentTypes"),
    "autopilot.workflows.*": maps_to("autopilot.workflows.*"),
}
NOTIFICATIONS: dict[str, Rule] = {
    **{
        f"{section}.{channel}.{key}": rule
        for section in ("stopHookCallbacks", "notifications")
        for channel, keys in CHANNEL_KEYS.items()
        for key, rule in _channel(channel, keys).items()
    },
    "notifications.enabled": ignored,  # see `switched_off`
    "notifications.webhook": unsupported("A webhook of your own is an apprise address here: jsons://HOST/PATH."),
    "notifications.events": unsupported("omc has events of its own. Choose among them with notifications.events."),
}
IN_HOST_SETTINGS: dict[str, Rule] = {"omcHud.preset": maps_to("hud.preset")}
DCODE: dict[str, Rule] = {
    "models.*": maps_to("models.*", model),
    "routing.*": maps_to("models.*", model),
    "routing": maps_to("routing"),
    "adversarialModel": _adversaries,
    "skillDirs": ignored,  # their skills are copied
    "backend": _in_library,
    "interruptOn": _in_library,
}
