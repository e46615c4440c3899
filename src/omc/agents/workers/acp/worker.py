"""The worker that runs an ACP agent."""

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from omc.agents.workers import gemini_shell
from omc.agents.workers.acp import confinement
from omc.agents.workers.acp.permissions import Permissions
from omc.agents.workers.acp.program import AcpProgram
from omc.agents.workers.acp.turn import AcpTurn
from omc.agents.workers.check_tool import offered
from omc.agents.workers.command import CommandWorker
from omc.agents.workers.contract import Job, Reply
from omc.agents.workers.shell import describe_shell, sandboxed_shell, with_shell_changed
from omc.agents.workers.turn import restart_conversation
from omc.agents.workers.vendor import refusal_of_rules
from omc.config.sandbox import Sandbox
from omc.config.schema import Level
from omc.core.errors import UsageError
from omc.core.process import Exit
from omc.core.text import some
from omc.sandbox.shell import is_offered

LOST_CONVERSATION = re.compile(r"(?i)limit of tokens|maximum number of tokens|context.?(overflow|length|window)")


class AcpWorker(CommandWorker):
    """Finds its program as any command worker does, and talks to it in ACP."""

    reports_own_cost = True

    def __init__(self, name: str, program: AcpProgram, workspace: Path) -> None:
        super().__init__(name, program.command, workspace)
        self.program = program

    def provider(self, model: str) -> str:
        return self.program.provider

    def describe(self, level: Level, sandbox: Sandbox) -> str:
        return "; ".join(filter(None, [*self._what_holds(level, sandbox), self.program.caveat]))

    def run(self, job: Job) -> Reply:
        if refusal := self._refusal(job):
            return Reply(worker=self.name, failure="setup", detail=refusal, cost_usd=0.0)
        reply, was_prompted = self._run_once(job)
        if reply.failure == "crash" and not was_prompted:
            # Two first starts can collide over the agent's files, and a conversation can be too broken to load.
            return self._run_once(replace(job, conversation=None))[0]
        is_lost = job.conversation and reply.failure == "crash" and LOST_CONVERSATION.search(reply.detail)
        return restart_conversation(self, job, reply) if is_lost else reply

    def _run_once(self, job: Job) -> tuple[Reply, bool]:
        turn = AcpTurn(job, self.name, self.provider(job.model))
        try:
            ended = self._run_program(job, turn)
        except (OSError, UsageError) as error:
            return Reply(worker=self.name, failure="crash", detail=str(error), cost_usd=0.0), False
        turn.finish()
        return turn.reply(ended, self.program.login_hint), turn.is_prompted

    def _run_program(self, job: Job, turn: AcpTurn) -> Exit:
        # The SDK takes half a second to import.
        from omc.agents.workers.acp.client import Client
        from omc.agents.workers.acp.process import run_agent

        argv = [self._program(), *self._arguments(job)]
        with ExitStack() as stack:
            needed: list[Path] = []
            if check_tool := stack.enter_context(offered(job)):
                job = check_tool.as_command(job)  # since not every agent starts the MCP servers that it is given
                needed.append(check_tool.folder)
            if job.access.shell:
                job = with_shell_changed(job, functions=job.access.shell.functions + gemini_shell.FUNCTIONS)
            env, shell = stack.enter_context(sandboxed_shell(job))
            level = confinement.level_request(job, self.name, self.workspace)
            client = Client(replace(job, env=env), turn, Permissions(job, level), shell)
            variables: dict[str, str] = {"OMC_LEVEL": job.level}
            if shell:
                # An agent that starts commands itself takes its shell from one of these two.
                variables |= {"SHELL": env["SHELL"], **gemini_shell.variables(job, shell)}
                needed += shell.needed_paths
            job = replace(job, env={**job.env, **variables})
            command, env = stack.enter_context(confinement.confined(argv, job, self.program, level, needed))
            return run_agent(command, env, job, turn, client, self.program)

    def _refusal(self, job: Job) -> str:
        """Says why the job cannot be given to an agent that need not ask. Empty if it can."""
        if refusal := refusal_of_rules(self.name, job):
            return refusal
        if files := confinement.settings_awaiting_trust(job, self.program):
            names = some([str(file.relative_to(job.cwd)) for file in files])
            return f"{self.name} would load this project's {names}. Read that, then run `omc trust`."
        return ""

    def _what_holds(self, level: Level, sandbox: Sandbox) -> Sequence[str]:
        if level == "full":
            return ["any command, no sandbox"]
        listed = "edits in the worktree, the checks' runners and the package manager"
        if not confinement.can_confine(sandbox):
            asked = "reading, and its changes are dropped" if level == "read-only" else listed
            return [asked, "no sandbox, so nothing limits what it does without asking"]
        folders = [str(folder).replace(str(Path.home()), "~", 1) for folder in self.program.own_folders(os.environ)]
        writes = f", and write {', '.join(folders)}" if folders else ""
        own = f"its own program, and what that starts itself, can also read its login and model keys{writes}"
        if level == "read-only":
            return ["reading, in the OS sandbox", own]
        if is_offered(sandbox):
            return [describe_shell(), own]
        return [f"{listed}, in the OS sandbox", "what it runs without asking can reach any host", own]
