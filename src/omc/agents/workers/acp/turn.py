"""Follows one turn of an ACP agent through its session updates."""

import hashlib
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from omc.agents.workers.acp.permissions import arguments_of, command_of
from omc.agents.workers.contract import Failure, Job
from omc.agents.workers.turn import MAX_OPEN_CALLS, Turn
from omc.core.files import write_atomically
from omc.models.spending import Tokens

MAX_MESSAGE_CHARACTERS = 4_000_000
MAX_CALLS = 10_000
RETRY = re.compile(r"\[Retry \d+/\d+\]")
"""The protocol has no update for a failed request, and Gemini CLI reports it as a thought."""
ENDED = ("completed", "failed")


class AcpTurn(Turn):
    def __init__(self, job: Job, worker: str, provider: str) -> None:
        super().__init__(job, worker, provider, None)
        self.is_prompted = False
        """Updates before the prompt replay an earlier turn, and are left out."""
        self.is_cancelled = False
        self.last_was_refused = False
        """Whether the agent has said and done nothing since omc refused it something."""
        self._pieces: list[str] = []
        self._length = 0
        self._message_id: object = None
        self._known_calls: dict[str, dict[str, Any]] = {}
        self._announced: set[str] = set()
        self._over: set[str] = set()
        self._usage = Tokens()
        self._has_usage_updates = False
        self._earlier_cost = 0.0
        self._total_cost: float | None = None

    def begin(self, conversation: str, is_resumed: bool) -> None:
        """A new conversation may have an earlier one's id, where an agent numbers them anew at each start."""
        self.record_conversation(conversation)
        if is_resumed:
            with suppress(OSError, ValueError):
                self._earlier_cost = float(self._cost_file.read_text())

    def on_event(self, event: dict[str, Any]) -> None:
        if event["method"] != "session/update" or not self.is_prompted:
            return
        if event["params"]["sessionId"] != self.conversation:  # a subagent's
            return
        update = event["params"]["update"]
        kind = update["sessionUpdate"]
        if kind == "agent_message_chunk":
            self._on_chunk(update["content"]["text"], update.get("messageId"))
        elif kind == "agent_thought_chunk" and RETRY.match(thought := update["content"]["text"]):
            self.record_retry(thought, "crash" if "fetch failed" in thought else "rate_limit")
        elif kind == "user_message_chunk":
            self.end_message()
        elif kind in ("tool_call", "tool_call_update"):
            self._on_call(update)
        elif kind == "token_usage":
            self._has_usage_updates = True
            self._add_usage(update["usage"], update.get("model"))
        elif kind == "usage_update" and update["cost"]["currency"] == "USD":
            self._on_cost(float(update["cost"]["amount"]))

    def give_up(self, failure: Failure, why: str) -> None:
        if not self.finished:  # what it prints while it leaves does not undo its answer
            super().give_up(failure, why)

    @property
    def is_broken(self) -> bool:
        """Whether nothing more that the agent prints is worth reading."""
        return self.stop_failure == "crash"

    @property
    def has_open_calls(self) -> bool:
        return bool(self._known_calls)

    def on_stderr_line(self, line: str) -> None:
        if not line.lstrip().startswith("at "):
            super().on_stderr_line(line)

    def on_prompt_result(self, result: Mapping[str, Any]) -> None:
        """Takes the tokens from the answer to a prompt, where agents put them that send no updates about them."""
        self.end_message()
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            extra = result.get("_meta") or {}
            if not self._has_usage_updates:
                self._add_usage(result.get("usage") or extra["usage"], extra.get("modelId"))

    def asks_about(self, update: Mapping[str, Any]) -> dict[str, Any]:
        """Returns all that is known of the tool call that the agent wants permission for."""
        self._over.discard(update["toolCallId"])
        call = self._merged(update)
        self._announce(update["toolCallId"])
        return call

    def deny(self, call_id: str) -> None:
        self._end_call(call_id, failed=True, denied=True)
        self.last_was_refused = True

    def deny_request(self, kind: str, subject: str) -> None:
        """Notes a file or a command that the agent wanted of omc itself."""
        self.denials.append(self.describe_call(kind, {"description": subject}))
        self.calls += 1
        self.report_activity(f"refused: {self.denials[-1]}")

    def end_message(self) -> None:
        if text := "".join(self._pieces).strip():
            self.record_message(text)
        self._pieces, self._length = [], 0

    def finish(self) -> None:
        """Stores what the turn has used. Agents report the cost of the whole conversation, so its total is kept."""
        self.end_message()
        if self._total_cost:
            write_atomically(self._cost_file, str(self._total_cost))
        if self._total_cost or self._usage != Tokens():
            self.record_spending(self.model, self._usage, self._own_cost)

    @property
    def _cost_file(self) -> Path:
        name = hashlib.sha256(ascii((self.worker, self.conversation)).encode()).hexdigest()[:16]
        return self.job.log.path.with_name(f".cost-{name}")

    @property
    def _own_cost(self) -> float | None:
        """A total of zero is what agents report for a model with no price. One that fell was counted from zero."""
        if not self._total_cost:
            return None
        return self._total_cost - self._earlier_cost if self._total_cost >= self._earlier_cost else self._total_cost

    def _on_cost(self, total: float) -> None:
        if 0 <= total < math.inf:
            self._total_cost = total
        is_at_work = self.has_open_calls or not self._pieces  # a last answer is worth keeping
        if is_at_work and self.job.budget_usd and (self._own_cost or 0) >= self.job.budget_usd:
            self.give_up("budget", "The cost limit was reached.")

    def _add_usage(self, usage: Mapping[str, Any], model: object) -> None:
        keys = ("inputTokens", "outputTokens", "cachedReadTokens", "cachedWriteTokens")
        whole_input, output, read, written = (max(int(usage.get(key) or 0), 0) for key in keys)
        # By the protocol the input includes the cached tokens, but not every agent counts so.
        uncached = whole_input - read - written if whole_input >= read + written else whole_input
        old = self._usage
        self._usage = Tokens(
            old.input_tokens + uncached,
            old.output_tokens + output,
            old.cache_read_tokens + read,
            old.cache_write_tokens + written,
        )
        self.model = model if isinstance(model, str) else self.model

    def _on_chunk(self, text: str, message_id: object) -> None:
        if message_id != self._message_id:
            self.end_message()
            self._message_id = message_id
        if text.strip() and not self._pieces:
            self.job.on_activity("writing a message")
        self.last_was_refused = self.last_was_refused and not text.strip()
        self._pieces.append(text)
        self._length += len(text)
        if self._length > MAX_MESSAGE_CHARACTERS:
            self.give_up("crash", f"{self.worker} flooded omc with a message that does not end")

    def _on_call(self, update: Mapping[str, Any]) -> None:
        call_id = update["toolCallId"]
        if update["sessionUpdate"] == "tool_call":
            self._over.discard(call_id)
            self.last_was_refused = False
            self.end_message()
        if call_id in self._over:
            return
        status = self._merged(update).get("status")
        if status != "pending":  # until then its arguments may still be coming
            self._announce(call_id)
        if status in ENDED:
            self._end_call(call_id, failed=status == "failed")

    def _merged(self, update: Mapping[str, Any]) -> dict[str, Any]:
        call = self._known_calls.setdefault(update["toolCallId"], {})
        call.update({key: value for key, value in update.items() if value is not None})
        if len(self._known_calls) > MAX_OPEN_CALLS or self.calls > MAX_CALLS:
            self.give_up("crash", f"{self.worker} flooded omc with tool calls")
        return call

    def _announce(self, call_id: str) -> None:
        if call_id in self._announced:
            return
        self._announced.add(call_id)
        call = self._known_calls[call_id]
        kind = str(call.get("kind") or call.get("name") or "tool")
        subject = {"command": command_of(call)} if kind == "execute" else {}
        self.record_call(call_id, kind, {"description": call.get("title", ""), **arguments_of(call), **subject})

    def _end_call(self, call_id: str, failed: bool, denied: bool = False) -> None:
        self._announced.discard(call_id)
        self._over.add(call_id)
        del self._known_calls[call_id]
        with suppress(KeyError):  # more were open than are followed
            self.record_call_end(call_id, failed, denied)
