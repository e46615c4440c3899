"""Claude Code, headless."""

import json
import os
import re
import shutil
import signal
import time
import uuid
from functools import cached_property
from pathlib import Path
from typing import Any

from omc.agents.workers import check_tool, claude_access, claude_context, claude_gateway, claude_login, claude_shell
from omc.agents.workers.answers import cleaned
from omc.agents.workers.claude_stream import ClaudeTurn
from omc.agents.workers.contract import LEAST_BUDGET, Job, Payer, Reply
from omc.agents.workers.shell import sandboxed_shell
from omc.agents.workers.turn import restart_conversation
from omc.config.sandbox import Sandbox
from omc.config.schema import Config, Level
from omc.core import db
from omc.core.errors import NotLoggedIn, UsageError

PRICED_ALIASES = ("haiku", "sonnet", "opus", "fable")
LOST_CONVERSATION = re.compile("No conversation found|too long")


class ClaudeWorker:
    name = "claude"

    def __init__(self, workspace: Path, config: Config | None = None) -> None:
        """`config` gives the providers behind the gateway, and their prices."""
        self._workspace, self._config = workspace, config

    def require_ready(self, *models: str) -> None:
        if not (self.is_logged_in() or (models and all(map(claude_gateway.may_need_gateway, models)))):
            raise NotLoggedIn(f"Claude Code is not logged in. {claude_login.cure_for_missing_login()}")

    def is_logged_in(self) -> bool:
        # A version that cannot answer is left to the first real turn to judge.
        return self._login.get("loggedIn") is not False

    def payer(self, model: str, loads_project: bool) -> Payer:
        is_for_gateway = claude_gateway.may_need_gateway(model)
        return (
            (claude_gateway.payer_at_provider(model, self._workspace) if is_for_gateway else None)
            or claude_login.payer_in_settings(self._workspace if loads_project else None)
            or claude_login.payer_of(self._login)
        )

    @cached_property
    def _login(self) -> dict[str, Any]:
        return claude_login.status(self.program())

    def has_price(self, model: str) -> bool:
        if target := claude_gateway.target_of(model, self._config):
            return target.has_price
        return model.startswith(PRICED_ALIASES) or (
            "claude" in model and ("/" not in model or model.startswith("arn:"))
        )

    def provider(self, model: str) -> str:
        named, is_routed, _ = model.partition("/")
        return {"gemini": "google"}.get(named, named) if is_routed and not named.startswith("arn:") else "anthropic"

    def describe(self, level: Level, sandbox: Sandbox) -> str:
        return claude_access.describe(level, sandbox, self._workspace)

    def run(self, job: Job) -> Reply:
        turn = ClaudeTurn(job)
        turn.conversation = conversation = job.conversation or str(uuid.uuid4())
        job.on_conversation(conversation)
        retries = {"CLAUDE_CODE_MAX_RETRIES": "1" if job.has_fallback else "5"}  # its own ten take three minutes
        login_hint = claude_login.cure_for_refused_login(job.cwd if job.loads_project else None)
        began = time.time()
        with (
            sandboxed_shell(claude_shell.fitted(job, self._workspace)) as (env, turn.shell),
            check_tool.offered(job) as tool,
            claude_access.granted(job, self._workspace, turn.shell, tool) as granted,
            claude_gateway.relayed(job, *granted, self.is_logged_in) as (flags, variables),
            claude_context.prompt_flags(job) as prompt_flags,
        ):
            ended = job.supervisor.run(
                [self.program(), *self._flags(job, conversation), *prompt_flags, *flags],
                cwd=job.cwd,
                env={**retries, **env, **variables},
                timeout=job.timeout,
                stdin=(job.conversation and job.follow_up) or job.brief,
                stdout=turn.feed,
                stderr=turn.feed_stderr,
                should_stop=turn.should_stop,
                stop_signal=signal.SIGINT,  # the one signal after which it still reports its cost
            )
        reply = turn.reply(ended, login_hint)
        structured = turn.result.get("structured_output")
        data = cleaned(structured) if job.schema and isinstance(structured, dict) else reply.data
        reported = self._cost(turn, conversation)
        if not turn.model and claude_gateway.goes_to_a_provider(job):
            reported = 0.0  # nothing answered, so its total is only a guess at the earlier turns
        cost = claude_gateway.true_cost(reported, conversation, began)
        reply = reply.model_copy(update={"data": data, "cost_usd": cost, "tokens": turn.tokens_used()})
        is_lost = job.conversation and reply.failure == "crash" and LOST_CONVERSATION.search(turn.error)
        return restart_conversation(self, job, reply) if is_lost else reply

    def command_to_open(self, conversation: str) -> list[str]:
        return [self.program(), f"--resume={conversation}"]

    def program(self) -> str:
        if found := shutil.which("claude") or shutil.which(os.environ.get("CLAUDE_CODE_EXECPATH", "")):
            return found
        raise UsageError(
            "Claude Code is not installed: there is no `claude` on PATH. Install it with "
            "`npm install -g @anthropic-ai/claude-code`, or choose another program with --worker. "
            "`omc demo` shows a run without any agent."
        )

    def _flags(self, job: Job, conversation: str) -> list[str]:
        # For another provider's model Claude Code would only guess at the price, so the gateway keeps the limit.
        budget = job.budget_usd if job.budget_usd and not claude_gateway.goes_to_a_provider(job) else None
        options = {
            "--output-format": "stream-json",
            "--resume" if job.conversation else "--session-id": conversation,
            "--model": job.model,
            "--effort": job.effort,
            "--json-schema": job.schema and json.dumps(job.schema),
            "--max-budget-usd": budget and f"{max(budget, LEAST_BUDGET):.6f}",
        }
        return ["-p", "--verbose", *(f"{flag}={value}" for flag, value in options.items() if value)]

    def _cost(self, turn: ClaudeTurn, conversation: str) -> float | None:
        """Returns this turn's cost, or None if it is not known.

        Claude Code reports the total of the whole conversation, and guesses for models that it does not know.
        """
        total = turn.result.get("total_cost_usd")
        if not isinstance(total, int | float):
            return None if turn.model else 0.0
        if any(usage.get("costBasis") == "unknown" for usage in (turn.result.get("modelUsage") or {}).values()):
            return None
        rows = db.execute("SELECT cost_usd FROM conversations WHERE id = ?", conversation)
        before = rows[0]["cost_usd"] if rows else 0
        if total:
            db.execute("INSERT OR REPLACE INTO conversations VALUES (?, ?)", conversation, total)
        # A lower total means that Claude Code has started to count from zero again, as it does after a kill.
        return float(total - before if total >= before else total)
