"""Tells the user's own words in a prompt from what a host or an editor has put there."""

import re

HOST_NOTICE = re.compile(r"\s*<[a-z]+[-_][a-z_-]+[ >]")  # such as <task-notification>
# How a note before the user's words begins, and how it ends.
NOTES = [
    (re.compile(r"\s*<ide_\w+>"), re.compile(r"</ide_\w+>")),
    (re.compile(r"\s*<hook_context>"), re.compile(r"</hook_context>")),
    (re.compile(r"\s*# (Context from my IDE setup|Files mentioned by the user):"), re.compile(r"\n## My request.*:\n")),
]
LIMIT_HAS_RESET = re.compile(
    r"\s*(Your claude\.ai usage (limit has reset|is available again)"
    r"|You can continue now\. Continue the task you were working on)"
)


def without_notes(prompt: str) -> str:
    """Returns what follows the notes at a prompt's start, such as the file that is open in an editor."""
    for start, end in NOTES:
        # The last end counts, since a note may quote any text.
        if start.match(prompt) and (ends := [found.end() for found in end.finditer(prompt)]):
            return without_notes(prompt[ends[-1] :].lstrip())
    return prompt
