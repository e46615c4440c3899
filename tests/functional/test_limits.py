"""Each input is taken up to its stated limit, and refused past it."""

import pytest
from inputs import INPUTS, prepare
from support import REPOSITORY

pytestmark = pytest.mark.slow
STATED = (REPOSITORY / "docs/limits.md").read_text()


@pytest.mark.parametrize("name", INPUTS)
def test_past_its_limit_an_input_is_refused_with_that_limit(world, name):
    given = INPUTS[name]
    assert f"| {name} | {given.limit:,} {given.unit} |" in STATED
    prepare(world)
    refused = world.omc(*given.command(world, given.limit + 1))
    assert (refused.code, str(given.limit) in refused.err.replace(",", "")) == (2, True), refused.err[-500:]
    assert len(refused.err) < 500


@pytest.mark.parametrize("name", [name for name in INPUTS if name != "A plan"])  # which benchmarks/fleet.py runs
def test_at_its_limit_an_input_is_taken(world, name):
    prepare(world)
    taken = world.omc(*INPUTS[name].command(world, INPUTS[name].limit))
    assert taken.code == 0, taken.err[-500:]
