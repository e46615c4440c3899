"""A complete worker for an imaginary agent, `example-agent`, which reads a message on stdin and answers on stdout."""

import shutil
from pathlib import Path

from omc.agents.workers.answers import last_json_object, whole_message
from omc.agents.workers.contract import ANSWER_LIMIT, Job, Payer, Reply
from omc.config.sandbox import Sandbox
from omc.config.schema import Level
from omc.core.errors import UsageError
from omc.core.output import Tail

PROGRAM = "example-agent"


class ExampleWorker:
    name = "example"

    def __init__(self, workspace: Path) -> None:
        self.program = shutil.which(PROGRAM)

    def require_ready(self, *models: str) -> None:
        if not self.program:
            raise UsageError(f"There is no `{PROGRAM}` on PATH. Install it, or choose another worker.")

    def has_price(self, model: str) -> bool:
        return False

    def payer(self, model: str, loads_project: bool) -> Payer:
        return Payer("nobody", is_metered=False)

    def provider(self, model: str) -> str:
        return self.name

    def describe(self, level: Level, sandbox: Sandbox) -> str:
        return "any command, no sandbox"

    def run(self, job: Job) -> Reply:
        if not self.program:
            return Reply(worker=self.name, failure="crash", detail=f"{PROGRAM} is not installed")
        output = Tail(ANSWER_LIMIT)

        def on_output(lines: bytes) -> None:
            output.add(lines)
            job.log.write(lines)
            job.on_activity("answering")

        ended = job.supervisor.run(
            [self.program], cwd=job.cwd, env=job.env, timeout=job.timeout, stdin=whole_message(job), stdout=on_output
        )
        text = output.text().strip()
        if ended.timed_out:
            return Reply(worker=self.name, failure="timeout")
        if ended.code:
            return Reply(worker=self.name, failure="crash", detail=f"exit {ended.code}: {text[-2000:]}")
        return Reply(worker=self.name, text=text, data=last_json_object(text) if job.schema else None)
