"""Does a `VisitServices` step."""

from pathlib import Path

from omc.core.text import some
from omc.engine.pages import PageLoad
from omc.execution.context import RunContext
from omc.execution.services import browser, plain_http
from omc.execution.services.group import Where, running
from omc.gate.services.journal_steps import Visit, VisitServices

ANSWER_SECONDS = 45
"""A dev server may compile a page when it is first asked for it."""
LATER_ANSWER_SECONDS = 5
"""For the pages of a service that has left one without an answer."""


def visit_services(context: RunContext, checkout: Path, step: VisitServices, number: int) -> Visit:
    """The checkout must hold the step's commit."""
    when = " without the change" if step.commit == context.spec.base.commit else ""
    context.tell("step", f"Starting {some(each.name for each in step.services if each.command) or 'services'}{when}")
    with running(context, step.services, Where(checkout, step.packages, number, step.commit)) as group:
        pages: dict[str, PageLoad] = {}
        for process in group.ready:
            seconds = ANSWER_SECONDS
            for path in process.service.pages:
                if not context.stopping():
                    page = _load(process.service.name, process.port, path, seconds)
                    pages[plain_http.origin_of(process.port) + path] = page
                    seconds = LATER_ANSWER_SECONDS if page.error else seconds
        why_no_browser = ""
        if for_browser := {url: page for url, page in pages.items() if page.is_html and not page.leaves_for}:
            try:
                pages |= browser.render(context, for_browser, checkout)
            except browser.NoBrowser as reason:
                why_no_browser = str(reason)
        failures = (*group.failures, *group.deaths())
    outputs = {process.service.name: process.output for process in group.ready if process.service.pages}
    return Visit(failures=failures, pages=tuple(pages.values()), outputs=outputs, why_no_browser=why_no_browser)


def _load(service: str, port: int, path: str, seconds: float) -> PageLoad:
    answer = plain_http.get(port, path, seconds)
    text, is_blank = plain_http.text_and_blankness(answer)
    return PageLoad(
        service=service,
        path=path,
        status=answer.status,
        error=browser.shortened(answer.error),
        leaves_for=browser.shortened(answer.location.partition("?")[0]),
        is_html=answer.is_html,
        is_blank=is_blank and not (answer.location or answer.error),
        text=browser.shortened(text),
    )
