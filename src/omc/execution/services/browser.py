"""Has a browser load pages, and turns what it saw into records that are masked and bounded."""

import hashlib
import importlib.util
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from omc.core import lifeline
from omc.core.extras import how_to_add
from omc.core.output import Tail
from omc.core.paths import run_dir
from omc.core.redact import redact
from omc.core.text import one_line
from omc.engine.pages import WIDTHS, FailedRequest, PageLoad, View
from omc.execution.context import RunContext
from omc.execution.project_command import ProjectCommand
from omc.gate.services.comparison import same_fault

SIZES = {"desktop": (1280, 800), "phone": (390, 844)}
PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome", "microsoft-edge"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
SCRIPT = Path(__file__).with_name("browser_script.py")
SECONDS_PER_PAGE = 90
MAX_LISTED = 20
MESSAGE_LENGTH = 300
TEXT_LENGTH = 600
ADD_BROWSER = "Install Chromium or Chrome, or run `playwright install chromium`."


class NoBrowser(Exception):
    """No browser could load the pages. The message says what to do about it."""


def screenshots_dir(run_id: str) -> Path:
    return run_dir(run_id) / "screenshots"


def render(context: RunContext, pages: Mapping[str, PageLoad], checkout: Path) -> dict[str, PageLoad]:
    """Adds to each page, given by its URL, what a browser sees there. Raises NoBrowser."""
    if not importlib.util.find_spec("playwright"):
        raise NoBrowser(f"They need an extra. {how_to_add('browser')}")
    # The browser runs the change's scripts, so it is confined like a check. The services cannot write to its folder.
    with tempfile.TemporaryDirectory(dir=lifeline.scratch(), ignore_cleanup_errors=True) as scratch:
        folder, output = Path(scratch), Tail(4000)
        browsers = [os.path.realpath(found) for found in map(shutil.which, PROGRAMS) if found]
        request = {"browsers": list(dict.fromkeys(browsers)), "urls": list(pages), "sizes": SIZES}
        (folder / "request.json").write_text(json.dumps(request))
        line = shlex.join([sys.executable, "-P", str(SCRIPT), scratch])
        env, seconds = context.plain_environment(), SECONDS_PER_PAGE * (1 + len(pages))
        ProjectCommand(context, line, checkout, "", (), env, writable=[folder], time_limit=seconds).run(output.add)
        if not (folder / "result.json").exists():
            last_line = one_line(output.text().strip().rpartition("\n")[2], 200)
            raise NoBrowser(f"No browser started ({last_line}). {ADD_BROWSER}")
        results = json.loads((folder / "result.json").read_bytes())
        rendered = {}
        for number, ((url, page), views) in enumerate(zip(pages.items(), results, strict=True)):
            pictures = [folder / f"{number}-{width}.png" for width in WIDTHS]
            rendered[url] = _with_views(context, page, views, pictures, _Cleaner(url, checkout))
        return rendered


def shortened(text: str, limit: int = TEXT_LENGTH) -> str:
    """One line of a page's text. It is masked first, so that no secret is cut in two."""
    return one_line(redact(" ".join(text.split())[: limit + 5000]), limit)


class _Cleaner:
    """Takes the service's own address and the checkout's path out of a message, and masks and shortens it."""

    def __init__(self, url: str, checkout: Path) -> None:
        port = url.split("/")[2].rpartition(":")[2]
        self._own = re.compile(
            rf"(?:http|ws)://(?:localhost|127\.0\.0\.1|\[::1\]):{port}(?=/)|{re.escape(str(checkout))}"
        )

    def __call__(self, message: str) -> str:
        return shortened(self._own.sub("", message), MESSAGE_LENGTH)

    def each(self, messages: Iterable[str]) -> tuple[str, ...]:
        distinct = {same_fault(message): message for message in map(self, dict.fromkeys(messages))}
        return tuple(distinct.values())[:MAX_LISTED]


def _with_views(
    context: RunContext, page: PageLoad, seen: Sequence[dict[str, Any]], pictures: Sequence[Path], clean: _Cleaner
) -> PageLoad:
    if leaves_for := next(filter(None, (each.get("leaves_for") for each in seen)), ""):
        return page.model_copy(update={"leaves_for": clean(leaves_for.partition("?")[0]), "is_blank": False})
    views = tuple(
        View(width=width, is_blank=each["is_blank"], screenshot=_keep(context, picture, each["text"]))
        for width, each, picture in zip(WIDTHS, seen, pictures, strict=True)
    )
    requests = (
        FailedRequest(**{**request, "url": clean(request["url"])}) for each in seen for request in each["requests"]
    )
    failed = [
        request for request in dict.fromkeys(requests) if (request.url, request.status) != (page.path, page.status)
    ]
    failed.sort(key=lambda request: -(request.status or 0))  # so that no server error is cut off
    console = (line for each in seen for line in each["console"] if not line.startswith("Failed to load resource"))
    update = {
        "views": views,
        "is_blank": any(view.is_blank for view in views),
        "error": clean(next(filter(None, (each["error"] for each in seen)), "")),
        "text": "" if seen[0]["is_blank"] else shortened(seen[0]["text"]),
        "uncaught_errors": clean.each(error for each in seen for error in each["uncaught"]),
        "console_errors": clean.each(console),
        "failed_requests": tuple(failed[:MAX_LISTED]),
    }
    return page.model_copy(update=update)


def _keep(context: RunContext, picture: Path, text: str) -> str:
    """Stores the screenshot with the run, and returns its path. A picture cannot be masked, so one of a secret goes."""
    if picture.is_symlink() or not picture.is_file() or redact(text) != text:
        return ""
    data = picture.read_bytes()
    file = screenshots_dir(context.spec.id) / f"{hashlib.sha256(data).hexdigest()[:16]}.png"
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(data)
    return str(file)
