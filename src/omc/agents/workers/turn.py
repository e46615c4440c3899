"""Follows one turn of an agent's program through its stream of events, and builds the reply."""

import json
import re
import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import astuple, replace
from typing import Any, ClassVar

from omc.agents.workers.answers import cleaned, last_json_object
from omc.agents.workers.contract import ANSWER_LIMIT, Failure, Job, Reply, Worker
from omc.config.section import SECONDS_IN
from omc.core.output import Tail
from omc.core.process import Exit
from omc.core.redact import redact
from omc.core.text import one_line
from omc.models import spending
from omc.models.token_use import TokenUse, total_tokens
from omc.sandbox.shell import Shell

STATUS = re.compile(r"""(?i)\b(?:status|code|statusCode|HTTP)[\\"':= ]+(\d{3})\b""")
LOGIN = re.compile(
    r"(?i)unauthori[sz]ed|unauthenticated|api[ _]key (is )?(not valid|invalid|missing)|"
    r"(invalid|incorrect)[ _]api[ _]key|(log|sign) in again|not logged in|"
    r"missing environment variable|ProviderAuthError|auth method|invalid_grant|IneligibleTierError"
)
# These often come with the status 429, but no wait ends them. Google's "exceeded your current quota" is a rate limit.
OUT_OF_CREDIT = re.compile(
    r"(?i)out of credits|spend(ing)? cap|insufficient[ _](quota|balance|credits)|credit balance is too low|"
    r"credits are depleted|quota exceeded\. check your plan|with your ChatGPT plan, upgrade|payment required"
)
RATE_LIMIT = re.compile(
    r"(?i)(rate|usage)[ _]limit|quota|too many requests|overloaded|high demand|at capacity|(your|exhausted) capacity"
)
WAIT = re.compile(r"(?i)(?:again in|retry in|retry(?:ing)? after|resets? (?:after|in)) ((?:[\d.]+ ?[dhms][a-z]* ?)+)")
UNITS = {"ms": 0.001, **SECONDS_IN, "d": 86_400}
UNKNOWN_FLAG = re.compile(r"error: (unknown option|unexpected argument) '--|^Unknown arguments?: ")
OWN_SHELL_CURE = "Update omc, or set sandbox.allowedDomains to hold the agent to its own sandbox or a list of commands."
MAX_WAIT_SECONDS = 45
MAX_REPEATED_FAILURES = 8
MAX_OPEN_CALLS = 1000


def classify(message: str) -> Failure:
    """Tells from an error message whether the cause is a login, a rate limit or something else."""
    if OUT_OF_CREDIT.search(message):
        return "login"
    status = int(found[1]) if (found := STATUS.search(message)) else 0
    if status in (429, 500, 502, 503, 504, 529):
        return "rate_limit"
    if status in (401, 402, 403) or LOGIN.search(message):
        return "login"
    return "rate_limit" if RATE_LIMIT.search(message) else "crash"


def end_of_wait(message: str) -> float | None:
    """Returns the time at which the wait that a message asks for ends."""
    seconds = seconds_to_wait(message)
    return None if seconds is None else time.time() + seconds


def seconds_to_wait(message: str) -> float | None:
    """Returns the wait that a message asks for, as in "try again in 2m 5s"."""
    if not (found := WAIT.search(message)):
        return None
    parts = re.findall(r"(\d+(?:\.\d+)?) ?(ms|[dhms])", found[1].lower())
    return sum(float(number) * UNITS[unit] for number, unit in parts)


