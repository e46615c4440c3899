"""Tells the user's own words in a prompt from what a host or an editor has put there."""

import re

HOST_NOTICE = re.compile(r"\s*<[a-z]+[-_][a-z_-]+[ >]")  # such as <task-notification>
# How a note before the user's words begins, and how it ends.
NOTES = [
    (re.compile(r"\s*<ide_\w+>"), re.compile(r"</ide_\w+>")),
    (re.compile(r"\s*<hook_context>"), re.compile(r"</hook_context>")),
    (re.compile(r"\s*# (Context from my IDE setup|Files mentioned by the user):"), re.compile(r"\n## My request.*:\n")),
]
REMINDER = re.compile(r"\s*<system-reminder>.*?</system-reminder>\s*", re.S)
LAST_NOTE_END = re.compile(r"</(system-reminder|ide_\w+)>\Z")
PASTE_TAG = re.compile(r'\n{0,2}</?pasted_content id="\w+">\n?')
LIMIT_HAS_RESET = re.compile(
    r"\s*(Your claude\.ai usage (limit has reset|is available again)"
    r"|You can continue now\. Continue the task you were working on)"
)


def without_notes(prompt: str) -> str:
    """The user's words, without a paste's tags or the notes around them, such as an editor's open file."""
    words = _without_last_notes(_without_first_notes(prompt))
    return PASTE_TAG.sub("\n", words).strip() if "pasted_content" in words else words


def _without_first_notes(prompt: str) -> str:
    while reminder := REMINDER.match(prompt):
        prompt = prompt[reminder.end() :]
    for start, end in NOTES:
        # The last end counts, since a note may quote any text.
        if start.match(prompt) and (ends := [found.end() for found in end.finditer(prompt)]):
            return _without_first_notes(prompt[ends[-1] :].lstrip())
    return prompt


def _without_last_notes(prompt: str) -> str:
    """A note has lines of its own. The same tags inside a sentence are the user's."""
    while end := LAST_NOTE_END.search(prompt.rstrip()[-100:]):
        words, start, _ = prompt.rpartition(f"\n<{end[1]}>")
        if not start:
            break
        prompt = words.rstrip()
    return prompt
