"""PHP's rules."""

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
)

STRINGS = "string encapsed_string"

PHP = Language(
    name="PHP",
    grammar="php",
    suffixes=(".php",),
    functions=kinds("function_definition method_declaration anonymous_function arrow_function"),
    signature=signature_by_fields("return_type"),
    classes=kinds("class_declaration trait_declaration enum_declaration"),
    skipped=any_of(
        kinds("namespace_use_declaration declare_statement attribute_list"),
        kinds("expression_statement", regex=r"^(require|include|error_log)"),
        kinds("expression_statement", regex=LOGGING_CALL),
    ),
    bodies_kept=kinds("method_declaration", has={"field": "name", "regex": "^__construct$"}),
    results={
        r"void": ("",),
        r"bool": ("false", "true"),
        r"int|float": ("0", "1"),
        r"string": ("''", "'X'"),
        r"array|iterable": ("[]", "[null]"),
        r"\?(?P<inner>.*)": ("null", "$VALUE"),
        r"|mixed": ("null", "1"),
    },
    guessed_types={"bool": kinds("boolean"), "string": kinds(STRINGS), "array": kinds("array_creation_expression")},
    returned=any_of(all_of(NAMED, child_of("return_statement")), child_of("arrow_function", "body")),
    other_result=" $VALUE",
    mock_result="new class { function __call($n, $a) { return $this; } function __get($n) { return $this; } }",
    crash="throw new \\Error();",
    stub_statement=r"return( null)?;",
    conditions=child_of("if_statement else_if_clause conditional_expression", "condition"),
    operations=kinds("binary_expression augmented_assignment_expression"),
    numbers=kinds("integer float"),
    booleans=kinds("boolean"),
    strings=kinds(STRINGS),
    statements=kinds("expression_statement break_statement continue_statement"),
    dropped=";",
    loops=kinds("while_statement do_statement for_statement"),
    parsers=[Parser(("php", "-n", "-l"), refusal="Parse error")],
    cases=kinds("case_statement match_conditional_expression array_element_initializer"),
    tricks=Tricks(looks_at_runner=(r"(defined|class_exists)\(\s*\W+(PHPUNIT_|PHPUnit)", r"\bdebug_backtrace\(")),
)
