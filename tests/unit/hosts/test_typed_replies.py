import pytest

from omc.core.errors import UsageError
from omc.hosts.typed_replies import reply_in


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("omc reply --waive 1 it can't occur", ("", [1], "it can't occur")),
        ('`omc reply 0a1b2c3d --waive 1 --waive=3 "why"`', ("0a1b2c3d", [1, 3], "why")),
        ("omc reply “why not” --waive 2", ("", [2], "why not")),
        ("omc reply --waive 1", ("", [1], "")),
        ("omc reply 0a1b2c3d document --waive too", ("0a1b2c3d", [], "document --waive too")),
        ('omc reply "also handle\nempty input"', ("", [], "also handle\nempty input")),
    ],
)
def test_a_typed_reply(prompt, expected):
    reply = reply_in(prompt)
    assert (reply.run, reply.waived(), reply.text) == expected


@pytest.mark.parametrize("prompt", ["omc reply is broken", "omc reply", "What does omc reply --waive 1 x do?"])
def test_words_about_the_command_are_no_reply(prompt):
    assert reply_in(prompt) is None


@pytest.mark.parametrize("prompt", ["omc reply --waive", "omc reply --waive all of them"])
def test_a_waiver_needs_a_number(prompt):
    with pytest.raises(UsageError, match="number"):
        reply_in(prompt).waived()
