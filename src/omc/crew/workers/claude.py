"""Claude Code, headless."""

import json
import os
import shutil
import signal
import subprocess
import time
import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile

from omc.base import db
from omc.base.config.schema import Level, Sandbox
from omc.base.errors import NotLoggedIn, UsageError
from omc.base.output import Tail
from omc.crew.workers import claude_access, claude_gateway
from omc.crew.workers.answers import cleaned, last_json_object
from omc.crew.workers.claude_stream import Stream
from omc.crew.workers.contract import ANSWER_LIMIT, Failure, Job, Reply

PRICED_ALIASES = ("haiku", "sonnet", "opus", "fable")
LOGIN_CURE = "Run `claude auth login`, or set ANTHROPIC_API_KEY."


class ClaudeWorker:
    name = "claude"

    def require_ready(self, *models: str) -> None:
        if not (self.is_logged_in() or (models and all(map(claude_gateway.may_be_a_providers, models)))):
            raise NotLoggedIn(f"Claude Code is not logged in. {LOGIN_CURE}")

    def is_logged_in(self) -> bool:
        # A version that cannot answer is left to the first real turn to judge.
        with suppress(ValueError, AttributeError, subprocess.TimeoutExpired):
            argv = [self.program(), "auth", "status"]
            status = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=20, cwd="/")
            return json.loads(status.stdout).get("loggedIn") is not False
        return True

    def has_price(self, model: str) -> bool:
        return model.startswith(PRICED_ALIASES) or (
            "claude" in model and ("/" not in model or model.startswith("arn:"))
        )

    def provider(self, model: str) -> str:
        named, is_routed, _ = model.partition("/")
        return {"gemini": "google"}.get(named, named) if is_routed and not named.startswith("arn:") else "anthropic"

    def describe(self, level: Level, sandbox: Sandbox) -> str:
        return claude_access.describe(level, sandbox)

    def run(self, job: Job) -> Reply:
        conversation = job.conversation or str(uuid.uuid4())
        job.on_conversation(conversation)
        stream, errors = Stream(job), Tail(4000)
        retries = {"CLAUDE_CODE_MAX_RETRIES": "1" if job.has_fallback else "5"}  # its own ten take three minutes
        began = time.time()
        with (
            claude_access.granted(job) as granted,
            claude_gateway.relayed(job, *granted, self.is_logged_in) as (flags, variables),
            NamedTemporaryFile(dir=job.log.path.parent) as prompt,
        ):
            Path(prompt.name).write_text(job.prompt, encoding="utf-8")
            ended = job.supervisor.run(
                [self.program(), *self._flags(job, conversation, prompt.name), *flags],
                cwd=job.cwd,
                env={**retries, **job.env, **variables},
                timeout=job.timeout,
                stdin=(job.conversation and job.follow_up) or job.brief,
                stdout=stream.feed,
                stderr=errors.add,
                should_stop=lambda: stream.hopeless is not None,
                stop_signal=signal.SIGINT,  # the one signal after which it still reports its cost
            )
        result = stream.result
        text = cleaned(str(result.get("result") or "")[-ANSWER_LIMIT:])
        said = " ".join([text, *cleaned([str(line) for line in result.get("errors") or []])]).strip()
        failure, detail = stream.hopeless or (self._failure(stream, ended.code), said or errors.text().strip())
        if ended.timed_out:
            failure = "timeout"
        cost = claude_gateway.true_cost(self._cost(stream, conversation), conversation, began)
        if job.conversation and failure == "crash" and ("No conversation found" in said or "too long" in said):
            again = self.run(replace(job, conversation=None))
            return again.model_copy(update={"cost_usd": again.cost_usd and again.cost_usd + (cost or 0)})
        structured = result.get("structured_output")
        denials = stream.denials()
        return Reply(
            worker=self.name,
            text=text,
            data=(cleaned(structured) if isinstance(structured, dict) else last_json_object(text))
            if job.schema
            else None,
            failure=failure,
            detail=f"{detail[-2000:] or f'exit {ended.code}'} {LOGIN_CURE * (failure == 'login')}".strip()
            if failure
            else "",
            resets_at=stream.resets_at if failure == "rate_limit" else None,
            cost_usd=cost,
            conversation=conversation,
            model=stream.model,
            denials=tuple(dict.fromkeys(denials))[:20],
            every_call_denied=0 < stream.calls <= len(denials),
        )

    def program(self) -> str:
        if found := shutil.which("claude") or shutil.which(os.environ.get("CLAUDE_CODE_EXECPATH", "")):
            return found
        raise UsageError(
            "Claude Code is not installed: there is no `claude` on PATH. Install it with "
            "`npm install -g @anthropic-ai/claude-code`, or choose another program with --worker. "
            "`omc demo` shows a run without any agent."
        )

    def _flags(self, job: Job, conversation: str, prompt_file: str) -> list[str]:
        options = {
            "--output-format": "stream-json",
            "--resume" if job.conversation else "--session-id": conversation,
            "--model": job.model,
            "--effort": job.effort,
            "--json-schema": job.schema and json.dumps(job.schema),
            "--max-budget-usd": job.budget_usd and f"{max(job.budget_usd, 0.000001):.6f}",
            "--append-system-prompt-file": prompt_file,
        }
        return ["-p", "--verbose", *(f"{flag}={value}" for flag, value in options.items() if value)]

    def _failure(self, stream: Stream, exit_code: int) -> Failure | None:
        result = stream.result
        if result.get("subtype") == "error_max_structured_output_retries":
            return None  # an answer without its structure, which the caller judges
        if result and not result.get("is_error") and not exit_code:
            return None
        if result.get("subtype") == "error_max_budget_usd":
            return "budget"
        if result.get("api_error_status") in (401, 403) or stream.api_error in (
            "authentication_failed",
            "billing_error",
        ):
            return "login"
        if result.get("api_error_status") in (429, 500, 502, 503, 504, 529) or stream.api_error == "rate_limit":
            return "rate_limit"
        return "crash"

    def _cost(self, stream: Stream, conversation: str) -> float | None:
        """Claude Code reports the total of the whole conversation, and guesses for models that it does not know."""
        total = stream.result.get("total_cost_usd")
        if not isinstance(total, int | float):
            return None if stream.model else 0.0
        if any(usage.get("costBasis") == "unknown" for usage in (stream.result.get("modelUsage") or {}).values()):
            return None
        before = next(
            (row[0] for row in db.execute("SELECT cost_usd FROM conversations WHERE id = ?", conversation)), 0
        )
        if total:
            db.execute("INSERT OR REPLACE INTO conversations VALUES (?, ?)", conversation, total)
        # A total that fell began again from nothing, as it does after a kill.
        return float(total - before if total >= before else total)
