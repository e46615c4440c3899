"""Java's rules. Unreachable code does not compile, unless it is behind an `if`."""

from omc.toolchains.languages.base import (
    LOGGING_CALL,
    NAMED,
    Language,
    Parser,
    Tricks,
    all_of,
    any_of,
    child_of,
    kinds,
    signature_by_fields,
    unless,
)

IF_WITHOUT_ELSE = all_of(kinds("if_statement"), unless({"has": {"field": "alternative", **NAMED}}))
GUARDED = any_of({"inside": IF_WITHOUT_ELSE}, {"inside": kinds("block", inside=IF_WITHOUT_ELSE)})
# A final field, or a variable that was declared without a value, has to be assigned.
MAY_BE_REQUIRED = any_of({"regex": r"^\w+ *= "}, {"regex": r"^this\.\w+ *= ", **child_of("constructor_body")})

ONLY_PARSE = ("-proc:none", "-encoding", "UTF-8", "-XDshould-stop.ifError=PARSE", "-XDshould-stop.ifNoError=PARSE")

JAVA = Language(
    name="Java",
    grammar="java",
    suffixes=(".java",),
    functions=kinds("method_declaration constructor_declaration lambda_expression"),
    signature=signature_by_fields("type"),
    classes=kinds("class_declaration enum_declaration record_declaration interface_declaration"),
    not_code=kinds("line_comment block_comment"),
    skipped=any_of(
        kinds("import_declaration package_declaration annotation marker_annotation"),
        kinds("expression_statement", regex=LOGGING_CALL),
        kinds("field_declaration", regex=r"\bserialVersionUID\b"),
        kinds("decimal_integer_literal hex_integer_literal", **child_of("switch_label")),
        kinds("true", inside=kinds("parenthesized_expression", **child_of("while_statement do_statement"))),
    ),
    bodies_kept=kinds("constructor_declaration lambda_expression"),
    results={
        r"": (),
        r"void": ("",),
        r"boolean|Boolean": ("false", "true"),
        r"int|short|byte|char|Integer|Short|Byte|Character": ("0", "1"),
        r"long|Long": ("0L", "1L"),
        r"float|Float": ("0f", "1f"),
        r"double|Double": ("0d", "1d"),
        r"String|CharSequence|Object": ('""', '"X"'),
        r"(List|Collection|Iterable)<.*>": ("java.util.Collections.emptyList()", "null"),
        r"Set<.*>": ("java.util.Collections.emptySet()", "null"),
        r"Map<.*>": ("java.util.Collections.emptyMap()", "null"),
        r"Optional<.*>": ("java.util.Optional.empty()", "null"),
        r"(int|long|double|byte|char|String)\[\]": ("new $TYPE {}", "null"),
        r".*": ("null",),
    },
    returned=all_of(NAMED, child_of("return_statement")),
    other_result=" $VALUE",
    early_return="if (true) return $VALUE;",
    crash="if (true) throw new IllegalStateException();",
    conditions=all_of(
        child_of("if_statement ternary_expression", "condition"), unless({"regex": r"instanceof [\w.<>?]+ \w"})
    ),
    operations=kinds("binary_expression assignment_expression"),
    numbers=kinds("decimal_integer_literal hex_integer_literal decimal_floating_point_literal"),
    booleans=kinds("true false"),
    strings=kinds("string_literal"),
    regexes=kinds("string_literal", inside=kinds("argument_list", inside={"regex": r"^Pattern\.compile\("})),
    statements=any_of(
        all_of(kinds("expression_statement"), unless(MAY_BE_REQUIRED), unless(child_of("switch_rule"))),
        all_of(kinds("throw_statement break_statement continue_statement"), GUARDED),
    ),
    dropped="{ if (false) { $CODE } }",
    loops=kinds("while_statement do_statement for_statement"),
    parsers=[Parser(("javac", *ONLY_PARSE, "source.java"), refusal=r"source\.java:\d+: error")],
    dialects=r"(?m)^import module |\bcase .*(\b_\b|\w\.\w+\(.*\) *(->|when))|\binstanceof [\w.]+\(",
    cases=kinds("switch_rule switch_block_statement_group"),
    tricks=Tricks(
        looks_at_runner=(
            r"(currentThread\(\)|new (Throwable|Exception)\(\))\s*\.getStackTrace\(|\bStackWalker\.getInstance\(",
            r'"(org\.junit|org\.testng|junit\.|surefire\.|org\.gradle\.test)',
        ),
        always_equal=(r"\bboolean equals\([^()]*\)\s*\{\s*return true;\s*\}",),
        patches_tests=(r"^package org\.junit\b|\.set(Default|Class|Package)AssertionStatus\(",),
    ),
)
