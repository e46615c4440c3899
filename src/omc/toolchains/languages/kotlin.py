"""Kotlin's rules."""

from typing import TYPE_CHECKING

from omc.toolchains.languages.base import (
    LAST,
    LOGGING_CALL,
    NAMED,
    Language,
    Signature,
    Tricks,
    all_of,
    any_of,
    child_of,
    kinds,
    unless,
)
from omc.toolchains.languages.java import JAVA

if TYPE_CHECKING:
    from ast_grep_py import SgNode


def signature(node: "SgNode") -> Signature:
    """The grammar has no fields. A function with a block and no declared type returns Unit."""
    parts = node.children()
    name = next((part.text() for part in parts if part.kind() == "simple_identifier"), "")
    body = next((part for part in parts if part.kind() == "function_body"), None)
    declared = [after.text() for part in parts if part.kind() == ":" and (after := part.next())]
    return Signature(name, body, declared or ["Unit" if body and body.text().startswith("{") else ""])


# The last statement of a lambda, or of a branch that is assigned or returned, gives its value.
IS_A_VALUE = all_of(LAST, {"inside": kinds("lambda_literal property_declaration jump_expression", stopBy="end")})

KOTLIN = Language(
    name="Kotlin",
    grammar="kotlin",
    suffixes=(".kt",),
    functions=kinds("function_declaration"),
    signature=signature,
    classes=kinds("class_declaration object_declaration"),
    not_code=kinds("line_comment multiline_comment"),
    skipped=any_of(
        kinds("import_list package_header annotation file_annotation"), kinds("call_expression", regex=LOGGING_CALL)
    ),
    results={
        r"Unit": ("Unit",),
        r"Boolean": ("false", "true"),
        r"Int|Long|Short|Byte": ("0", "1"),
        r"Double": ("0.0", "1.0"),
        r"String": ('""', '"X"'),
        r"(?P<inner>.*)\?": ("null", "$VALUE"),
        r"(List|Collection|Iterable)<.*>": ("emptyList()",),
        r"Set<.*>": ("emptySet()",),
        r"Map<.*>": ("emptyMap()",),
    },
    returned=any_of(
        all_of(NAMED, {"inside": kinds("jump_expression", regex=r"^return ")}),
        all_of(NAMED, {"inside": kinds("function_body", regex="^=")}),
    ),
    early_return="if (true) return $VALUE;",
    crash='if (true) error("");',
    stub_statement=r"TODO\(.*",
    # After a negated test of a type or of null, the compiler no longer casts by itself.
    conditions=all_of(child_of("if_expression", "condition"), unless({"regex": r"\b(is|null)\b"})),
    operations=all_of(
        kinds(
            "additive_expression multiplicative_expression comparison_expression equality_expression "
            "conjunction_expression disjunction_expression assignment"
        ),
        unless({"regex": r"\b(is|null)\b"}),
    ),
    numbers=kinds("integer_literal real_literal hex_literal"),
    booleans=kinds("boolean_literal"),
    strings=kinds("string_literal"),
    statements=all_of(kinds("call_expression assignment"), child_of("statements"), unless(IS_A_VALUE)),
    loops=kinds("while_statement do_while_statement"),
    cases=kinds("when_entry"),
    tricks=Tricks(
        looks_at_runner=(*JAVA.tricks.looks_at_runner, r"(Throwable\(\)|Exception\(\)|currentThread\(\))\.stackTrace"),
        always_equal=(r"fun equals\([^)]*\)(: Boolean)?\s*(=|\{\s*return) true\s*(\}|$)",),
    ),
)
