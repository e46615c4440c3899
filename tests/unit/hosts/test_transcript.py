"""The entries have the shapes that Claude Code 2.1 writes."""

import json

import pytest

from omc.hosts.transcript import recent_exchange

COMMAND = (
    "<command-message>mine</command-message>\n<command-name>/mine</command-name>\n<command-args>a b</command-args>"
)


def entry(speaker, *texts, **fields):
    content = texts[0] if len(texts) == 1 else [{"type": "text", "text": text} for text in texts]
    return {"type": speaker, "message": {"content": content}, **fields}


def queued(prompt, mode="prompt"):
    return {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt, "commandMode": mode}}


@pytest.fixture
def exchange(tmp_path):
    def read(*entries, end=None):
        (tmp_path / "log").write_text("".join(json.dumps(each) + "\n" for each in entries))
        return recent_exchange(str(tmp_path / "log"), end)

    return read


@pytest.mark.parametrize(
    "internal",
    [
        entry("user", "Stop hook feedback:\ngo on", isMeta=True, rowSource="hook"),
        entry("user", "Stop hook feedback:\ngo on"),
        entry("user", "[Request interrupted by user for tool use]"),
        entry("user", "This session is being continued", isCompactSummary=True),
        entry("user", "<bash-stdout>out</bash-stdout>"),
        entry("user", COMMAND, rowSource="local"),
        entry("user", "An agent has finished", origin={"kind": "task-notification"}),
        entry("user", "Your claude.ai usage limit has reset. Continue."),
        entry("assistant", "API Error: 400", isApiErrorMessage=True),
        entry("assistant", "In a subagent", isSidechain=True),
        {"type": "assistant", "message": {"model": "<synthetic>", "content": "No response requested."}},
        {"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "toolu_1", "content": "x"}]}},
        {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": ["ralph mode is on"]}},
        queued("An agent has finished", "task-notification"),
    ],
)
def test_what_the_host_wrote_is_left_out(exchange, internal):
    assert exchange(entry("user", "Why?"), internal, entry("assistant", "So.")) == "user: Why?\n\nassistant: So."


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        (entry("user", "<ide_opened_file>calc.py</ide_opened_file>", "Why?"), "Why?"),
        (entry("user", "Why?", "<system-reminder>Be brief</system-reminder>"), "Why?"),
        (entry("user", '\n\n<pasted_content id="8e">\na\n</pasted_content id="8e">\nWhy?'), "a\n  Why?"),
        (entry("user", COMMAND, origin={"kind": "human"}), "/mine a b"),
        (entry("user", "<div> is off centre"), "<div> is off centre"),
        (queued("Why?"), "Why?"),
    ],
)
def test_what_the_user_typed_is_kept_without_its_wrapping(exchange, typed, words):
    assert exchange(typed) == f"user: {words}"


def test_what_was_written_after_the_end_is_not_read(exchange):
    first = entry("user", "Why?")
    assert exchange(first, entry("assistant", "All fixed."), end=len(json.dumps(first)) + 1) == "user: Why?"


def test_a_key_is_masked_before_a_long_message_is_cut_through_it(exchange):
    key = "ghp_" + "a1B2c3D4e5F6" * 3
    assert key[-20:] not in exchange(entry("user", f"{'x ' * 2000}{key} {'y' * 1220}"))
