"""Turns a literal into another one of the same type."""

import re

NUMBER = re.compile(r"0[xX][\da-fA-F_]*(?P<hex>[\da-fA-F])|(?:0[bBoO])?[\d_']*(?P<digit>\d)")
OPENING = re.compile(r"""[\w@$]*#*(\"\"\"|'''|["'`/])""")
# Escapes, format codes and interpolations are kept, or the mutant would not build.
KEPT_OR_WORD = re.compile(r"\\.\w*|%\([^)]*\)\S*|%[^\s%]*|\{.*\}|[$#@][\w>\[\]-]+|(?P<word>[A-Za-z]\w*)", re.S)
REGEX_FLAGS = re.compile(r"\(\?[a-zA-Z]+\)")


def other_number(text: str) -> str:
    """Flips the lowest bit of the whole part, which cannot overflow."""
    if not (found := NUMBER.search(text)):
        return text
    digit = int(found["hex"] or found["digit"], 16) ^ 1
    return f"{text[: found.end() - 1]}{digit:x}{text[found.end() :]}"


def other_boolean(text: str) -> str:
    other = "false" if text.lower() == "true" else "true"
    return other.title() if text.istitle() else other


def other_string(text: str) -> str:
    """Changes the first letter of each word, so that a test which looks for only a part of the text notices too."""
    opening, content, closing = split_literal(text)
    if not opening:
        return text
    altered = KEPT_OR_WORD.sub(_other_word, content)
    if altered == content:
        line_break = re.match(r"\s*\n|", content) if len(opening) >= 3 else None  # a text block must start with one
        kept = line_break.end() if line_break else 0
        altered = f"{content[:kept]}X{content[kept:]}"
    return opening + altered + closing


def other_regex(text: str) -> str:
    """Makes a regular expression match only after `XX`. Its groups stay."""
    opening, content, closing = split_literal(text)
    if not opening:
        return text
    flags = REGEX_FLAGS.match(content)
    kept = flags.end() if flags else 0
    is_verbose = "\n" in content or " #" in content  # a comment at its end would swallow the parenthesis
    altered = f"XX{content[kept:]}" if is_verbose else f"XX(?:{content[kept:]})"
    return opening + content[:kept] + altered + closing


def _other_word(found: re.Match[str]) -> str:
    word = found["word"]
    if not word:
        return found[0]
    return ("Y" if word[0] in "xX" else "X") + word[1:]


def split_literal(text: str) -> tuple[str, str, str]:
    """A literal's opening quote with its prefix, its content, and the rest. No opening for an unknown form."""
    opening = OPENING.match(text)
    end = text.rfind(opening[1]) if opening else -1
    if not opening or end < opening.end():
        return "", text, ""
    return opening[0], text[opening.end() : end], text[end:]
