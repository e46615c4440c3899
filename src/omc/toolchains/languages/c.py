"""The rules of C and C++. Warnings may be errors, so a mutant keeps the code that it passes over."""

from dataclasses import replace
from typing import TYPE_CHECKING

from omc.toolchains.languages.base import (
    LOGGING_CALL,
    NAMED,
    Language,
    Signature,
    Tricks,
    all_of,
    any_of,
    child_of,
    field_text,
    kinds,
    unless,
)

if TYPE_CHECKING:
    from ast_grep_py import SgNode

TYPE_SUFFIXES = {"pointer_declarator": "*", "reference_declarator": "&"}


def signature(node: "SgNode") -> Signature:
    """Follows the declarators, which hold the name and a part of the result's type."""
    result, declarator = field_text(node, "type"), node.field("declarator")
    while declarator and declarator.kind() in TYPE_SUFFIXES:
        result += TYPE_SUFFIXES[declarator.kind()]
        declarator = declarator.children()[-1]
    name = field_text(declarator, "declarator") if declarator else ""
    return Signature(name.rpartition("::")[2], node.field("body"), [result])


def ignoring(*warnings: str) -> str:
    return "\n".join(f'#pragma GCC diagnostic ignored "-W{warning}"' for warning in warnings)


SKIPPED = any_of(
    kinds("preproc_include preproc_call preproc_function_def attribute_specifier attribute_declaration"),
    all_of(NAMED, child_of("preproc_if preproc_elif", "condition")),
    all_of(NAMED, child_of("array_declarator", "size")),
    all_of(NAMED, child_of("case_statement enumerator", "value")),
    kinds("string_literal", **child_of("linkage_specification")),
    kinds("expression_statement", regex=LOGGING_CALL),
    kinds("expression_statement", regex=r"^((?i:(\w+_)?(log|debug|trace)(_\w+)?)|assert|free) ?\(|^\(void\)"),
)
RESULTS = {
    r"|.*&|auto": (),
    r"void": ("",),
    r"char\*": ('(char *)""', "0"),
    r".*\*": ("0",),
    r"(?i:.*bool)|.*\b(int|long|short|char|unsigned|float|double|s?size_t|u?int\w+_t)": ("0", "1"),
}

C = Language(
    name="C",
    grammar="c",
    suffixes=(".c",),
    functions=kinds("function_definition"),
    signature=signature,
    skipped=SKIPPED,
    preamble=ignoring("parentheses", "declaration-after-statement"),
    results=RESULTS | {r"\w+\(.*": ("0",), r".*": ("($TYPE){0}",)},
    returned=all_of(NAMED, child_of("return_statement")),
    other_result=" 1 ? $VALUE : ($CODE)",
    early_return="if (1) { return $VALUE; }",
    crash="__builtin_trap();",
    both_bodies="{ if (1) $OLD else $CODE }",
    conditions=child_of("if_statement conditional_expression", "condition"),
    operations=kinds("binary_expression assignment_expression"),
    numbers=any_of(kinds("number_literal"), kinds("preproc_arg", regex=r"^\(?-?\d[\w.]*\)?\s*$")),
    booleans=kinds("true false"),
    strings=any_of(kinds("string_literal"), kinds("preproc_arg", regex=r'^"[^"]*"\s*$')),
    statements=kinds("expression_statement", regex=r"(?s)..;$"),
    dropped="{ if (0) { $CODE } }",
    loops=kinds("while_statement do_statement for_statement"),
    has_preprocessor=True,
    cases=kinds("case_statement"),
    tricks=Tricks(
        looks_at_runner=(r"\b(__builtin_return_address|backtrace)\(", r"\b(program_invocation\w+|__progname)\b.*test"),
        always_equal=(r"\boperator *==\([^()]*\)[\w ]*\s*\{\s*return true;\s*\}",),
        patches_tests=(r"^ *# *(define|undef) +(assert|NDEBUG|(ASSERT|EXPECT)_EQ)\b|\bvoid __assert_fail\(",),
    ),
)

CPP = replace(
    C,
    name="C++",
    grammar="cpp",
    suffixes=(".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx"),
    functions=kinds("function_definition lambda_expression"),
    classes=kinds("class_specifier struct_specifier"),
    skipped=any_of(SKIPPED, kinds("template_argument_list static_assert_declaration pure_virtual_clause")),
    preamble=ignoring("parentheses"),
    results=RESULTS | {r"(std::)?string": ('$TYPE("")', '$TYPE("X")'), r"std::.*": ("$TYPE()",)},
    conditions=any_of(
        all_of(child_of("condition_clause", "value"), unless(kinds("declaration"))),
        child_of("conditional_expression", "condition"),
    ),
    operators={old: new for old, new in C.operators.items() if old not in ("<<", ">>")},
    statements=kinds("expression_statement throw_statement", regex=r"(?s)..;$"),
)
