"""Claude Code, with a proxy of its own."""

import json
import os
from pathlib import Path
from typing import Any

import click

from omc.agents.workers import claude_gateway
from omc.agents.workers.claude import ClaudeWorker
from omc.cli.printing import warn
from omc.config import claude_settings
from omc.config.load import load
from omc.core.errors import NotLoggedIn, UsageError
from omc.core.files import read_user_file
from omc.core.paths import claude_home, state_dir
from omc.gateway import state
from omc.hosts.hud import shown
from omc.models import CLAUDE
from omc.models.providers import Catalog
from omc.project.place import locate

SHORTCUTS = {"-r": "--resume", "-skip": "--dangerously-skip-permissions", "-wt": "--worktree"}
AGENT_NAMES = {"aliyun": "qwen", "minimax-cn": "mm-cn"}
AGENT_PROMPT = (
    "[omc-route:{target}]\nYou are a software engineer who has been handed one task. Do it with the tools that you "
    "have, check the result, and report briefly what you did and what you found."
)


class _Verbatim(click.Command):
    """click would read -skip as four options, and drop the `--`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args if args[:1] in (["-h"], ["--help"]) else ["--", *args])


@click.command(cls=_Verbatim)
@click.argument("words", nargs=-1, metavar="[SHORTCUTS] [-- CLAUDE'S ARGUMENTS]")
def cc(words: tuple[str, ...]) -> None:
    """Start Claude Code with a proxy that ends with it. In the conversation, /omc-switch changes the model.

    \b
    -p PROVIDER  Start on this provider or model: ds, kimi, local/m1, ...
    -r           Resume a conversation
    -skip        Skip permission prompts
    -wt          Work in a new git worktree
    -rc          Run `claude remote-control`
    -d           Log each request's route

    Any other argument, and everything after --, goes to Claude Code.
    """
    arguments, model, switches = _read(list(words))
    place = locate()
    claude = ClaudeWorker(place.workspace)
    program = claude.program()
    loaded = load(place)
    warn(loaded.warnings)
    catalog = Catalog(loaded.config)
    environment = claude_settings.claudes_environment(place.workspace if loaded.trusted else None)
    settings = _take_json(arguments, "--settings")
    environment |= settings.get("env", {})
    projects = claude_settings.variables_in(*claude_settings.project_settings(place.workspace))
    if not loaded.trusted and projects.get("ANTHROPIC_BASE_URL") not in (None, environment.get("ANTHROPIC_BASE_URL")):
        raise UsageError("This project's .claude settings set ANTHROPIC_BASE_URL. Run `omc trust` if that is right.")
    if cloud := claude_settings.cloud_in(environment):
        raise UsageError(f"{cloud} is set, so Claude Code would not use the gateway. Unset it for `omc cc`.")
    target = catalog.get(model).with_model() if model is not None else None
    if target and not target.provider.is_ready:
        raise NotLoggedIn(f"{target.provider.name} has no key. {target.provider.key_cure}")
    wants_balances = "balance" in shown(loaded.config.hud.model_dump())
    options = {"model": target and str(target), "debug": "-d" in switches, "balances": wants_balances}
    child = claude_gateway.ChildProxy(environment, Path.cwd(), **options)
    flag, variables = child.connect(settings, not target or claude.is_logged_in())
    if "-d" in switches:
        click.echo(f"omc logs each request's route to {state_dir() / 'gateway.log'}", err=True)
    if not target and (everywhere := state.switch_for()[0]) != CLAUDE:
        warn([f"The global switch sends this conversation to {everywhere}. `omc proxy revert --global` ends it."])
    agents = _provider_agents(catalog, place.workspace) | _take_json(arguments, "--agents")
    ours = ["remote-control"] if "-rc" in switches else [flag, *[f"--agents={json.dumps(agents)}"] * bool(agents)]
    os.execve(program, [program, *ours, *arguments], os.environ | variables)


def _read(words: list[str]) -> tuple[list[str], str | None, set[str]]:
    arguments, model, switches = [], None, set()
    while words and (word := words.pop(0)) != "--":
        if word in ("-p", "--provider"):
            if not words or words[0].startswith("-"):
                raise UsageError("-p needs a provider. For Claude Code's own -p, use: omc cc -- -p")
            model = words.pop(0)
        elif word in ("-d", "-rc"):
            switches.add(word)
        else:
            arguments.append(SHORTCUTS.get(word, word))
    return arguments + words, model, switches


def _take_json(arguments: list[str], flag: str) -> dict[str, Any]:
    """Claude Code heeds such a flag only once, so the user's is merged with ours."""
    for place, argument in enumerate(arguments):
        name, has_value, value = argument.partition("=")
        if name == flag and (has_value or arguments[place + 1 :]):
            del arguments[place]
            value = value if has_value else arguments.pop(place)
            text = value if value.lstrip().startswith("{") else read_user_file(Path(value))
            return claude_settings.json_object(text, flag)
    return {}


def _provider_agents(catalog: Catalog, workspace: Path) -> dict[str, Any]:
    """They work only behind a proxy, so they are no part of the plugin. The user's own agents keep their names."""
    agents = {}
    for provider in catalog.in_use():
        name, target = AGENT_NAMES.get(provider.name, provider.name), catalog.get(provider.name)
        is_taken = any((home / f"agents/{name}.md").exists() for home in (claude_home(), workspace / ".claude"))
        if not is_taken and name not in catalog.config.disabled_agents:
            description = f"Does a task on {target}. Use it when asked to."
            agents[name] = {"description": description, "prompt": AGENT_PROMPT.format(target=target)}
    return agents
