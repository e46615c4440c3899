"""Ways to give one brief to an agent, headless."""

from collections.abc import Collection
from importlib import import_module
from pathlib import Path

from omc.agents.workers.command import CommandWorker, PresetWorker
from omc.agents.workers.contract import Worker
from omc.agents.workers.presets import PRESETS
from omc.config.schema import CommandWorkerSettings, Config
from omc.core.errors import unknown_name

BUILT_IN = {
    "claude": "omc.agents.workers.claude:ClaudeWorker",
    "codex": "omc.agents.workers.codex:CodexWorker",
    "gemini": "omc.agents.workers.gemini:GeminiWorker",
    "opencode": "omc.agents.workers.opencode:OpenCodeWorker",
    "deepagents": "omc.agents.workers.deep:DeepAgentsWorker",
}
WORKER_OF_HOST = {"dcode": "deepagents"}
NAMES = (*BUILT_IN, *PRESETS)


def find_worker(name: str, config: Config, workspace: Path) -> Worker:
    if name in config.workers:
        return CommandWorker(name, config.workers[name].command, workspace)
    if preset := PRESETS.get(name):
        return PresetWorker(name, preset.command, workspace, preset)
    if name not in BUILT_IN:
        raise unknown_name("worker", name, {*NAMES, *config.workers})
    module, _, attribute = BUILT_IN[name].partition(":")
    worker: Worker = getattr(import_module(module), attribute)(workspace)
    return worker


def with_commands(names: Collection[str | None], config: Config) -> Config:
    """The config with these workers in it. One of another machine that is unknown here can only be a command there."""
    commands = {name: CommandWorkerSettings(command=[name]) for name in names if name and name not in NAMES}
    return config.model_copy(update={"workers": commands | config.workers})
