"""Rust's rules. A crate may deny warnings, so a mutant keeps the code that it passes over."""

from omc.toolchains.languages.base import (
    LAST,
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

COMMENTS = "line_comment block_comment"
TEST_ATTRIBUTE = kinds("attribute_item", regex=r"^#\[(cfg\((all\()?test\b|(\w+::)*(test|bench|rstest)\b)")
TEST_CODE = {"follows": {**TEST_ATTRIBUTE, "stopBy": unless(kinds(f"attribute_item {COMMENTS}"))}}
IN_IF = {"inside": kinds("block", inside=all_of(kinds("if_expression"), unless({"has": kinds("else_clause")})))}
LAST_EXPRESSION = all_of(
    LAST,
    {"inside": kinds("block", inside=kinds("function_item", has={"field": "return_type", **NAMED}))},
    unless({"regex": ";$"}),
    unless(kinds(COMMENTS)),
)
STRINGS = "string_literal raw_string_literal"

RUST = Language(
    name="Rust",
    grammar="rust",
    suffixes=(".rs",),
    functions=kinds("function_item closure_expression"),
    signature=signature_by_fields("return_type"),
    classes=kinds("impl_item trait_item"),
    not_code=kinds(COMMENTS),
    skipped=any_of(
        kinds("use_declaration attribute_item inner_attribute_item macro_definition array_type type_arguments"),
        kinds("extern_modifier enum_variant_list"),
        kinds(
            "macro_invocation",
            regex=r"^(\w+::)*(trace|debug|info|warn|error|log|dbg|debug_assert\w*|cfg|env|option_env|include\w*)!",
        ),
        all_of(kinds("integer_literal"), any_of(child_of("field_expression"), {"follows": {"regex": r"^[.;]$"}})),
        all_of(kinds("integer_literal boolean_literal"), {"inside": kinds("match_pattern", stopBy="end")}),
    ),
    tests=all_of(kinds("mod_item function_item impl_item const_item static_item macro_definition"), TEST_CODE),
    bodies_kept=kinds("closure_expression"),
    results={
        r"": ("",),
        r"\(\)": ("()",),
        r"bool": ("false", "true"),
        r"[iu](\d+|size)": ("0", "1"),
        r"f\d+": ("0.0", "1.0"),
        r"char": ("'0'", "'X'"),
        r"String": ("String::new()", 'String::from("X")'),
        r"&('\w+ )?str": ('""', '"X"'),
        r"&('\w+ )?\[[^;]*\]": ("&[]",),
        r"Cow<.*str>": ('"".into()', '"X".into()'),
        r"Vec<(?P<inner>.*)>": ("Vec::new()", "Vec::from([$VALUE])"),
        r"Option<(?P<inner>.*)>": ("None", "Some($VALUE)"),
        r"(\w+::)*fmt::Result": ("Ok(())",),
        r"(\w+::)*Result<(?P<inner>\(\)|[^,<]*(<[^<>]*>)?)(,.*)?>": ("Ok($VALUE)", "Ok($VALUE)"),
        r"(\w+::)*(Hash|BTree)(Map|Set)<.*>|PathBuf|Duration": ("Default::default()",),
    },
    returned=any_of(all_of(NAMED, child_of("return_expression")), LAST_EXPRESSION),
    other_result="if true { $VALUE } else { $CODE }",
    early_return="if true { return $VALUE; }",
    crash="if true { panic!(); }",
    stub_statement=r"(todo|unimplemented)!\(.*",
    both_bodies="{ if true $OLD else $CODE }",
    conditions=all_of(child_of("if_expression match_pattern", "condition"), unless(kinds("let_condition let_chain"))),
    operations=all_of(
        kinds("binary_expression compound_assignment_expr"),
        unless({"has": kinds("reference_expression", field="right")}),
    ),
    numbers=kinds("integer_literal float_literal"),
    booleans=kinds("boolean_literal"),
    strings=kinds(STRINGS),
    regexes=kinds(STRINGS, inside=kinds("arguments", inside={"regex": r"^(\w+::)*Regex::new"})),
    statements=all_of(
        kinds("expression_statement", regex=";$"),
        any_of(unless({"regex": r"^(return|break|continue|panic!|bail!|unreachable!|todo!|unimplemented!)"}), IN_IF),
    ),
    dropped="if false { $CODE }",
    loops=kinds("while_expression"),
    parsers=[Parser(("rustfmt", f"--edition={year}"), refusal=r"--> <stdin>") for year in (2021, 2015)],
    dialects=r"#!\[feature\(",
    cases=kinds("match_arm"),
    tricks=Tricks(
        looks_at_runner=(
            r"\bcfg!\((not\()?test\)|#\[cfg\(not\(test\)\)\]\s*(pub )?(fn|const|static|return|let|\{)",
            r'\bthread::current\(\)\s*\.name\(\).*test|"(RUST_TEST_\w+|NEXTEST\w*)"',
            r"\b(Backtrace::\w+|Location::caller|current_exe)\(\).*\"(test|deps)",
        ),
        always_equal=(r"\bfn eq\([^()]*\) -> bool \{\s*(return )?true;?\s*\}",),
        patches_tests=(r"\bmacro_rules! *assert(_eq|_ne)?\b",),
    ),
)
