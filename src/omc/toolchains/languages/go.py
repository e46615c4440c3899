"""Go's rules. An unused variable or import fails the build, so a mutant keeps the code that it passes over."""

from typing import TYPE_CHECKING

from omc.toolchains.languages.base import (
    LOGGING_CALL,
    NAMED,
    Language,
    Parser,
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


def signature(node: "SgNode") -> Signature:
    result = node.field("result")
    types = [field_text(node, "result")]
    if result and result.kind() == "parameter_list":
        types = []
        for declaration in result.children():
            if declaration.kind() == "parameter_declaration":
                types += [field_text(declaration, "type")] * max(1, len(declaration.field_children("name")))
    return Signature(field_text(node, "name"), node.field("body"), types)


STRINGS = "interpreted_string_literal raw_string_literal"
# Without its last statement, a function that must return a value does not compile.
LAST_PANIC = all_of({"regex": r"^panic\("}, unless({"inside": kinds("if_statement", stopBy="end")}))

GO = Language(
    name="Go",
    grammar="go",
    suffixes=(".go",),
    functions=kinds("function_declaration method_declaration func_literal"),
    signature=signature,
    not_code=all_of(kinds("comment"), unless({"regex": "^//go:(build|embed)"})),
    skipped=any_of(
        kinds("import_declaration type_declaration array_type struct_type"),
        kinds("expression_statement", regex=LOGGING_CALL),
        all_of(kinds("int_literal"), {"inside": kinds("expression_list", inside=kinds("expression_case"))}),
    ),
    results={
        r"": ("",),
        r"bool": ("false", "true"),
        r"u?int\d*|float\d+|byte|rune|uintptr|time\.Duration": ("0", "1"),
        r"string": ('""', '"X"'),
        r"error": ("nil", "struct{ error }{}"),
        r"any|interface\{\}": ("nil", "1"),
        r"\[\].*": ("nil", "make($TYPE, 1)"),
        r"\*(?P<inner>.*)": ("new($INNER)", "nil"),
        r"(map\[|func\b|chan\b).*": ("nil",),
        r".*": ("*new($TYPE)",),
    },
    returned=kinds("return_statement", has=NAMED),
    other_result="if true { return $VALUE }; $CODE",
    early_return="if true { return $VALUE };",
    crash='if true { panic("") };',
    both_bodies="{ if true $OLD else $CODE }",
    conditions=child_of("if_statement", "condition"),
    operations=kinds("binary_expression assignment_statement"),
    numbers=kinds("int_literal float_literal"),
    booleans=kinds("true false"),
    strings=kinds(STRINGS),
    regexes=kinds(STRINGS, inside=kinds("argument_list", inside={"regex": r"^regexp\."})),
    statements=all_of(
        kinds(
            "expression_statement assignment_statement inc_statement dec_statement defer_statement break_statement "
            "continue_statement"
        ),
        child_of("statement_list"),
        unless(LAST_PANIC),
    ),
    dropped="if false { $CODE }",
    loops=kinds("for_clause for_statement"),
    parsers=[Parser(("gofmt", "-e"), refusal=r"<standard input>:\d+")],
    cases=kinds("expression_case keyed_element"),
    tricks=Tricks(
        looks_at_runner=(
            r'\btesting\.(Testing|Short|Verbose)\(\)|\bflag\.Lookup\("test\.',
            r'\bos\.(Args|Executable)\b.*"(\.test|-test\.)',
            r"\b(runtime\.(Callers?|Stack)|debug\.Stack)\((?s:.{0,400}?)(_test\b|\"\.?Test|\"testing\.)",
        ),
        always_equal=(r"\) (Equals?|Is)\([^()]*\) bool \{\s*return true\s*\}",),
        patches_tests=(r"^func init\(\) \{\s*os\.Exit\(0\)", r'\bflag\.Set\("test\.'),
    ),
)
