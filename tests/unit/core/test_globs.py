from itertools import product

import pytest

from omc.core.globs import matcher

SPELLINGS = ("caf\u00e9", "cafe\u0301")


@pytest.mark.parametrize(("in_pattern", "in_path"), list(product(SPELLINGS, repeat=2)))
def test_a_pattern_matches_however_accents_are_stored(in_pattern, in_path):
    matches = matcher([f"{in_pattern}/*.txt"])
    assert matches(f"{in_path}/menu.txt") and not matches("cafe/menu.txt")
