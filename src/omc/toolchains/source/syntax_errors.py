"""Finds the syntax errors that are certain.

The grammars lag behind their languages and know no macros, so an error in the tree only raises the question. The
language's own parser answers it. Where there is none, only what no version of a language allows counts.
"""

import ast
import os
import re
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ast_grep_py import SgNode

from omc.core import programs
from omc.toolchains.languages.base import Language, Parser, kinds
from omc.toolchains.source.parsed import ParsedFile, is_readable, language_of, lines_of, start_of

PARSER_SECONDS = 20
PARSER_VARIABLES = ("PATH", "HOME", "JAVA_HOME", "RUSTUP_HOME", "CARGO_HOME", "GOROOT")
NOT_MEANT_TO_PARSE = re.compile(
    r"(?i)(^|[/_.-])(templates?|tmpl|tpl|skeletons?|boilerplates?|blueprints?|scaffolds?|snippets?|fixtures?"
    r"|test[_-]?data|archetype-resources)[/_.-]|\{\{"
)
TEMPLATE_TAG = re.compile(r"\{%[- ]|<%[=\- _]|\{\{[#/]\w|\{\{-? ?(\.[A-Z]|cookiecutter)")
PLACEHOLDER = re.compile(r"\{\{ *[\w.|]+ *\}\}|\$\{\w+\}|@[A-Z_]+@")
# A merge conflict, a fence of Markdown, or a sentence.
NO_CODE = re.compile(r"^(<<<<<<< |>>>>>>> |```\w*\r?$|[A-Za-z]+( [a-z]+){5,}[.:]?\r?$)", re.M)
BRANCHES = re.compile(r"^\s*#\s*(el|if 0|define\b.*[{}(]\s*$)", re.M)
"""Directives with which the brackets of valid code need not match."""
NO_OPERATION = re.compile(r"\b(using|use|import|operator)\b|->[\w :<>]*\*|\)( const)? ?&&;")
"""Lines in which an operator's sign may be a wildcard, a pointer or a name."""
CLOSERS = {"(": ")", "[": "]", "{": "}"}
BINARY_OPERATORS = ("=", "+", "-", "*", "/", "%", "==", "!=", "===", "!==", "&&", "||", "+=", "-=")


class SyntaxProblem(NamedTuple):
    line: int
    message: str


def new_syntax_error(path: str, old: bytes, new: bytes) -> SyntaxProblem | None:
    """The reason why a file cannot be parsed, unless its old version could not be parsed either."""
    language = language_of(path)
    if not language or not is_readable(new) or NOT_MEANT_TO_PARSE.search(path):
        return None
    problem = _syntax_error(language, new)
    return problem if problem and is_readable(old) and not _syntax_error(language, old) else None


def _syntax_error(language: Language, source: bytes) -> SyntaxProblem | None:
    file = ParsedFile(language, source)
    errors = _errors_in_tree(file)
    if language.grammar == "python":
        problem = _python_error(source, is_refused_by_grammar=bool(errors))
    elif errors:
        problem = _confirmed(file, source, errors)
    else:
        return None
    if not problem or TEMPLATE_TAG.search(file.text) or re.search(language.dialects, file.text):
        return None
    line = file.text.split("\n")[problem.line - 1 : problem.line]
    return None if PLACEHOLDER.search("".join(line)) and "`" not in line[0] else problem


def _errors_in_tree(file: ParsedFile) -> list[SgNode]:
    """What the grammar could not place, and the empty tokens that it had to make up."""
    empty = file.find({"regex": "^$"})
    made_up = [node for node in empty if not node.is_named() or "identifier" in node.kind()]
    return sorted([*file.find(kinds("ERROR")), *made_up], key=lambda node: lines_of(node)[0])


