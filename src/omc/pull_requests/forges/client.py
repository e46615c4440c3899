"""Calls a forge's API through the user's own `gh api` or `glab api`, so that omc never holds a token."""

import json
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode, urlsplit

from omc.core import programs
from omc.core.errors import NotLoggedIn, OmcError, UsageError
from omc.core.paths import state_dir
from omc.core.redact import redact
from omc.core.text import one_line

PAGE_SIZE = 100
MAX_PAGES = 100
MAX_TRIES = 3
MAX_RATE_LIMIT_WAITS = 6
TIMEOUT_SECONDS = 120
NEEDS_LOGIN_EXIT = 4
RAW_OUTPUT = "--allow-escape-sequences"
"""Newer versions of gh print a coloured log only with this option, and older ones do not know it."""
DISPLAY_VARIABLES = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "GLAB_DEBUG_HTTP", "DEBUG")
QUIET = {"NO_COLOR": "1", "GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "GLAB_CHECK_UPDATE": "false"}
NEXT_PAGE = re.compile(r'<([^>]+)>;\s*rel="next"')

Wait = Callable[[float, str], None]
"""Waits some seconds for a reason that the user may be told. It raises if the user stops omc meanwhile."""


class Unreachable(OmcError):
    """The forge or the remote did not answer. It may later."""


class ApiError(OmcError):
    """The forge refused a request."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Response:
    status: int
    """0 if there was no answer. The text is then the program's complaint."""
    headers: Mapping[str, str]
    text: str

    @property
    def message(self) -> str:
        """What an error's body says."""
        try:
            data = json.loads(self.text)
            details = [each.get("message", each) if isinstance(each, dict) else each for each in data.get("errors", ())]
            return one_line(" ".join(map(str, [data.get("message") or data["error"], *details])), 500)
        except (ValueError, KeyError, AttributeError):
            return one_line(self.text, 500)


class ApiClient:
    """Follows pages, waits for rate limits, and asks only for what has changed since it last asked."""

    def __init__(self, program: str, host: str, wait: Wait) -> None:
        self._program, self._host, self._wait = program, host, wait
        self._known: dict[str, Response] = {}

    def get(self, path: str, **query: str | int) -> Any:
        return self._parse(self._request("GET", f"{path}?{urlencode(query)}" if query else path))

    def get_all(self, path: str, key: str = "", **query: str | int) -> list[Any]:
        """The items of all pages. `key` names the list, if each page is an object."""
        items = []
        parameters = urlencode({**query, "per_page": PAGE_SIZE})
        for _ in range(MAX_PAGES):
            response = self._request("GET", f"{path}?{parameters}")
            page = self._parse(response)
            items += page[key] if key else page
            if not (link := NEXT_PAGE.search(response.headers.get("link", ""))):
                break
            parameters = urlsplit(link[1]).query  # not its host, which is an inner one behind some proxies
        return items

    def get_text(self, path: str) -> str:
        """A log, or nothing if it has expired or cannot be read."""
        try:
            return self._request("GET", path).text
        except ApiError:
            return ""
        finally:
            self._known.pop(path, None)

    def send(self, method: str, path: str, body: Mapping[str, object]) -> Any:
        return self._parse(self._request(method, path, body))

    def _request(self, method: str, path: str, body: Mapping[str, object] | None = None) -> Response:
        failures = waits = 0
        while True:
            known = self._known.get(path) if method == "GET" else None
            response = self._run(method, path, body, known.headers["etag"] if known else "")
            if known and response.status == 304:
                return known
            if 200 <= response.status < 300:
                if method == "GET" and "etag" in response.headers:
                    self._known[path] = response
                return response
            if (seconds := _rate_limit_wait(response, waits)) and waits < MAX_RATE_LIMIT_WAITS:
                waits += 1
                self._wait(seconds, f"{self._host} limits the rate of requests. Waiting {seconds:.0f} s.")
                continue
            if response.status == 401:
                raise self._not_logged_in()
            said = redact(response.message)
            if 0 < response.status < 500 and not seconds:
                refusal = f"{self._host} refused {method} {urlsplit(path).path} ({response.status}): {said}"
                raise ApiError(refusal, response.status)
            failures += 1
            # A POST may have been carried out although its answer was lost.
            if method == "POST" or failures == MAX_TRIES:
                raise Unreachable(f"{self._host} did not answer: {said or response.status}")
            self._wait(failures, "")

    def _run(self, method: str, path: str, body: Mapping[str, object] | None, etag: str) -> Response:
        arguments = ["api", "--include", "--method", method, path]
        if ":" not in self._host:  # the option takes no port, and such a host comes from the program's own variable
            arguments += ["--hostname", self._host]
        if etag:
            arguments += ["--header", f"If-None-Match: {etag}"]
        with tempfile.NamedTemporaryFile("w", dir=state_dir(), prefix="request-") as file:
            if body is not None:
                json.dump(body, file)
                file.flush()
                arguments += ["--header", "Content-Type: application/json", "--input", file.name]
            done = run_program(self._program, *arguments)
        if method == "GET" and done.returncode and RAW_OUTPUT in done.stderr:
            done = run_program(self._program, *arguments, RAW_OUTPUT)
        if done.returncode == NEEDS_LOGIN_EXIT:
            raise self._not_logged_in()
        return _response_in(done)

    def _parse(self, response: Response) -> Any:
        try:
            return json.loads(response.text)
        except ValueError:
            raise Unreachable(f"{self._host} did not answer in JSON: {redact(one_line(response.text))}") from None

    def _not_logged_in(self) -> NotLoggedIn:
        login = f"{self._program} auth login --hostname {self._host}"
        return NotLoggedIn(f"{self._program} is not logged in to {self._host}. Run `{login}`.")


def run_program(program: str, *arguments: str) -> "subprocess.CompletedProcess[str]":
    """Runs gh or glab outside any repository, with plain output."""
    env = {name: value for name, value in os.environ.items() if name not in DISPLAY_VARIABLES} | QUIET
    try:
        return programs.run(
            [program, *arguments],
            cwd=state_dir(),
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
    except FileNotFoundError:
        raise UsageError(f"{program} is not installed. Install it, and run `{program} auth login`.") from None
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(program, 1, "", f"{program} took over {TIMEOUT_SECONDS} s")


def _response_in(done: "subprocess.CompletedProcess[str]") -> Response:
    head, _, text = done.stdout.partition("\n\n")
    status_line, *header_lines = head.split("\n")
    status = re.match(r"HTTP/\S+ (\d{3})", status_line)
    # gh also fails on a whole answer that lists errors of GraphQL.
    is_cut_off = status and status[1].startswith("2") and done.returncode and '"errors"' not in text[:1000]
    if not status or is_cut_off:
        return Response(0, {}, done.stderr)
    fields = (line.partition(":") for line in header_lines)
    return Response(int(status[1]), {name.lower(): value.strip() for name, _, value in fields}, text)


def _rate_limit_wait(response: Response, waits_so_far: int) -> float:
    """How many seconds the forge wants omc to wait, or 0 if the response is not about a rate limit."""
    if response.status not in (403, 429):
        return 0
    headers = {name.removeprefix("x-"): value for name, value in response.headers.items()}
    if headers.get("retry-after", "").isdigit():
        return max(int(headers["retry-after"]), 1)
    if headers.get("ratelimit-remaining") == "0" and headers.get("ratelimit-reset", "").isdigit():
        return max(int(headers["ratelimit-reset"]) - time.time(), 0) + 2.0**waits_so_far  # clocks differ
    is_limited = response.status == 429 or "rate limit" in response.text.lower()
    return 60 * 2.0**waits_so_far if is_limited else 0
