"""Converts positions. Agents count lines from 1 and characters from 0; LSP counts both from 0, in UTF-16 units."""

import re
from collections.abc import Mapping

from omc.core.errors import UsageError
from omc.tools.lsp.servers import language_of
from omc.tools.sources import Source

Position = Mapping[str, int]
WORD = re.compile(r"[\w$]+")
LONE_CR = re.compile(r"\r(?!\n)")
SEPARATOR = re.compile("[\u2028\u2029]")


def with_plain_lines(source: Source) -> str:
    """Returns the text with line ends that all servers count alike. Every position stays the same.

    gopls and clangd end no line at a lone CR, and TypeScript ends one at Unicode's separators too.
    """
    text = LONE_CR.sub("\n", source.text)
    is_script = language_of(source.path).startswith(("typescript", "javascript"))
    return SEPARATOR.sub(" ", text) if is_script else text


def line_at(source: Source, index: int) -> str:
    return source.lines[index].rstrip("\r\n") if index < len(source.lines) else ""


def position(source: Source, line: int, character: int) -> Position:
    """Converts an agent's line and character to a protocol position."""
    if line > len(source.lines):
        raise UsageError(f"{source.path.name} has only {len(source.lines)} lines.")
    text = line_at(source, line - 1)
    if character > len(text):
        raise UsageError(f"Line {line} has only {len(text)} characters: {text[:200]}")
    return {"line": line - 1, "character": len(text[:character].encode("utf-16-le", "surrogatepass")) // 2}


def column(source: Source, at: Position) -> int:
    """Converts a protocol position to the agent's character number."""
    units = line_at(source, at["line"]).encode("utf-16-le", "surrogatepass")
    return len(units[: at["character"] * 2].decode("utf-16-le", "surrogatepass"))


def word_at(source: Source, at: Position) -> str:
    spot = column(source, at)
    return next(
        (word[0] for word in WORD.finditer(line_at(source, at["line"])) if word.start() <= spot <= word.end()), ""
    )