def _python_error(source: bytes, is_refused_by_grammar: bool) -> SyntaxProblem | None:
    """The project's Python may be another than omc's, so only wrong indentation needs no second opinion."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except SyntaxError as error:
        is_indentation = type(error) is IndentationError
        if (is_refused_by_grammar or is_indentation) and error.lineno and not error.msg.startswith("(unicode"):
            return SyntaxProblem(error.lineno, error.msg)
    except (ValueError, RecursionError, MemoryError):
        pass
    return None


def _confirmed(file: ParsedFile, source: bytes, errors: Sequence[SgNode]) -> SyntaxProblem | None:
    similar = file.language.similar_grammar
    if similar and not _errors_in_tree(ParsedFile(replace(file.language, grammar=similar), source)):
        return None
    answers = []
    for parser in file.language.parsers:
        answers.append(_is_accepted(parser, source, file.language.suffixes[0]))
        if answers[-1]:
            return None
    impossible = next(_impossible(file, errors), None)
    if impossible or not answers or None in answers:
        return impossible
    return SyntaxProblem(lines_of(errors[0])[0], "invalid syntax")


def _is_accepted(parser: Parser, source: bytes, suffix: str) -> bool | None:
    """What the language's own parser says. None if it is not installed, or fails for another reason."""
    if not (program := shutil.which(parser.command[0])):
        return None
    # In an empty folder and without the user's options, it loads nothing of the project.
    env = {name: os.environ[name] for name in PARSER_VARIABLES if name in os.environ}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"source{suffix}").write_bytes(source)
        try:
            done = programs.run(
                [program, *parser.command[1:]],
                input=source,
                cwd=folder,
                env=env | {"RUSTUP_AUTO_INSTALL": "0"},
                capture_output=True,
                timeout=PARSER_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired):
            return None
    if not done.returncode:
        return True
    return False if re.search(parser.refusal, (done.stderr + done.stdout).decode(errors="replace")) else None


def _impossible(file: ParsedFile, errors: Sequence[SgNode]) -> Iterator[SyntaxProblem]:
    """What no macro and no newer version of a language explains."""
    error_lines = {line for node in errors for line in lines_of(node)}
    macro_lines = _macro_lines(file)
    tokens = [token for token in _tokens(file) if lines_of(token)[0] not in macro_lines]
    for found in NO_CODE.finditer(file.text):
        line = file.text.count("\n", 0, found.start()) + 1
        if line in error_lines and any(start_of(token) == found.start() for token in tokens):
            yield SyntaxProblem(line, "this line is no code")
    for token in tokens:
        parent = token.parent()
        if token.kind() in ("'", '"') and parent and parent.kind() == "ERROR" and _stands_alone(file, token):
            yield SyntaxProblem(lines_of(token)[0], "a string is never closed")
    # After an error the grammar may misread a string, so the text itself has to be out of balance too.
    is_unbalanced = any(file.text.count(opener) != file.text.count(closer) for opener, closer in CLOSERS.items())
    if is_unbalanced and not (file.language.has_preprocessor and BRANCHES.search(file.text)):
        yield from _unmatched_brackets(tokens)
    for token, following in pairwise(tokens):
        lacks_operand = token.kind() in BINARY_OPERATORS and following.kind() in (";", "}")
        is_at_an_error = lacks_operand and not error_lines.isdisjoint([*lines_of(token), *lines_of(following)])
        if is_at_an_error and not NO_OPERATION.search(_line_of(file, token)):
            yield SyntaxProblem(lines_of(token)[0], f"nothing follows {token.kind()}")
    for node in errors:
        parent = node.parent()
        if node.kind() == ";" and parent and parent.kind() == "return_statement" and "(" not in parent.text():
            yield SyntaxProblem(lines_of(node)[0], "a semicolon is missing")


def _stands_alone(file: ParsedFile, quote: SgNode) -> bool:
    """Whether it follows an operator, and is the only one on its line. In a lifetime or in JSX it may be alone."""
    line = _line_of(file, quote)
    is_a_value = re.search(rf"([=(]|return) ?{quote.kind()}", line) and not line.endswith("\\")
    return bool(is_a_value) and line.count(quote.kind()) == 1


def _macro_lines(file: ParsedFile) -> set[int]:
    """The lines that a backslash joins. The grammar ends such a macro early, at its first comment."""
    lines = file.text.split("\n") if file.language.has_preprocessor else []
    continued = {number for number, line in enumerate(lines, 1) if line.rstrip().endswith("\\")}
    return continued | {number + 1 for number in continued}


def _line_of(file: ParsedFile, token: SgNode) -> str:
    return file.text.split("\n")[lines_of(token)[0] - 1].rstrip()


def _tokens(file: ParsedFile) -> Iterator[SgNode]:
    """The tokens that are really in the file, in order."""
    pending = [file.root]
    while pending:
        node = pending.pop()
        if not node.is_leaf():
            pending += reversed(file.code_in(node))
        elif node.text():
            yield node


def _unmatched_brackets(tokens: Sequence[SgNode]) -> Iterator[SyntaxProblem]:
    still_open: list[SgNode] = []
    for token in tokens:
        if token.is_named():
            continue
        for character in token.text():  # a token such as `${` or `[[` holds brackets too
            if character in CLOSERS:
                still_open.append(token)
            elif character in CLOSERS.values():
                if not still_open:
                    yield SyntaxProblem(lines_of(token)[0], f"{character} closes nothing")
                    return
                still_open.pop()
    if still_open:
        yield SyntaxProblem(lines_of(still_open[-1])[0], f"{still_open[-1].text()} is never closed")
