"""What one turn of an agent's program has come to so far. Events that are not known are passed over."""

import json
import re
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import astuple, replace
from typing import Any

from omc.agents.workers.answers import cleaned, last_json_object
from omc.agents.workers.contract import ANSWER_LIMIT, Failure, Job, Reply, Worker
from omc.config.section import SECONDS_IN
from omc.core.output import Tail
from omc.core.process import Exit
from omc.core.redact import redact
from omc.core.text import one_line
from omc.models import spending

STATUS = re.compile(r"""(?i)\b(?:status|code|statusCode|HTTP)[\\"':= ]+(\d{3})\b""")
LOGIN = re.compile(
    r"(?i)unauthori[sz]ed|unauthenticated|api[ _]key (is )?(not valid|invalid|missing)|"
    r"(invalid|incorrect)[ _]api[ _]key|(log|sign) in again|not logged in|"
    r"missing environment variable|ProviderAuthError|auth method"
)
RATE_LIMIT = re.compile(
    r"(?i)(rate|usage)[ _]limit|quota|too many requests|overloaded|high demand|at capacity|(your|exhausted) capacity"
)
WAIT = re.compile(r"(?i)(?:again in|retry in|retry(?:ing)? after|resets? (?:after|in)) ((?:[\d.]+ ?[hms][a-z]* ?)+)")
UNKNOWN_FLAG = re.compile(r"error: (unknown option|unexpected argument) '--|^Unknown arguments?: ")
LONGEST_WAIT = 45
REPEATS_ALLOWED = 8
MAX_OPEN_CALLS = 1000


def classify(message: str) -> Failure:
    status = int(found[1]) if (found := STATUS.search(message)) else 0
    if status in (429, 500, 502, 503, 504, 529):
        return "rate_limit"
    if status in (401, 402, 403) or LOGIN.search(message):
        return "login"
    return "rate_limit" if RATE_LIMIT.search(message) else "crash"


def end_of_wait(message: str) -> float | None:
    if not (found := WAIT.search(message)):
        return None
    parts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|[hms])", found[1].lower())
    return time.time() + sum(float(number) * SECONDS_IN.get(unit, 0.001) for number, unit in parts)


