"""Reads the stream-json events of a headless Claude Code."""

import time
from typing import Any

from omc.agents.workers.contract import WITHOUT_LIMIT, Failure, Job
from omc.agents.workers.turn import Turn
from omc.core.files import write_atomically
from omc.core.redact import redact
from omc.core.text import clip, one_line
from omc.gateway.client_settings import LIMIT_NOT_KEPT, LIMIT_REACHED
from omc.models.token_use import TokenUse, total_tokens

TOKEN_KEYS = {
    "input_tokens": "inputTokens",
    "cache_read_tokens": "cacheReadInputTokens",
    "cache_write_tokens": "cacheCreationInputTokens",
    "output_tokens": "outputTokens",
}


class ClaudeTurn(Turn):
    shell_tool = "Bash"

    def __init__(self, job: Job) -> None:
        super().__init__(job, "claude", "anthropic", None)
        self.result: dict[str, Any] = {}
        self._api_error: str | None = None
        self._background_kinds: set[str] = set()
        self._only_waits_for_commands = False

    def should_stop(self) -> bool:
        """Also once it has answered, and would wait ten minutes for a command in the background, such as a server."""
        return self._only_waits_for_commands or super().should_stop()

    def on_event(self, event: dict[str, Any]) -> None:
        if event["type"] == "result":
            if not self._only_waits_for_commands:  # a later one is about being stopped
                self._on_result(event)
                self._only_waits_for_commands = self._background_kinds == {"local_bash"}
        elif event.get("subtype") == "background_tasks_changed":
            self._background_kinds = {task["task_type"] for task in event["tasks"]}
        elif event["type"] == "assistant":
            self._on_message(event)
        elif event["type"] == "user":
            for block in (block for block in event["message"]["content"] if block["type"] == "tool_result"):
                if failed := bool(block.get("is_error")):
                    self.job.log.line(f"  failed: {clip(redact(str(block.get('content'))), 2000)}")
                self.record_call_end(block["tool_use_id"], failed)
        elif event["type"] == "rate_limit_event":
            limit = event["rate_limit_info"]
            self.resets_at = float(limit["resetsAt"]) if limit["status"] == "rejected" else None
        elif event.get("subtype") == "api_retry":
            self.report_activity(f"the model's API answered {event.get('error_status') or 'nothing'}; trying again")
            # The first refusal may only be a token that is due for renewal.
            if event.get("error_status") == 401 and event["attempt"] > 1:
                self.give_up("login", "The model's API refused the login (401).")
            elif event.get("error_status") == 429 and event["retry_delay_ms"] > 60_000:
                self.resets_at = time.time() + event["retry_delay_ms"] / 1000
                self.give_up("rate_limit", "The model's API asks for a long wait (429).")

    def failure(self, detail: str, exit_code: int) -> Failure | None:
        subtype, status = self.result.get("subtype"), self.result.get("api_error_status")
        if subtype == "error_max_structured_output_retries":
            return None  # an answer without its structure, which the caller judges
        if subtype == "error_max_budget_usd" or (status == 400 and LIMIT_REACHED in detail):
            return "budget"
        if status == 400 and LIMIT_NOT_KEPT in detail:
            return "setup"
        if status in (401, 402, 403) or self._api_error in ("authentication_failed", "billing_error"):
            return "login"
        return "rate_limit" if status in (429, 500, 502, 503, 504, 529) or self._api_error == "rate_limit" else "crash"

    def tokens_used(self) -> TokenUse | None:
        """This turn's tokens, with its subagents'. Claude Code counts the whole conversation, so the total is kept."""
        total = total_tokens(
            TokenUse(**{name: usage.get(key) or 0 for name, key in TOKEN_KEYS.items()})
            for usage in (self.result.get("modelUsage") or {}).values()
        )
        if not total:
            return None
        file = self.job.log.path.with_name(f".tokens-{self.conversation}.json")
        earlier = TokenUse.from_json(file.read_bytes()) if file.exists() else TokenUse()
        write_atomically(file, total.to_json())
        return total.since(earlier)

    def _on_result(self, result: dict[str, Any]) -> None:
        """Records a result event. With agents in the background there are several, and the last one counts."""
        self.result, self.finished = result, not result.get("is_error")
        self.text = str(result.get("result") or "")
        self.error = " ".join([self.text, *map(str, result.get("errors") or ())]).strip()
        if not self.finished and LIMIT_NOT_KEPT in self.error:
            self.error += f" {WITHOUT_LIMIT}"
        denied = result.get("permission_denials") or ()
        self.denials = [self.describe_call(call["tool_name"], call.get("tool_input") or {}) for call in denied]

    def _on_message(self, event: dict[str, Any]) -> None:
        message = event["message"]
        self._api_error = event.get("error")
        if not (self._api_error or event.get("parent_tool_use_id")) and message["model"] != "<synthetic>":
            self.model = one_line(message["model"])
        for block in message["content"]:
            if block["type"] == "text":
                self.job.log.line(block["text"])
            elif block["type"] == "tool_use":
                self.record_call(block["id"], block["name"], block["input"])
