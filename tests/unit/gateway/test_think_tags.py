"""A leading think block is found wherever the text is cut."""

from itertools import combinations

import pytest

from omc.gateway.think_tags import ThinkTags


@pytest.mark.parametrize(
    ("text", "thinking", "answer"),
    [
        ("<think>Hm.</think>Four.", "Hm.", "Four."),
        ("\n<think>\na < b </t\n</think>\n\nFour.\n", "\na < b </t\n", "Four.\n"),
        ("<think>\n\n</think>\n\nFour.", "", "Four."),
        ("<think>a<</think><think>b</think>", "a<", "<think>b</think>"),
        ("<think>Cut short </thi", "Cut short </thi", ""),
        ("Use <think>x</think>.", "", "Use <think>x</think>."),
        ("<thinking>x</thinking>", "", "<thinking>x</thinking>"),
        ("  indented", "", "  indented"),
        (" <thi", "", " <thi"),
    ],
)
def test_only_a_leading_block_is_thinking(text, thinking, answer):
    for cuts in [range(len(text)), *combinations(range(len(text)), 2)]:
        tags = ThinkTags()
        split = [tags.feed(text[start:end]) for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]
        assert tuple(map("".join, zip(*split, tags.flush(), strict=True))) == (thinking, answer), cuts


def test_an_answer_is_not_held_back():
    assert ThinkTags().feed("Four <") == ("", "Four <")
