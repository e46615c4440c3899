"""Starts Claude Code behind a proxy of its own, for `omc cc`."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

from omc.agents.workers import claude_gateway
from omc.agents.workers.claude import ClaudeWorker
from omc.config import claude_settings
from omc.config.load import load
from omc.core import programs
from omc.core.errors import NotLoggedIn, UsageError
from omc.core.files import read_user_file
from omc.core.paths import claude_home, state_dir
from omc.gateway import state
from omc.hosts.hud import shown
from omc.models import CLAUDE
from omc.models.providers import Catalog
from omc.project.place import locate

AGENT_NAMES = {"aliyun": "qwen", "minimax-cn": "mm-cn"}
AGENT_PROMPT = (
    "[omc-route:{target}]\nYou are a software engineer who has been handed one task. Do it with the tools that you "
    "have, check the result, and report briefly what you did and what you found."
)


@dataclass
class Launch:
    arguments: list[str] = field(default_factory=list)
    """Passed on to Claude Code."""
    model: str | None = None
    """The provider or model that the conversation starts on."""
    logs_routes: bool = False
    remote_control: bool = False


def start(launch: Launch, warn: Callable[[Iterable[str]], None], inform: Callable[[str], None]) -> NoReturn:
    """Starts the proxy, and replaces this process with Claude Code."""
    place = locate()
    claude = ClaudeWorker(place.workspace)
    program = claude.program()
    loaded = load(place)
    warn(loaded.warnings)
    catalog = Catalog(loaded.config)

    arguments = list(launch.arguments)
    environment = claude_settings.claude_environment(place.workspace if loaded.trusted else None)
    settings = _pop_json_option(arguments, "--settings")
    environment |= settings.get("env", {})
    _refuse_other_upstreams(environment, place.workspace, loaded.trusted)
    target = catalog.get(launch.model).with_model() if launch.model is not None else None
    if target and not target.provider.is_ready:
        raise NotLoggedIn(f"{target.provider.name} has no key. {target.provider.key_hint}")

    proxy = claude_gateway.ChildProxy(
        environment,
        Path.cwd(),
        model=str(target) if target else None,
        debug=launch.logs_routes,
        balances="balance" in shown(loaded.config.hud.model_dump()),
    )
    settings_flag, variables = proxy.connect(settings, not target or claude.is_logged_in())
    if launch.logs_routes:
        inform(f"omc logs each request's route to {state_dir() / 'gateway.log'}")
    if not target and (everywhere := state.switch_for()[0]) != CLAUDE:
        warn([f"The global switch sends this conversation to {everywhere}. `omc proxy revert --global` ends it."])

    agents = _provider_agents(catalog, place.workspace) | _pop_json_option(arguments, "--agents")
    if launch.remote_control:
        own_arguments = ["remote-control"]
    elif agents:
        own_arguments = [settings_flag, f"--agents={json.dumps(agents)}"]
    else:
        own_arguments = [settings_flag]
    programs.log_start([program, *own_arguments, *arguments])
    os.execve(program, [program, *own_arguments, *arguments], os.environ | variables)


def _refuse_other_upstreams(environment: dict[str, str], workspace: Path, is_trusted: bool) -> None:
    """Raises if an untrusted project redirects Claude Code, or if Claude Code would bypass the proxy."""
    project_variables = claude_settings.variables_in(*claude_settings.project_settings(workspace))
    project_url = project_variables.get("ANTHROPIC_BASE_URL")
    if not is_trusted and project_url not in (None, environment.get("ANTHROPIC_BASE_URL")):
        raise UsageError("This project's .claude settings set ANTHROPIC_BASE_URL. Run `omc trust` if that is right.")
    if cloud := claude_settings.cloud_in(environment):
        raise UsageError(f"{cloud} is set, so Claude Code would not use the gateway. Unset it for `omc cc`.")


def _pop_json_option(arguments: list[str], flag: str) -> dict[str, Any]:
    """Removes an option whose value is JSON or a JSON file from the arguments, and returns that value.

    Claude Code reads such an option only once, so the user's value has to be merged with omc's.
    """
    for position, argument in enumerate(arguments):
        name, has_value, value = argument.partition("=")
        if name == flag and (has_value or arguments[position + 1 :]):
            del arguments[position]
            value = value if has_value else arguments.pop(position)
            text = value if value.lstrip().startswith("{") else read_user_file(Path(value))
            return claude_settings.json_object(text, flag)
    return {}


def _provider_agents(catalog: Catalog, workspace: Path) -> dict[str, Any]:
    """A subagent for each provider in use, unless the user has an agent of that name.

    They work only behind a proxy, so they are not part of the plugin.
    """
    agents = {}
    for provider in catalog.in_use():
        name = AGENT_NAMES.get(provider.name, provider.name)
        target = catalog.get(provider.name)
        is_taken = any((home / f"agents/{name}.md").exists() for home in (claude_home(), workspace / ".claude"))
        if not is_taken and name not in catalog.config.disabled_agents:
            description = f"Does a task on {target}. Use it when asked to."
            agents[name] = {"description": description, "prompt": AGENT_PROMPT.format(target=target)}
    return agents
