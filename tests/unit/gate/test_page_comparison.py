"""When a page counts as worse than before."""

import pytest

from omc.engine.pages import FailedRequest, PageLoad
from omc.gate.services.comparison import problems, same_fault
from omc.gate.services.journal_steps import Visit


def page(status=200, path="/", **fields):
    return PageLoad(service="web", path=path, status=status, **fields)


def failing(url, status=None, error=""):
    return {"failed_requests": [FailedRequest(url=url, status=status, error=error)]}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("No socket at localhost:30412", "No socket at localhost:31007"),
        ("at /src/App.jsx?t=1712:14:3", "at /src/App.jsx?t=1799:20:11"),
        ("import of /assets/index-BxY3_a9Z.js", "import of /assets/index-DkqWwzLp.js"),
        ("in /main.3f9a1c0b77.js", "in /main.eeb01d42aa.js"),
        ("bad JSON at position 12 (line 1 column 13)", "bad JSON at position 40 (line 2 column 7)"),
        ("no user 0b9c6e0e-55aa-4c1d-9d0a-aaaaaaaaaaaa", "no user f1e2d3c4-abcd-4fff-8e2b-0123456789ab"),
        ("failed at 2026-05-01T09:03:11.120Z after 31 ms", "failed at 2026-05-02T10:00:00.001Z after 7 ms"),
    ],
)
def test_what_varies_between_loads_is_no_difference(one, other):
    assert same_fault(one) == same_fault(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("(reading 'name')", "(reading 'price')"),
        ("Minified React error #31", "Minified React error #130"),
        ("failed with status code 404", "failed with status code 500"),
        ("facade is not defined", "decade is not defined"),
        ("/shop-checkout.js", "/shop-products.js"),
    ],
)
def test_other_faults_stay_apart(one, other):
    assert same_fault(one) != same_fault(other)


@pytest.mark.parametrize(
    ("before", "after", "found"),
    [
        (page(), page(503), ["it answers 503"]),
        (page(500), page(502), []),
        (page(), page(404), []),
        (page(), page(None, error="reset"), ["it does not load: reset"]),
        (page(), page(404, is_blank=True), ["it had content, and is now blank"]),
        (page(), page(204, is_blank=True), []),
        (page(is_blank=True), page(is_blank=True), []),
        (page(), page(console_errors=["Warning"], **failing("/logo.png", 404)), []),
        (page(), page(**failing("/api", 500)), ["its request for /api answers 500"]),
        (page(**failing("/api?t=1", 500)), page(**failing("/api?t=2", 500)), []),
        (page(), page(**failing("http://localhost:1/font", 503)), []),
        (page(uncaught_errors=["a"]), page(uncaught_errors=["a", "b"]), ["a new uncaught error: b"]),
        (page(), page(uncaught_errors=["Failed to fetch"], **failing("http://localhost:1/", error="refused")), []),
        (page(is_html=True), page(uncaught_errors=["a"]), []),  # no browser saw it before
    ],
)
def test_only_what_is_new_counts(before, after, found):
    assert problems(after, Visit(pages=[before])) == found


def test_a_new_page_is_not_blamed_for_a_fault_of_the_whole_site():
    home = page(uncaught_errors=["a"])
    after = page(path="/new", uncaught_errors=["a"])
    assert not problems(after, Visit(pages=[home, page(404, "/new")]))
    assert problems(after, Visit(pages=[home, page(200, "/new")]))
    assert problems(after, None)


def test_a_missing_back_end_excuses_server_errors_and_nothing_else():
    after = page(500, uncaught_errors=["a"], **failing("/api", 500))
    assert problems(after, Visit(pages=[page()]), may_lack_a_server=True) == ["a new uncaught error: a"]
