"""Reads the events of `codex exec --json`."""

import json
import re
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from omc.agents.workers.contract import Failure
from omc.agents.workers.turn import Turn
from omc.core import db
from omc.core.paths import codex_home
from omc.models.spending import Tokens

REFUSED = re.compile(r"Read-only file system|Operation not permitted")
RESET = re.compile(r"(?i)try again at (?:(\w{3} \d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)")
WEBSOCKET = re.compile(r"(?i)websocket|url: wss?://")
MODEL_REFUSED = re.compile(
    r"model is not supported when using Codex|does not exist or you do not have access|model_not_found"
    r"|does not have access to model|model requires a newer version of Codex"
)


class CodexTurn(Turn):
    def on_event(self, event: dict[str, Any]) -> None:
        kind, item = event["type"], event.get("item", {})
        if kind == "thread.started":
            self.record_conversation(event["thread_id"])
        elif kind == "error" and event["message"].startswith("Reconnecting"):
            self._on_retry(event["message"])
        elif kind == "turn.failed":
            self.error = event["error"]["message"]
            if found := RESET.search(self.error):
                day = f"{found[1]} {found[2]}" if found[1] else f"{date.today():%b %d %Y}"
                # It leaves out the seconds.
                self.resets_at = datetime.strptime(f"{day} {found[3]}", "%b %d %Y %I:%M %p").timestamp() + 60
        elif kind == "turn.completed":
            self.finished = True
            self.model = self.model or _model_in_history(self.conversation)
            self._on_usage(event["usage"])
        elif (kind, item["type"]) == ("item.started", "command_execution"):
            self.record_call(item["id"], "shell", item)
        elif kind == "item.completed":
            self._on_item(item)

    def failure(self, detail: str, exit_code: int) -> Failure | None:
        return "setup" if MODEL_REFUSED.search(detail) else super().failure(detail, exit_code)

    def _on_retry(self, message: str) -> None:
        if MODEL_REFUSED.search(message):
            self.give_up("setup", message)
        elif WEBSOCKET.search(message):  # some proxies refuse them, and Codex then goes on with HTTP
            self.report_activity("no WebSocket to the model's API; trying again")
        else:
            self.record_retry(message)
        if "status: 429" in message:  # it would now sleep, for as long as it was asked to
            self.give_up("rate_limit", message)

    def _on_item(self, item: dict[str, Any]) -> None:
        failed = item.get("status") in ("failed", "declined")
        if item["type"] == "agent_message":
            self.record_message(item["text"])
        elif item["type"] == "command_execution":
            denied = failed and self.job.level != "full" and bool(REFUSED.search(item["aggregated_output"]))
            self.record_call_end(item["id"], failed, denied)
        elif item["type"] == "file_change":
            paths = " ".join(change["path"] for change in item["changes"])
            self.record_call(item["id"], "edit", {**item, "file_path": paths})
            self.record_call_end(item["id"], failed)
        elif item["type"] in ("mcp_tool_call", "web_search"):
            self.record_call(item["id"], item["type"], {"query": item.get("tool") or item.get("query")})
            self.record_call_end(item["id"], failed=False)

    def _on_usage(self, usage: dict[str, int]) -> None:
        """Records this turn's tokens. Codex counts the whole conversation, so earlier turns are subtracted."""
        read, written = usage.get("cached_input_tokens", 0), usage.get("cache_write_input_tokens", 0)
        whole = [usage["input_tokens"] - read - written, usage["output_tokens"], read, written]
        (before,) = db.execute(
            "SELECT total(input_tokens), total(output_tokens), total(cache_read_tokens), total(cache_write_tokens) "
            "FROM spending WHERE source = ? AND conversation = ?",
            self.worker,
            self.conversation,
        )
        new = [now - int(then) for now, then in zip(whole, before, strict=True)]
        self.record_usage(self.model, Tokens(*(new if min(new) >= 0 and any(new) else whole)), self.calls + 1)


def _model_in_history(conversation: str | None) -> str | None:
    """Returns the model of a conversation's last turn. The events do not name it, but Codex's own record does."""
    model = None
    for file in codex_home().glob(f"sessions/*/*/*/rollout-*-{conversation}.jsonl"):
        with suppress(OSError, ValueError, LookupError, TypeError), file.open("rb") as lines:
            for record in (json.loads(line) for line in lines if b'"turn_context"' in line):
                if record["type"] == "turn_context":
                    model = str(record["payload"]["model"])
    return model
