import pytest

from omc.knowledge.triggers import triggered


@pytest.mark.parametrize(
    ("trigger", "prompt", "matches"),
    [
        ("api", "a rapid fix", False),
        ("api", "the APIs fail", True),
        ("c++", "in C++17", True),
        ("rate limit", "Rate\n limit hit", True),
        ("redis", "用redis缓存", True),
        ("a.b(", "axb(", False),
    ],
)
def test_a_trigger_matches_whole_words(trigger, prompt, matches):
    assert bool(triggered(prompt, [{"name": "a", "description": "", "triggers": trigger}])) == matches
