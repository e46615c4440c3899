"""Puts other people's text into markdown, so that it adds no link, image, HTML or mention, and shows no escapes."""

import re

from omc.core.text import code_span, fenced, one_line, plain

CODE = re.compile(r"`[^`\n]+`")
WORD = re.compile(rf"(?:{CODE.pattern}|\S)+")
ACTIVE = r"[`\\]|<[^\s=\d]|\][(\[:]|(?<!\w)@\w|&#?\w+;"
EMPHASIS = r"\S\*|\*\S|~\S*~|~~|(?<![^\W_])_|_(?![^\W_])"
ISSUE_NUMBER = r"#\d"
IN_A_LINE = re.compile(f"{ACTIVE}|{EMPHASIS}")
IN_A_QUOTE = re.compile(f"{ACTIVE}|{ISSUE_NUMBER}|~~~")
"""Emphasis is harmless there. "Fixes #1" is not, since a forge would close that issue."""
CODE_BLOCK = re.compile(r"^ *```[^\n`]*\n((?:(?! *```).*\n)*) *``` *$", re.M)
END_OF_SENTENCE = ".,;:!?"


def inline(text: str, limit: int = 500) -> str:
    """The text as one line. A word that markdown would act on is shown as code."""
    return _with_code_spans(one_line(text, limit), IN_A_LINE)


def block_quote(text: str) -> str:
    """The text as a quotation, with its paragraphs, lists and code blocks."""
    pieces = CODE_BLOCK.split(plain(text).strip())
    safe = (fenced(piece) if number % 2 else _with_code_spans(piece, IN_A_QUOTE) for number, piece in enumerate(pieces))
    return "\n".join(f"> {line}".rstrip() for line in "".join(safe).split("\n"))


def _with_code_spans(text: str, markup: re.Pattern[str]) -> str:
    def made_safe(found: re.Match[str]) -> str:
        word = found[0]
        if "``" not in word and not markup.search(CODE.sub("c", word)):
            return word
        body = word.rstrip(END_OF_SENTENCE)
        return code_span(body, len(body) + 1) + word[len(body) :]

    return WORD.sub(made_safe, text)