class Turn(ABC):
    """The state of one turn. A subclass reads its program's events in `on_event`, and calls the `record_` methods."""

    shell_tool: ClassVar[str] = ""
    """The name of the tool that runs commands."""

    def __init__(self, job: Job, worker: str, provider: str, model: str | None) -> None:
        self.job = job
        self.worker = worker
        self.provider = provider
        self.model = model
        self.conversation = job.conversation
        self.text = ""
        self.finished = False
        self.error = ""
        self.stderr = Tail(4000)
        self.stop_failure: Failure | None = None
        """Set when the program should be stopped now, with the details in `stop_reason`."""
        self.stop_reason = ""
        self.resets_at: float | None = None
        self.calls = 0
        self.denials: list[str] = []
        self.shell: Shell | None = None
        """The shell that the program was told to use, if any."""
        self._costs: list[float | None] = []
        self._tokens: TokenUse | None = None
        self._retries = 0
        self._open_calls: dict[str, tuple[str, int]] = {}
        self._last_failed: int | None = None
        self._repeats = 0

    @abstractmethod
    def on_event(self, event: dict[str, Any]) -> None:
        """Handles one JSON event. An event of an unknown kind or shape is skipped."""

    def on_stderr_line(self, line: str) -> None:
        self.stderr.add(f"{line}\n".encode())

    def should_stop(self) -> bool:
        return self.stop_failure is not None

    def failure(self, detail: str, exit_code: int) -> Failure | None:
        """Classifies a turn that did not finish well. None means that it counts as a success after all."""
        return classify(detail)

    def cure_for_login(self, detail: str, usual_cure: str) -> str:
        """Says what the user can do about a refused login."""
        return "Add credit or raise the cap of that account." if OUT_OF_CREDIT.search(detail) else usual_cure

    def feed(self, block: bytes) -> None:
        """Takes whole lines from the program's stdout."""
        for line in block.split(b"\n"):
            if line.startswith(b"{"):
                with suppress(ValueError, RecursionError, LookupError, TypeError, AttributeError):
                    self.on_event(json.loads(line))

    def feed_stderr(self, block: bytes) -> None:
        for line in block.decode(errors="replace").splitlines():
            self.on_stderr_line(line)

    @property
    def cost(self) -> float | None:
        """The cost so far. None if a price is unknown, or if the model worked and the program never said how much."""
        if None in self._costs or (not self._costs and (self.calls or self.text)):
            return None
        return float(sum(filter(None, self._costs)))

    def record_conversation(self, conversation: str) -> None:
        if conversation != self.conversation:
            self.conversation = conversation
            self.job.on_conversation(conversation)

    def record_message(self, text: str) -> None:
        self.text, self._retries = text, 0
        self.job.log.line(text)

    def record_call(self, id: str, tool: str, arguments: Mapping[str, Any]) -> None:
        self.calls, self._retries = self.calls + 1, 0
        call = self.describe_call(tool, arguments)
        if len(self._open_calls) < MAX_OPEN_CALLS:
            self._open_calls[id] = call, hash(str(arguments.get("command") or arguments))
        self.report_activity(call)

    def record_call_end(self, id: str, failed: bool, denied: bool = False) -> None:
        """Notes how a tool call ended, and gives up if the same call keeps failing."""
        call, identity = self._open_calls.pop(id)
        self._repeats = self._repeats + 1 if identity == self._last_failed else 1
        self._last_failed = identity if failed else None
        if denied:
            self.denials.append(call)
        if not failed and self.shell and not self.shell.has_run and call.partition(" ")[0] == self.shell_tool:
            self.give_up(
                "setup", f"This version of `{self.worker}` ran a command outside omc's sandbox. {OWN_SHELL_CURE}"
            )
        if failed and self._repeats >= MAX_REPEATED_FAILURES:
            self.give_up("stuck", f"It made the same failing call {self._repeats} times in a row: {call}")

    def describe_call(self, tool: str, arguments: Mapping[str, Any]) -> str:
        """Returns one short line for a tool call: the tool, and its most telling argument."""
        telling = ("command", "file_path", "filePath", "pattern", "url", "query", "description")
        subject = next((str(arguments[key]) for key in telling if key in arguments), "")
        return one_line(redact(f"{tool} {subject[:4000].replace(f'{self.job.cwd}/', '')}"), 160)

    def record_retry(self, message: str, failure: Failure | None = None) -> None:
        """Notes that the program retries a request, and gives up early, since its own retries go on for minutes."""
        self._retries += 1
        failure = failure or classify(message)
        self.report_activity(f"the model's API failed: {one_line(redact(message), 160)}")
        if OUT_OF_CREDIT.search(message):
            self.give_up("login", message)
        if (end_of_wait(message) or 0) > time.time() + MAX_WAIT_SECONDS:
            self.give_up("rate_limit", message)
        is_urgent = failure == "login" or (failure == "rate_limit" and self.job.has_fallback)
        if is_urgent:
            max_retries = 2  # not 1: a first refusal may only be a token that is due for renewal
        elif failure == "rate_limit":
            max_retries = 3
        else:
            max_retries = 5
        if self._retries >= max_retries:
            self.give_up(failure, message)

    def give_up(self, failure: Failure, why: str) -> None:
        """Asks for the program to be stopped. The first reason is kept."""
        if not self.stop_failure:
            self.stop_failure, self.stop_reason = failure, why

    def record_usage(self, model: str | None, tokens: spending.Tokens, requests: int = 1) -> None:
        """Prices and stores tokens. Prices rise with a request's size, so several requests are priced by their mean."""
        if not any(astuple(tokens)):
            return
        mean = spending.Tokens(*(round(count / requests) for count in astuple(tokens)))
        price = spending.price_at(self.provider, model, mean) if model else None
        self.record_spending(model, tokens, price and price * requests)

    def record_spending(self, model: str | None, tokens: spending.Tokens, cost: float | None) -> None:
        self._costs.append(cost)
        self._tokens = total_tokens([self._tokens, TokenUse.model_validate(tokens, from_attributes=True)])
        about = {"conversation": self.conversation or "", "run_id": self.job.supervisor.run_id, "role": self.job.role}
        about["project"] = self.job.project
        spending.record(
            spending.Spend(uuid.uuid4().hex, self.worker, self.provider, model or "", tokens, cost, **about)
        )

    def report_activity(self, activity: str) -> None:
        self.job.log.line(f"> {activity}")
        self.job.on_activity(activity)

    def reply(self, ended: Exit, login_hint: str) -> Reply:
        """Builds the reply once the program has ended. `login_hint` is added to a failure to log in."""
        detail = (
            cleaned(self.stop_reason or self.error or self.stderr.text().strip())
            or f"exit {ended.code}, with no answer"
        )
        failure = self.stop_failure or (None if self.finished and not ended.code else self.failure(detail, ended.code))
        if ended.timed_out:
            failure, detail = "timeout", ""
        hint = self.cure_for_login(detail, login_hint) if failure == "login" else ""
        if UNKNOWN_FLAG.search(detail):
            hint = f"This version of `{self.worker}` lacks a flag that omc needs. Update it."
        text = cleaned(self.text[-ANSWER_LIMIT:]).strip()
        return Reply(
            worker=self.worker,
            text=text,
            data=last_json_object(text) if self.job.schema else None,
            failure=failure,
            detail=f"{detail[-2000:]} {hint}".strip() if failure else "",
            resets_at=(self.resets_at or end_of_wait(detail)) if failure == "rate_limit" else None,
            cost_usd=self.cost,
            tokens=self._tokens,
            conversation=self.conversation,
            model=self.model,
            denials=tuple(dict.fromkeys(self.denials))[:20],
            every_call_denied=0 < self.calls <= len(self.denials),
        )


def restart_conversation(worker: Worker, job: Job, lost: Reply) -> Reply:
    """Runs the job again in a new conversation. The cost includes the turn that found the old one lost."""
    again = worker.run(replace(job, conversation=None))
    cost = again.cost_usd and again.cost_usd + (lost.cost_usd or 0)
    return again.model_copy(update={"cost_usd": cost, "tokens": total_tokens([lost.tokens, again.tokens])})
