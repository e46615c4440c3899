"""Reads Claude Code's stream of events. Events that it does not know are passed over."""

import json
import time
from contextlib import suppress
from typing import Any

from omc.base.redact import redact
from omc.base.text import clip, one_line
from omc.crew.workers.contract import REPEATS_ALLOWED, Failure, Job

TELLING_ARGUMENTS = ("command", "file_path", "pattern", "url", "query", "description")


class Stream:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._open_calls: dict[str, tuple[str, int]] = {}
        self._last_failed: int | None = None
        self._repeats = 0
        self.result: dict[str, Any] = {}
        self.model: str | None = None
        self.api_error: str | None = None
        self.resets_at: float | None = None
        self.calls = 0
        self.hopeless: tuple[Failure, str] | None = None
        """Why the turn should be stopped now."""

    def feed(self, block: bytes) -> None:
        for line in block.split(b"\n"):
            if line.startswith(b"{"):
                with suppress(ValueError, RecursionError, LookupError, TypeError, AttributeError):
                    self._take(json.loads(line))

    def denials(self) -> list[str]:
        denied = self.result.get("permission_denials") or []
        return [self._describe(call.get("tool_name"), call.get("tool_input") or {}) for call in denied]

    def _take(self, event: dict[str, Any]) -> None:
        if event["type"] == "result":
            self.result = event
        elif event["type"] == "assistant":
            self._take_turn(event)
        elif event["type"] == "user":
            for block in event["message"]["content"]:
                if block["type"] == "tool_result":
                    self._take_tool_result(block)
        elif event["type"] == "rate_limit_event":
            limit = event["rate_limit_info"]
            self.resets_at = float(limit["resetsAt"]) if limit["status"] == "rejected" else None
        elif event.get("subtype") == "api_retry":
            self._tell(f"the model's API answered {event.get('error_status') or 'nothing'}; trying again")
            # The first refusal may only be a token that is due for renewal.
            if event.get("error_status") == 401 and event["attempt"] > 1:
                self.hopeless = "login", "The model's API refused the login (401)."
            elif event.get("error_status") == 429 and event["retry_delay_ms"] > 60_000:
                self.resets_at = time.time() + event["retry_delay_ms"] / 1000
                self.hopeless = "rate_limit", "The model's API asks for a long wait (429)."

    def _take_turn(self, event: dict[str, Any]) -> None:
        message = event["message"]
        self.api_error = event.get("error")
        if not (self.api_error or event.get("parent_tool_use_id")) and message["model"] != "<synthetic>":
            self.model = one_line(message["model"])
        for block in message["content"]:
            if block["type"] == "text":
                self._job.log.line(block["text"])
            elif block["type"] == "tool_use":
                self.calls += 1
                call = self._describe(block["name"], block["input"])
                identity = block["input"].get("command") or json.dumps(block["input"])
                if len(self._open_calls) < 1000:
                    self._open_calls[block["id"]] = call, hash(identity)
                self._tell(call)

    def _take_tool_result(self, block: dict[str, Any]) -> None:
        call, identity = self._open_calls.pop(block["tool_use_id"])
        failed = identity if block.get("is_error") else None
        self._repeats = self._repeats + 1 if failed == self._last_failed else 1
        self._last_failed = failed
        if failed is not None:
            self._job.log.line(f"  failed: {clip(redact(str(block.get('content'))), 2000)}")
            if self._repeats >= REPEATS_ALLOWED:
                self.hopeless = "stuck", f"It made the same failing call {self._repeats} times in a row: {call}"

    def _tell(self, activity: str) -> None:
        self._job.log.line(f"> {activity}")
        self._job.on_activity(activity)

    def _describe(self, tool: object, arguments: dict[str, Any]) -> str:
        subject = next((str(arguments[key]) for key in TELLING_ARGUMENTS if key in arguments), "")
        return one_line(redact(f"{tool} {subject[:4000].replace(f'{self._job.cwd}/', '')}"), 160)
