"""Each toolchain against its real programs: what is detected runs, its output is read, and tests can be selected."""

import ecosystem_samples as samples
import pytest
from real_runners import Checkout
from support import need

from omc.toolchains.failures import failures_in

pytestmark = pytest.mark.slow

HOW_EACH_FAILS = {"wrong": "assertion", "crashes": "crash", "lacks": "missing"}
# The project, its programs, and how many tests pass, fail and are skipped.
RUNNERS = {
    "ctest": (samples.CMAKE, "cmake cc", (1, 3, 1)),
    "meson": (samples.MESON, "meson ninja cc", (1, 2, 1)),
    "minitest": (samples.MINITEST, "bundle", (1, 3, 1)),
    "minitest-alone": (samples.MINITEST_ALONE, "ruby", (1, 3, 1)),
    "minitest-by-script": (samples.MINITEST_BY_SCRIPT, "rake", (1, 3, 1)),
    "test-unit": (samples.TEST_UNIT, "rake", (1, 3, 1)),
    "rspec": (samples.RSPEC, "bundle rspec", (1, 3, 1)),
    "phpunit": (samples.PHPUNIT, "composer phpunit", (1, 3, 1)),
    "dotnet": (samples.DOTNET, "dotnet", (1, 3, 1)),
    "deno": (samples.DENO, "deno", (1, 3, 1)),
    "bats": (samples.BATS, "bats", (1, 2, 1)),
    "prove": (samples.PROVE, "prove", (1, 3, 1)),
    "ava": (samples.AVA, "npm", (1, 3, 1)),
    "uvu": (samples.UVU, "npm", (1, 3, 1)),
    "node-tap": (samples.NODE_TAP, "npm", (1, 3, 1)),
}


def named(counts, word):
    (case,) = [case for case in counts.cases if word in case.name.lower()]
    return case


@pytest.mark.parametrize("runner", RUNNERS)
def test_tests_are_counted_named_and_selected_and_their_failures_told_apart(runner, tmp_path):
    files, programs, expected = RUNNERS[runner]
    need(*programs.split())
    checkout = Checkout(tmp_path, files)
    checkout.set_up()
    counts = checkout.test()
    assert (counts.passed, counts.failed, counts.skipped) == expected, checkout.output
    assert checkout.exit_code and not counts.unloadable
    assert counts.names_all or runner == "uvu"
    failures = failures_in(checkout.output, counts)
    words = [word for word in HOW_EACH_FAILS if any(word in case.name.lower() for case in counts.cases)]
    assert len(words) == counts.failed
    assert {word: failures[named(counts, word).id].kind for word in words}.items() <= HOW_EACH_FAILS.items()
    if runner != "uvu":
        wrong = named(counts, "wrong")
        only = checkout.test(cases=(wrong,))
        assert [case for case in only.cases if case.status != "skipped"] == [wrong], checkout.output
        assert failures_in(checkout.output, only)[wrong.id].kind == "assertion"
