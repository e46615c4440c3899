"""Seeded mutations of each parser's input: it gives a result or a clear refusal, and never another error."""

import os
import random
from contextlib import suppress

import pytest
from parsers import PARSERS

from omc.core.errors import UsageError

MANY = int(os.environ.get("OMC_FUZZ_ROUNDS", 3000))
ODD = [
    *"{}[]()<>\"'`\\/*#:,;|&$!%-=.@?\n\r\t \0\x0b\x1b\x85\xa0\u2028\ufeff²٣😀",
    "null",
    "true",
    "-1",
    "0",
    "1e999",
    "99",
]
ODD += ["9" * 5000, "[" * 2000, "\\ud800", "\\u0000", "{}", "[]", '""', "---\n", "```\n", "//", "/*", "!!", ": "]


def mutated(text, dice):
    for _ in range(dice.choice([1, 1, 2, 5])):
        start = dice.randrange(len(text) + 1)
        end = start + dice.choice([0, 0, 1, 2, 8, 60])
        elsewhere = text[(at := dice.randrange(len(text) + 1)) : at + dice.randrange(40)]
        text = text[:start] + dice.choice([dice.choice(ODD), "", elsewhere, text[start:end] * 3]) + text[end:]
    return text


@pytest.mark.parametrize("rounds", [40, pytest.param(MANY, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", PARSERS)
def test_a_parser_takes_or_refuses_anything(name, rounds):
    (parse, samples), dice, faults = PARSERS[name], random.Random(rounds), {}
    for sample in samples:
        parse(sample)
    for _ in range(rounds):
        text = mutated(dice.choice(samples), dice)
        try:
            with suppress(UsageError):
                parse(text)
        except Exception as error:
            faults.setdefault(repr(error)[:40], (repr(error)[:200], text[:600]))
    assert not faults, "\n".join(map(repr, faults.values()))
