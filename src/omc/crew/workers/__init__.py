"""Ways to give one brief to an agent, headless."""

from importlib import import_module
from pathlib import Path

from omc.base.config.schema import Config
from omc.base.errors import unknown_name
from omc.crew.workers.command import CommandWorker
from omc.crew.workers.contract import Worker

BUILT_IN = {"claude": "omc.crew.workers.claude:ClaudeWorker"}


def find_worker(name: str, config: Config, workspace: Path) -> Worker:
    if name in config.workers:
        return CommandWorker(name, config.workers[name].command, workspace)
    if name not in BUILT_IN:
        raise unknown_name("worker", name, {*BUILT_IN, *config.workers})
    module, _, attribute = BUILT_IN[name].partition(":")
    worker: Worker = getattr(import_module(module), attribute)()
    return worker
