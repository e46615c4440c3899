"""Renders the Jinja templates, and defines their filters."""

import time
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from omc.core.text import count, one_line
from omc.knowledge.history import usage
from omc.runs.report import dollars, duration, token_counts
from omc.web.routes import PAGE_SIZE, Page

_ONLY_CODE_SPANS = MarkdownIt("zero").enable("backticks")
_templates = Environment(
    loader=PackageLoader("omc.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def compile_templates() -> None:
    for name in _templates.list_templates():
        _templates.get_template(name)


def render(page: Page, frame: dict[str, Any]) -> str:
    """A page's HTML. `frame` holds what every template gets: the root URL, the path, the query and the theme."""

    def link(**changes: object) -> str:
        """The URL of this page with a changed query, back at its first page of results."""
        wanted = frame["query"] | {"page": "", "at": ""} | changes
        return f"{frame['root']}{_quoted(frame['path'], '/')}?{urlencode({k: v for k, v in wanted.items() if v})}"

    return _templates.get_template(f"{page.template}.html").render(frame | page.context, every=page.every, link=link)


def _seconds(when: float | str) -> float:
    return datetime.fromisoformat(when).timestamp() if isinstance(when, str) else when


def _ago(when: float | str) -> str:
    minutes = int(time.time() - _seconds(when)) // 60
    if minutes >= 7 * 24 * 60:
        return _clock(when, "%b %d, %Y")
    spans = ((24 * 60, "d"), (60, "h"), (1, "min"))
    return next((f"{minutes // size} {unit} ago" for size, unit in spans if minutes >= size), "just now")


def _clock(when: float | str, form: str = "%b %d, %H:%M") -> str:
    return time.strftime(form, time.localtime(_seconds(when)))


def _with_code(text: str) -> Markup:
    """The text with what stands in backticks as code. All else is escaped."""
    return Markup(_ONLY_CODE_SPANS.renderInline(text))


def _quoted(text: str, safe: str = "") -> str:
    return quote(text, safe, errors="surrogateescape")


_templates.globals |= {"PAGE_SIZE": PAGE_SIZE}
_templates.filters |= {
    "ago": _ago,
    "clock": _clock,
    "quoted": _quoted,
    "with_code": _with_code,
    "counted": count,
    "line": one_line,
    "dollars": dollars,
    "token_counts": token_counts,
    "duration": duration,
    "cost": usage.cost_text,
    "tokens": usage.tokens_of,
    "routing": usage.routing_text,
    "short": usage.short,
    "folder": lambda path: Path(path).name or path,
    "tilde": lambda path: str(path).replace(f"{Path.home()}/", "~/", 1),
}
