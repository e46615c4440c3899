"""The rules of C#."""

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
from omc.toolchains.languages.java import GUARDED

if TYPE_CHECKING:
    from ast_grep_py import SgNode


def signature(node: "SgNode") -> Signature:
    """A property counts as a function. Its accessors are no body that could return early."""
    result = field_text(node, "returns") or field_text(node, "type")
    is_async = any(child.text() == "async" for child in node.children())
    return Signature(field_text(node, "name"), node.field("body"), [f"async {result}" if is_async else result])


STRINGS = "string_literal verbatim_string_literal interpolated_string_expression"

CSHARP = Language(
    name="C#",
    grammar="csharp",
    suffixes=(".cs",),
    functions=kinds(
        "method_declaration constructor_declaration local_function_statement property_declaration lambda_expression"
    ),
    signature=signature,
    classes=kinds("class_declaration struct_declaration record_declaration"),
    skipped=any_of(
        kinds("using_directive attribute_list"),
        kinds("expression_statement", regex=LOGGING_CALL),
        kinds("integer_literal", **child_of("constant_pattern")),
    ),
    bodies_kept=any_of(
        kinds("constructor_declaration lambda_expression"),
        kinds("method_declaration local_function_statement", regex=r"\byield (return|break)|[(,] *out \w"),
    ),
    preamble="#pragma warning disable",
    results={
        r"": (),
        r"void|async (void|(Value)?Task)": ("",),
        r"async (Value)?Task<(?P<inner>.*)>": ("$VALUE", "$VALUE"),
        r"bool": ("false", "true"),
        r"u?(int|long|short)|s?byte|float|double|decimal": ("0", "1"),
        r"string\??": ('""', '"X"'),
        r".*": ("default",),
    },
    returned=all_of(NAMED, child_of("return_statement arrow_expression_clause")),
    other_result=" $VALUE",
    crash="throw new System.Exception();",
    conditions=all_of(child_of("if_statement conditional_expression", "condition"), unless({"regex": r"\b(is|out) "})),
    operations=kinds("binary_expression assignment_expression"),
    numbers=kinds("integer_literal real_literal"),
    booleans=kinds("boolean_literal"),
    strings=kinds(STRINGS),
    statements=any_of(
        all_of(kinds("expression_statement"), unless({"regex": r"^[a-z]\w* = "})),
        all_of(kinds("throw_statement"), GUARDED),
    ),
    dropped="{ }",
    loops=kinds("while_statement do_statement for_statement"),
    has_preprocessor=True,
    cases=kinds("switch_section switch_expression_arm"),
    tricks=Tricks(
        looks_at_runner=(r"new StackTrace\(|Environment\.StackTrace", r'(?i)"(xunit|nunit|testhost)[\w.]*"'),
        always_equal=(r"bool (Equals|operator *==)\([^)]*\)\s*(=>|\{\s*return) true;",),
    ),
)
