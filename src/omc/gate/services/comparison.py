"""Decides whether a page has become worse."""

import re
from collections.abc import Iterable, Iterator

from omc.engine.pages import FailedRequest, PageLoad
from omc.gate.services.journal_steps import Visit

NO_CONTENT = 204
# What differs between two loads of the same fault: ports, queries, places in a file, ids, times and hashes.
VARYING = re.compile(
    r"(?<=[\w/])\?[^\s)'\"]+"
    r"|(?::\d+)+"
    r"|(?i:\b(?:line|column|col|position|port) \d+)"
    r"|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|\d{4}-\d\d-\d\d(?:[T ][\d:.]+Z?)?|\b\d\d?(?::\d\d)+(?:\.\d+)?|\b\d+(?:\.\d+)? ?ms\b"
    r"|(?<![0-9a-zA-Z])[0-9a-f]{8,}(?![0-9a-zA-Z])|(?<![0-9a-zA-Z])(?=[a-f]*\d)[0-9a-f]{6,}(?![0-9a-zA-Z])"
    r"|[.-](?![a-z]{8}\.)[\w-]{8}(?=\.(?:m?js|css)\b)"
    r"|\d*\.\d{4,}|\d{4,}"
)
# omc may have started a detected server without the database or back end that it talks to.
LACKS_A_SERVER = re.compile(
    r"ECONNREFUSED|ENOTFOUND|EAI_AGAIN|EADDRINUSE|(?i:connection refused|address already in use|could not connect to"
    r"|can't (reach database|connect to)|could not translate host name|name or service not known)"
)
FETCH_FAILED = re.compile(r"Failed to fetch|Network ?Error")


def same_fault(text: str) -> str:
    """A key that is equal for two messages that tell of the same fault."""
    return VARYING.sub("", text)


def problems(after: PageLoad, earlier: Visit | None, may_lack_a_server: bool = False) -> list[str]:
    """What is wrong with the page that was not in the earlier visit. None means that its service did not run then.

    With `may_lack_a_server`, what follows from a server that is not there does not count.
    """
    before = earlier.page(after.service, after.path) if earlier else None
    known = [before] if before else []
    if earlier and not _has_answered(before):
        known += earlier.pages  # a new page shares the faults of the whole site
    found = list(_of_the_answer(after, before, may_lack_a_server))
    if not (before and before.is_html and not before.views):
        found += _of_scripts(after, known, may_lack_a_server)
    if _has_become_blank(after, before):
        widths = [view.width for view in after.views if view.is_blank]
        where = f" at {widths[0]} width" if len(widths) == 1 else ""
        found.append(f"it had content, and is now blank{where}")
    return found


def _has_answered(page: PageLoad | None) -> bool:
    return bool(page and page.status and page.status < 400)


def _is_server_error(status: int | None) -> bool:
    return bool(status and status >= 500)


def _of_the_answer(after: PageLoad, before: PageLoad | None, may_lack_a_server: bool) -> Iterator[str]:
    if may_lack_a_server or (before and (before.error or _is_server_error(before.status))):
        return
    if after.error:
        yield f"it does not load: {after.error}"
    elif _is_server_error(after.status):
        yield f"it answers {after.status}"


def _of_scripts(after: PageLoad, known: list[PageLoad], may_lack_a_server: bool) -> Iterator[str]:
    old_errors = {same_fault(error) for page in known for error in page.uncaught_errors}
    is_cut_off = any(request.error and not request.url.startswith("/") for request in after.failed_requests)
    for error in after.uncaught_errors:
        if same_fault(error) not in old_errors and not (is_cut_off and FETCH_FAILED.search(error)):
            yield f"a new uncaught error: {error}"
    if may_lack_a_server:
        return
    old_requests = {same_fault(each.url) for page in known for each in _own_server_errors(page.failed_requests)}
    for request in _own_server_errors(after.failed_requests):
        if same_fault(request.url) not in old_requests:
            yield f"its request for {request.url} answers {request.status}"


def _own_server_errors(requests: Iterable[FailedRequest]) -> list[FailedRequest]:
    return [each for each in requests if _is_server_error(each.status) and each.url.startswith("/")]


def _has_become_blank(after: PageLoad, before: PageLoad | None) -> bool:
    if not (before and _has_answered(before)) or before.leaves_for or after.status == NO_CONTENT:
        return False
    if before.views and after.views:
        was_blank = {view.width for view in before.views if view.is_blank}
        return any(view.is_blank and view.width not in was_blank for view in after.views)
    # Without a browser, a page with a script is only assumed to have content.
    return after.is_blank and not before.is_blank and not after.views
