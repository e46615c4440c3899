"""Workers give one brief to a coding agent, headless, and return its reply. contract.py says what a worker must do."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from omc.agents.workers.acp.presets import ACP_PRESETS
from omc.agents.workers.acp.program import AcpProgram
from omc.agents.workers.command import CommandWorker, PresetWorker
from omc.agents.workers.contract import Worker
from omc.agents.workers.presets import PRESETS
from omc.config.schema import CommandWorkerSettings, Config
from omc.core.errors import UsageError, unknown_name
from omc.core.registry import Registry

WORKERS: Registry[Callable[[Path], Worker]] = Registry(
    "worker",
    {
        "claude": "omc.agents.workers.claude:ClaudeWorker",
        "codex": "omc.agents.workers.codex:CodexWorker",
        "gemini": "omc.agents.workers.gemini:GeminiWorker",
        "opencode": "omc.agents.workers.opencode:OpenCodeWorker",
        "deepagents": "omc.agents.workers.deep:DeepAgentsWorker",
    },
)
"""The worker classes by name. Other packages add theirs to the entry point group `omc.workers`."""

WORKER_OF_HOST = {"dcode": "deepagents"}
"""The default worker of a run that starts inside a host, where its name differs from the host's."""


class WorkerNames(Collection[str]):
    """The names of all workers: built in, presets, from other packages, and those in `configured`.

    Entry points are slow to read. They are read only to list the names, or to look for one that is not known otherwise.
    """

    def __init__(self, configured: Collection[str] = ()) -> None:
        self._configured = configured

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and any(
            name in names for names in (self._configured, ACP_PRESETS, PRESETS, WORKERS)
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._all())

    def __len__(self) -> int:
        return len(self._all())

    def _all(self) -> list[str]:
        return list(dict.fromkeys([*WORKERS.built_in, *ACP_PRESETS, *PRESETS, *WORKERS.names(), *self._configured]))


NAMES = WorkerNames()
"""The workers that need no entry in the config."""


def find_worker(name: str, config: Config, workspace: Path) -> Worker:
    """Creates the worker with this name. The config comes first, then omc's own workers, then other packages'."""
    settings = config.workers.get(name)
    if settings and settings.protocol == "text":
        return CommandWorker(name, settings.command, workspace)
    if program := AcpProgram.from_settings(name, settings) if settings else ACP_PRESETS.get(name):
        from omc.agents.workers.acp.worker import AcpWorker

        return AcpWorker(name, program, workspace)
    if preset := PRESETS.get(name):
        return PresetWorker(name, preset.command, workspace, preset)
    if name == "claude":
        from omc.agents.workers.claude import ClaudeWorker

        return ClaudeWorker(workspace, config)
    if name not in WORKERS:
        raise unknown_name("worker", name, WorkerNames(config.workers))
    worker = WORKERS.load(name)(workspace)
    _require_protocol(worker, name)
    return worker


def with_commands(names: Collection[str | None], config: Config) -> Config:
    """Returns the config with a placeholder command worker for each name that is unknown on this machine.

    Such a name belongs to a fleet machine, which defines the worker itself.
    """
    known = WorkerNames(config.workers)
    placeholders = {name: CommandWorkerSettings(command=[name]) for name in names if name and name not in known}
    return config.model_copy(update={"workers": placeholders | config.workers})


def _require_protocol(worker: object, name: str) -> None:
    """Refuses an incomplete worker from another package now, rather than in the middle of a run."""
    required = ["name", *(member for member in vars(Worker) if not member.startswith("_"))]
    missing = [member for member in required if not hasattr(worker, member)]
    if missing:
        raise UsageError(f"The worker {name} cannot be used: it lacks {', '.join(missing)}.")
