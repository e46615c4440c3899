"""`Language`: the rules for one programming language, and helpers to write them.

A `Rule` is an ast-grep rule. In a template, `$CODE` stands for the code that is replaced, and `$VALUE` for a result.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ast_grep_py import SgNode

Rule = Mapping[str, Any]

SWAPPED_OPERATORS = {
    "+": "-", "-": "+", "*": "+", "/": "*", "%": "*", "<<": ">>", ">>": "<<", "&": "|", "|": "&", "^": "|",
    "==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": "<=", "<=": "<", ">": ">=", ">=": ">",
    "&&": "||", "||": "&&", "and": "or", "or": "and", "+=": "-=", "-=": "+=", "*=": "+=", "/=": "*=", "|=": "&=",
}  # fmt: skip
LOGGING_CALL = (
    r"^([\w$]+(\(\))?(\.|->|::))*[$@_]*(?i:log|logger|logging|slog|console|warnings)(\(\))?(\.|->|::)"
    r"(?i:log|trace|debug|info|warn|error|exception|critical|fine|print)"
)


def kinds(names: str, **conditions: Any) -> Rule:
    """Matches a node of any of these kinds, separated by spaces, that meets the further conditions."""
    return {"any": [{"kind": name} for name in names.split()], **conditions}


def child_of(parents: str, field_name: str | None = None) -> Rule:
    """Matches a node whose parent is of one of these kinds, and holds it in the given field."""
    return {"inside": kinds(parents, field=field_name) if field_name else kinds(parents)}


def any_of(*rules: Rule) -> Rule:
    return {"any": list(rules)}


def all_of(*rules: Rule) -> Rule:
    return {"all": list(rules)}


def unless(rule: Rule) -> Rule:
    return {"not": rule}


NAMED = {"pattern": "$_"}
"""Matches any node but keywords and punctuation."""
LAST = {"nthChild": {"position": 1, "reverse": True}}


@dataclass(frozen=True)
class Signature:
    """The parts of a function."""

    name: str
    """Empty if it has none."""
    body: "SgNode | None"
    result_types: Sequence[str] = ("",)
    """The declared type of each value that it returns. An empty string stands for a type that is not declared."""


def field_text(node: "SgNode", name: str) -> str:
    child = node.field(name)
    return child.text() if child else ""


def signature_by_fields(result_field: str) -> Callable[["SgNode"], Signature]:
    """Reads functions in a grammar that has the fields `name`, `body` and `result_field`."""
    return lambda node: Signature(field_text(node, "name"), node.field("body"), [field_text(node, result_field)])


@dataclass(frozen=True)
class Parser:
    """A program of the language that checks a file's syntax and runs none of it."""

    command: tuple[str, ...]
    """The file is on its standard input, and in its folder as `source` with the language's first suffix."""
    refusal: str
    """A regular expression for its output when it fails over the syntax."""


@dataclass(frozen=True)
class Tricks:
    """Regular expressions for code that a product seldom needs, but that can make a test pass.

    They are tried on the text without its comments. A match that starts inside a string does not count.
    """

    looks_at_runner: Sequence[str] = ()
    always_equal: Sequence[str] = ()
    patches_tests: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Language:
    """How to read and mutate one language. Leave out a rule, and there are no mutants of that kind."""

    name: str
    grammar: str
    """ast-grep's name for the language."""
    suffixes: tuple[str, ...]

    # Structure

    functions: Rule
    signature: Callable[["SgNode"], Signature]
    classes: Rule | None = None
    not_code: Rule = field(default_factory=lambda: kinds("comment"))
    """Comments and docstrings."""
    skipped: Rule | None = None
    """Code that gets no mutants: imports, types and logging calls."""
    tests: Rule | None = None
    """Tests inside the product's own files. They get no mutants either."""
    bodies_kept: Rule | None = None
    """Functions that cannot be made to return early, such as constructors."""
    generators: Rule | None = None
    """Functions that must return nothing, whatever type they declare."""
    has_significant_indentation: bool = False
    preamble: str = ""
    """The first lines of every mutant, which turn off the compiler's objections to it."""

    # Results

    results: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By a regular expression for a type, its default value and then another. The first that matches counts.

    `$TYPE` stands for the type, and `$VALUE` for a value of the type in the group `inner`.
    An empty value returns nothing.
    """
    guessed_types: Mapping[str, Rule] = field(default_factory=dict)
    """For functions that declare no type: a type, and the expressions that have it."""
    returned: Rule | None = None
    """The expressions that functions return."""
    other_result: str = "$VALUE"
    """A template for what stands in place of such an expression."""
    mock_result: str = ""
    """An object that has every attribute and method. It is returned where a plain value only crashes the tests."""
    early_return: str = "return $VALUE;"
    """A template for a statement at the start of a body. What follows it must still compile."""
    crash: str = ""
    """A statement that fails. It is the last resort for a stub that has no other result to give."""
    stub_statement: str = r"(?!)"
    """A regular expression for a statement that only fills an empty body."""
    both_bodies: str = ""
    """A template for a body that runs `$OLD` and still mentions `$CODE`, where unused names fail the build."""

    # Expressions and statements

    conditions: Rule | None = None
    negation: str = "!($CODE)"
    operations: Rule | None = None
    """Nodes that have a left side, an operator and a right side."""
    operators: Mapping[str, str] = field(default_factory=SWAPPED_OPERATORS.copy)
    numbers: Rule | None = None
    booleans: Rule | None = None
    strings: Rule | None = None
    regexes: Rule | None = None
    """Literals, strings among them, that hold a regular expression."""
    statements: Rule | None = None
    """The calls, assignments and throws that can be dropped."""
    dropped: str = "if (false) { $CODE }"
    loops: Rule | None = None
    """Loops with a condition. Their counters are left alone, since a mutant that never ends tells nothing."""

    # Syntax errors

    parsers: Sequence[Parser] = ()
    """They are asked only about a file that the grammar refuses. It is enough that one accepts it."""
    dialects: str = r"(?!)"
    """A regular expression for signs of a dialect or version that neither the grammar nor those parsers may know."""
    similar_grammar: str = ""
    """The grammar of a language that such files are sometimes really in. A file that it accepts has no error."""
    has_preprocessor: bool = False

    # Hints

    cases: Rule | None = None
    """The arms of a switch, and the entries of a table."""
    tricks: Tricks = Tricks()
