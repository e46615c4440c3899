"""Delivers by an HTTP request or by running a program. Errors never name the address, since it is a secret."""

import json
import math
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, ProxyHandler, Request, build_opener

from omc.config.notifications import LOOPBACK
from omc.core import programs
from omc.core.process_tree import signal_group
from omc.core.state import APP
from omc.notify.notice import Rejected, Undelivered

TIMEOUT_SECONDS = 15
REPLY_LIMIT_BYTES = 10_000
RETRYABLE_STATUSES = (408, 425, 429)


class _NoRedirects(HTTPRedirectHandler):
    """Refuses redirects. Following one would hand the headers to another host, and drop the body."""

    def redirect_request(self, *_: object) -> None:
        return None


def request(
    url: str, body: object, headers: Mapping[str, str] = {}, method: str = "POST", timeout: float = TIMEOUT_SECONDS
) -> None:
    """Sends JSON. Raises Undelivered if a retry may help, and Rejected if not."""
    opener = build_opener(_NoRedirects, ProxyHandler({} if urlsplit(url).hostname in LOOPBACK else None))
    headers = {"Content-Type": "application/json", "User-Agent": APP, **headers}
    try:
        try:
            opener.open(Request(url, json.dumps(body).encode(), headers, method=method), timeout=timeout).close()
        except HTTPError as refusal:
            answer = refusal.read(REPLY_LIMIT_BYTES).decode(errors="replace")
            kind = Undelivered if refusal.code >= 500 or refusal.code in RETRYABLE_STATUSES else Rejected
            raise kind(
                f"HTTP {refusal.code} {answer}", _retry_after(refusal.headers.get("Retry-After", ""), answer)
            ) from None
    except (OSError, HTTPException) as error:
        raise Undelivered(f"No answer: {getattr(error, 'reason', error)}") from None


def run(argv: Sequence[str], variables: Mapping[str, str] = {}, timeout: float = TIMEOUT_SECONDS) -> None:
    """Runs a program. Raises Rejected if it is missing, fails or times out."""
    with tempfile.TemporaryFile() as output:
        try:
            env = {**os.environ, **variables}
            started = programs.log_start(argv)
            child = subprocess.Popen(
                argv, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
            )
            code = child.wait(timeout)
            programs.log_end(argv, f"exit {code}", started)
        except FileNotFoundError:
            raise Rejected(f"{argv[0]} is not installed.") from None
        except subprocess.TimeoutExpired:
            signal_group(child.pid, signal.SIGKILL)
            child.wait()
            raise Rejected(f"{argv[0]} did not end within {timeout:g} s.") from None
        output.seek(0)
        if code:  # it may have done part of its work, so it is not run again unasked
            raise Rejected(f"{argv[0]} ended with {code}. {output.read(REPLY_LIMIT_BYTES).decode(errors='replace')}")


def _retry_after(header: str, body: str) -> float:
    """The seconds to wait before a retry. Discord and Telegram give them in the body, at times only there."""
    waits = [0.0]
    with suppress(ValueError):
        waits.append(float(header))
    with suppress(ValueError):
        waits.append(parsedate_to_datetime(header).timestamp() - time.time())
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        fields = json.loads(body)
        waits.append(float(fields.get("parameters", fields)["retry_after"]))
    return max(filter(math.isfinite, waits))
