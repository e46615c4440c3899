"""Loads a page of a service without a browser. It goes through no proxy, and never leaves the service."""

import http.client
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from html.parser import HTMLParser
from urllib.parse import quote, urljoin, urlsplit

from omc.core.network import LOOPBACK

MAX_BYTES = 2_000_000
MAX_REDIRECTS = 10
STREAM_SECONDS = 2
"""How long a body is read that may never end."""
REDIRECTS = (301, 302, 303, 307, 308)
SHOWN_OR_ACTIVE = {
    *("img", "svg", "canvas", "video", "audio", "iframe", "object", "embed"),
    *("input", "button", "select", "textarea", "script"),
}
NOT_SHOWN = ("script", "style", "title", "template")


@dataclass(frozen=True)
class Answer:
    status: int | None = None
    error: str = ""
    location: str = ""
    """Where a redirect leads."""
    is_html: bool = False
    body: str = ""
    cookies: tuple[str, ...] = ()


def origin_of(port: int) -> str:
    """By name, since some servers listen only on IPv6, and some accept no other host."""
    return f"http://localhost:{port}"


def get(port: int, path: str, seconds: float) -> Answer:
    """Follows the redirects that stay with the service. The answer's `location` is set if one leads elsewhere."""
    cookies: dict[str, str] = {}
    for _ in range(MAX_REDIRECTS):
        answer = _request(port, path, seconds, "; ".join(cookies.values()))
        if not answer.location or not (own_path := _own_path(answer.location, port)):
            return answer
        path = own_path
        cookies |= {cookie.partition("=")[0]: cookie for cookie in answer.cookies}
    return Answer(error="it redirects without end")


def _own_path(url: str, port: int) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme == "http" and parts.hostname in LOOPBACK and parts.port == port:
            return (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    return ""


def _request(port: int, path: str, seconds: float, cookies: str) -> Answer:
    target = quote(path.partition("#")[0], safe="/%?&=:@!$'()*+,;~[]", errors="replace")
    headers = {"Accept": "text/html,*/*;q=0.8", **({"Cookie": cookies} if cookies else {})}
    try:
        with closing(http.client.HTTPConnection("localhost", port, timeout=seconds)) as connection:
            connection.request("GET", target, headers=headers)
            response = connection.getresponse()
            location = response.getheader("Location", "") if response.status in REDIRECTS else ""
            return Answer(
                status=response.status,
                location=location and urljoin(origin_of(port) + target, location),
                is_html="html" in response.headers.get_content_type(),
                body=_body(response),
                cookies=tuple(line.partition(";")[0] for line in response.headers.get_all("Set-Cookie", [])),
            )
    except TimeoutError:
        return Answer(error=f"no answer in {seconds:g} s")
    except (OSError, ValueError, http.client.HTTPException) as error:
        return Answer(error=str(error) or type(error).__name__)


def _body(response: http.client.HTTPResponse) -> str:
    if response.headers.get_content_type() == "text/event-stream":
        return "(a stream of events)"
    data = b""
    deadline = time.monotonic() + STREAM_SECONDS
    while len(data) < MAX_BYTES and not (data and time.monotonic() > deadline) and (more := response.read1(1 << 16)):
        data += more
    with suppress(LookupError):
        return data.decode(response.headers.get_content_charset() or "utf-8-sig", errors="replace")
    return data.decode(errors="replace")


def text_and_blankness(answer: Answer) -> tuple[str, bool]:
    """The answer's visible text, and whether it has nothing to show and no script that could show something."""
    if not answer.is_html:
        return answer.body, not answer.body.strip()
    parser = _VisibleText()
    with suppress(AssertionError):  # which the parser raises for some malformed declarations
        # The line end brings out the last text. `close` would too, but takes minutes over many unclosed tags.
        parser.feed(answer.body + "\n")
    text = " ".join(parser.parts).removesuffix("\n")
    return text, not (text.strip() or parser.may_show_more)


class _VisibleText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.may_show_more = False
        self._hidden_by = ""

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.may_show_more |= tag in SHOWN_OR_ACTIVE
        if tag in NOT_SHOWN and not self._hidden_by:
            self._hidden_by = tag

    def handle_endtag(self, tag: str) -> None:
        if tag == self._hidden_by:
            self._hidden_by = ""

    def handle_data(self, data: str) -> None:
        if not self._hidden_by:
            self.parts.append(data)