class Turn(ABC):
    def __init__(self, job: Job, worker: str, provider: str, model: str | None) -> None:
        self.job, self.worker, self.provider, self.model = job, worker, provider, model
        self.conversation = job.conversation
        self.text = ""
        self.finished = False
        self.error = ""
        self.stderr = Tail(4000)
        self.hopeless: Failure | None = None
        self.why = ""
        """Why the turn should be stopped now."""
        self.resets_at: float | None = None
        self.calls = 0
        self.denials: list[str] = []
        self._costs: list[float | None] = []
        self._retries = 0
        self._open_calls: dict[str, tuple[str, int]] = {}
        self._last_failed: int | None = None
        self._repeats = 0

    @abstractmethod
    def take(self, event: dict[str, Any]) -> None: ...

    def take_diagnostic(self, line: str) -> None:
        self.stderr.add(f"{line}\n".encode())

    def should_stop(self) -> bool:
        return self.hopeless is not None

    def failure(self, detail: str, exit_code: int) -> Failure | None:
        return classify(detail)

    def feed(self, block: bytes) -> None:
        for line in block.split(b"\n"):
            if line.startswith(b"{"):
                with suppress(ValueError, RecursionError, LookupError, TypeError, AttributeError):
                    self.take(json.loads(line))

    def feed_diagnostics(self, block: bytes) -> None:
        for line in block.decode(errors="replace").splitlines():
            self.take_diagnostic(line)

    @property
    def cost(self) -> float | None:
        """Not known if the model worked and the program never said how much."""
        if None in self._costs or (not self._costs and (self.calls or self.text)):
            return None
        return float(sum(filter(None, self._costs)))

    def began(self, conversation: str) -> None:
        if conversation != self.conversation:
            self.conversation = conversation
            self.job.on_conversation(conversation)

    def said(self, text: str) -> None:
        self.text, self._retries = text, 0
        self.job.log.line(text)

    def called(self, id: str, tool: str, arguments: Mapping[str, Any]) -> None:
        self.calls, self._retries = self.calls + 1, 0
        call = self.described(tool, arguments)
        if len(self._open_calls) < MAX_OPEN_CALLS:
            self._open_calls[id] = call, hash(str(arguments.get("command") or arguments))
        self.tell(call)

    def call_ended(self, id: str, failed: bool, denied: bool = False) -> None:
        call, identity = self._open_calls.pop(id)
        self._repeats = self._repeats + 1 if identity == self._last_failed else 1
        self._last_failed = identity if failed else None
        if denied:
            self.denials.append(call)
        if failed and self._repeats >= REPEATS_ALLOWED:
            self.give_up("stuck", f"It made the same failing call {self._repeats} times in a row: {call}")

    def described(self, tool: str, arguments: Mapping[str, Any]) -> str:
        telling = ("command", "file_path", "filePath", "pattern", "url", "query", "description")
        subject = next((str(arguments[key]) for key in telling if key in arguments), "")
        return one_line(redact(f"{tool} {subject[:4000].replace(f'{self.job.cwd}/', '')}"), 160)

    def retrying(self, message: str, failure: Failure | None = None) -> None:
        """The programs' own retries go on for minutes. A first refusal may only be a token due for renewal."""
        self._retries += 1
        failure = failure or classify(message)
        self.tell(f"the model's API failed: {one_line(redact(message), 160)}")
        if (end_of_wait(message) or 0) > time.time() + LONGEST_WAIT:
            self.give_up("rate_limit", message)
        is_urgent = failure == "login" or (failure == "rate_limit" and self.job.has_fallback)
        if self._retries >= (2 if is_urgent else 3 if failure == "rate_limit" else 5):
            self.give_up(failure, message)

    def give_up(self, failure: Failure, why: str) -> None:
        if not self.hopeless:
            self.hopeless, self.why = failure, why

    def spent(self, model: str | None, tokens: spending.Tokens, requests: int = 1) -> None:
        """Prices rise with the size of one request, so the sum of several is priced by their mean."""
        if not any(astuple(tokens)):
            return
        mean = spending.Tokens(*(round(count / requests) for count in astuple(tokens)))
        price = spending.list_price(model, mean) if model else None
        cost = price and price * requests
        self._costs.append(cost)
        about = {"conversation": self.conversation or "", "run_id": self.job.supervisor.run_id, "role": self.job.role}
        about["project"] = self.job.project
        spending.record(
            spending.Spend(uuid.uuid4().hex, self.worker, self.provider, model or "", tokens, cost, **about)
        )

    def tell(self, activity: str) -> None:
        self.job.log.line(f"> {activity}")
        self.job.on_activity(activity)

    def reply(self, ended: Exit, login_cure: str) -> Reply:
        detail = cleaned(self.why or self.error or self.stderr.text().strip()) or f"exit {ended.code}, with no answer"
        failure = self.hopeless or (None if self.finished and not ended.code else self.failure(detail, ended.code))
        if ended.timed_out:
            failure, detail = "timeout", ""
        cure = login_cure if failure == "login" else ""
        if UNKNOWN_FLAG.search(detail):
            cure = f"This version of `{self.worker}` lacks a flag that omc needs. Update it."
        text = cleaned(self.text[-ANSWER_LIMIT:]).strip()
        return Reply(
            worker=self.worker,
            text=text,
            data=last_json_object(text) if self.job.schema else None,
            failure=failure,
            detail=f"{detail[-2000:]} {cure}".strip() if failure else "",
            resets_at=(self.resets_at or end_of_wait(detail)) if failure == "rate_limit" else None,
            cost_usd=self.cost,
            conversation=self.conversation,
            model=self.model,
            denials=tuple(dict.fromkeys(self.denials))[:20],
            every_call_denied=0 < self.calls <= len(self.denials),
        )


def started_again(worker: Worker, job: Job, lost: Reply) -> Reply:
    """In a new conversation. The cost includes that of the turn which found the old one lost."""
    again = worker.run(replace(job, conversation=None))
    return again.model_copy(update={"cost_usd": again.cost_usd and again.cost_usd + (lost.cost_usd or 0)})
