"""Any program as a worker: the brief on stdin, the answer on stdout."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from omc.agents.workers.answers import last_json_object, whole_message
from omc.agents.workers.contract import ANSWER_LIMIT, Failure, Job, Payer, Reply
from omc.agents.workers.presets import BRIEF, Preset
from omc.config.sandbox import Sandbox
from omc.config.schema import Level
from omc.core.errors import UsageError
from omc.core.output import Tail
from omc.core.process import Sink
from omc.core.text import one_line
from omc.models.tiers import tier_of


@dataclass
class CommandWorker:
    """Runs a command from the `workers` setting."""

    name: str
    command: Sequence[str]
    workspace: Path
    always_answers: ClassVar[bool] = False
    """Whether an empty stdout counts as a failure, even with exit code 0."""

    def require_ready(self, *models: str) -> None:
        self._program()

    def has_price(self, model: str) -> bool:
        return False

    def payer(self, model: str, loads_project: bool) -> Payer:
        return Payer("that program's own login, which omc cannot see", is_metered=False)

    def provider(self, model: str) -> str:
        return self.name

    def describe(self, level: Level, sandbox: Sandbox) -> str:
        return "its changes are dropped" if level == "read-only" else "omc cannot confine a command of your own"

    def run(self, job: Job) -> Reply:
        answer, errors = Tail(ANSWER_LIMIT), Tail(4000)

        def into(tail: Tail) -> Sink:
            def take(block: bytes) -> None:
                tail.add(block)
                job.log.write(block)
                if line := block[-400:].decode(errors="replace").strip().rpartition("\n")[2]:
                    job.on_activity(one_line(line))

            return take

        try:
            ended = job.supervisor.run(
                [self._program(), *self._arguments(job)],
                cwd=job.cwd,
                env={**job.env, "OMC_MODEL": job.model, "OMC_LEVEL": job.level},
                timeout=job.timeout,
                stdin=self._stdin(job),
                stdout=into(answer),
                stderr=into(errors),
            )
        except OSError as error:
            return Reply(worker=self.name, failure="crash", detail=str(error))
        text = answer.text()[-ANSWER_LIMIT:].strip()
        failure: Failure | None = None
        if ended.timed_out:
            failure = "timeout"
        elif ended.code or (self.always_answers and not text):
            failure = "crash"
        return Reply(
            worker=self.name,
            text=text,
            data=last_json_object(text) if job.schema else None,
            failure=failure,
            detail=f"exit {ended.code}: {(errors.text().strip() or text)[-2000:]}" if failure == "crash" else "",
        )

    def _arguments(self, job: Job) -> list[str]:
        return [self._argument(word, job.level) for word in self.command[1:]]

    def _stdin(self, job: Job) -> str:
        return whole_message(job) + "\n"

    def _program(self) -> str:
        name = self.command[0]
        # Looked up from the user's own checkout and PATH, where no author can put another program in its place.
        if found := shutil.which(str(self.workspace / Path(name).expanduser()) if "/" in name else name):
            return found
        raise UsageError(
            f"The worker {self.name} runs {name}, which is missing or not executable. Install it, "
            f"or correct workers.{self.name}.command in the config."
        )

    def _argument(self, word: str, level: Level) -> str:
        """For a read-only job, points a file argument at the user's copy, not at the code under review."""
        in_workspace = self.workspace / word
        return str(in_workspace) if level == "read-only" and len(word) < 255 and in_workspace.is_file() else word


@dataclass
class PresetWorker(CommandWorker):
    """Runs one of the agent programs in presets.py, and gives it the brief in a file."""

    preset: Preset
    brief_file: Path | None = None
    always_answers = True  # a refused permission ends them with exit 0, and the reason on stderr

    def provider(self, model: str) -> str:
        return self.preset.provider

    def describe(self, level: Level, sandbox: Sandbox) -> str:
        return f"{self.preset.levels[level][1]}, by its manual; untested against the real program"

    def run(self, job: Job) -> Reply:
        from omc.agents.workers.vendor import refusal_of_rules  # here, since every command loads this module

        if refusal := refusal_of_rules(self.name, job):
            return Reply(worker=self.name, failure="setup", detail=refusal, cost_usd=0.0)
        # Inside the checkout, the one place that each of them may read at every level, and hidden from git.
        with TemporaryDirectory(prefix=".omc-brief-", dir=job.cwd) as folder:
            Path(folder, ".gitignore").write_text("*\n")
            file = Path(folder, "brief.md")
            file.write_text(super()._stdin(job), encoding="utf-8", errors="replace")
            return CommandWorker.run(replace(self, brief_file=file), job)

    def _arguments(self, job: Job) -> list[str]:
        model = [] if tier_of(job.model) else ["--model", job.model]
        pointer = f"Read all of {self.brief_file} and do what it says."
        last = [pointer if word == BRIEF else word for word in self.preset.last]
        return [*self.command[1:], *self.preset.levels[job.level][0], *model, *last]

    def _stdin(self, job: Job) -> str:
        return ""
