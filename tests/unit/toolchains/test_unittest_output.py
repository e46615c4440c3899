"""unittest's list of tests, with what the tests print mixed in."""

import pytest

from omc.toolchains.ecosystems.python.output import read_unittest

CLOSING = "test_two (tests.test_a.A.test_two) ... skipped 'later'\n\nRan 2 tests in 0.0s\n\nOK (skipped=1)\n"


@pytest.mark.parametrize(
    "listing",
    [
        "test_one (tests.test_a.A.test_one)\nHas a docstring. ... it prints\nok\n",
        "test_one (tests.test_a.A.test_one)\nit prints\ntwo lines\nHas a docstring. ... ok\n",
        "test_one (tests.test_a.A.test_one) ... it prints\nlike (a.test)\nok\n",
    ],
)
def test_tests_are_named_wherever_their_output_lands(listing):
    (result,) = read_unittest(f"\n{listing}{CLOSING}", cut=False)
    assert [(case.name, case.status) for case in result.cases] == [("test_one", "passed"), ("test_two", "skipped")]
