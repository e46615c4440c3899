"""The rules of JavaScript and TypeScript."""

from dataclasses import replace
from typing import TYPE_CHECKING

from omc.toolchains.languages.base import (
    LOGGING_CALL,
    NAMED,
    SWAPPED_OPERATORS,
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

# The field that names what a function without a name is assigned to.
NAME_FIELDS = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
}


def signature(node: "SgNode") -> Signature:
    name, parent = field_text(node, "name"), node.parent()
    if not name and parent and parent.kind() in NAME_FIELDS:
        name = field_text(parent, NAME_FIELDS[parent.kind()]).rpartition(".")[2].strip("\"'")
    return Signature(name, node.field("body"), [field_text(node, "return_type").lstrip(": ")])


SKIPPED = any_of(
    kinds("import_statement"),
    kinds("export_statement", has={"field": "source", "kind": "string"}),
    kinds("call_expression", regex=r"^(require|import)\("),
    kinds("expression_statement", regex=LOGGING_CALL),
    kinds("expression_statement", regex=r"^(debug\(|.use \w+.;?$)"),
    kinds("if_statement", regex=r"^if \(require\.main ===? module"),
)
TYPES = kinds(
    "type_annotation type_alias_declaration interface_declaration type_arguments type_parameters literal_type "
    "ambient_declaration function_signature"
)

JAVASCRIPT = Language(
    name="JavaScript",
    grammar="javascript",
    suffixes=(".js", ".jsx", ".mjs", ".cjs"),
    functions=kinds(
        "function_declaration function_expression generator_function generator_function_declaration arrow_function "
        "method_definition"
    ),
    signature=signature,
    classes=kinds("class_declaration class"),
    not_code=kinds("comment empty_statement"),
    skipped=SKIPPED,
    tests=kinds("if_statement", regex=r"^if \(import\.meta\.vitest\b"),
    bodies_kept=kinds("method_definition", has={"field": "name", "regex": "^constructor$"}),
    results={
        r"Promise<(?P<inner>.*)>": ("$VALUE", "$VALUE"),
        r"boolean|\w+ is .*": ("false", "true"),
        r"number": ("0", "1"),
        r"string": ('""', '"X"'),
        r".*\[\]|(Readonly)?Array<.*>": ("[]", "[null]"),
        r"object|Record<.*>|\{.*\}": ("({})", "({ X: 1 })"),
        r".*": ("undefined", "1"),
    },
    guessed_types={
        "boolean": any_of(
            kinds("true false"),
            kinds("unary_expression", regex="^!"),
            kinds("binary_expression", has={"field": "operator", "regex": r"^([=!]==?|[<>]=?|in|instanceof)$"}),
        ),
        "number": kinds("number"),
        "string": kinds("string template_string"),
        "unknown[]": kinds("array"),
        "object": kinds("object"),
    },
    returned=any_of(
        all_of(NAMED, child_of("return_statement")),
        all_of(child_of("arrow_function", "body"), unless(kinds("statement_block"))),
    ),
    other_result=" $VALUE",  # minified code has no space after `return`
    mock_result="(function mock() { return new Proxy(mock, { apply: mock, get: (_, key) => "
    'key === Symbol.toPrimitive ? () => "X" : key === "then" ? undefined : mock() }); })()',
    early_return="if (1) return $VALUE;",
    crash="throw new Error();",
    stub_statement=r"return( undefined| null)?;?",
    conditions=all_of(child_of("if_statement while_statement ternary_expression", "condition")),
    operations=kinds("binary_expression augmented_assignment_expression"),
    operators=SWAPPED_OPERATORS | {"**": "*", ">>>": "<<"},
    numbers=kinds("number"),
    booleans=kinds("true false"),
    strings=kinds("string template_string"),
    regexes=kinds("regex"),
    statements=any_of(
        kinds("throw_statement break_statement continue_statement"),
        all_of(
            kinds("expression_statement"),
            unless({"regex": r"^(super\(|(module\.)?exports\b|[(!;])"}),
            unless(all_of(child_of("program"), {"has": kinds("assignment_expression")})),
        ),
    ),
    dropped=";",
    loops=kinds("while_statement do_statement for_statement"),
    parsers=[Parser(("node", f"--input-type={kind}", "--check"), "SyntaxError") for kind in ("module", "commonjs")],
    # Flow, with or without its marker, and proposals that only Babel knows.
    dialects=r"@(no)?flow\b|\bimport type(of)? |\|> |(?m:^export (type \w|\w+ from ))",
    similar_grammar="tsx",
    cases=kinds("switch_case pair"),
    tricks=Tricks(
        looks_at_runner=(
            r"""["']?\b(JEST_WORKER_ID|NODE_TEST_CONTEXT|VITEST(_WORKER_ID|_POOL_ID)?|__vitest_\w+|AVA_PATH)\b""",
            r"""\b(NODE_ENV|MODE|npm_lifecycle_event)\W{0,2} *[=!]==? *["'`]test["'`]""",
            r"""["'`]test["'`] *[=!]==? *process\.env\b""",
            r"\btypeof (global(This)?\.)?(jest|vi|describe|it|expect|jasmine|mocha) *[=!]==? *.(undefined|function)",
            r"\bglobal(This)?\.(jest|describe|it|expect)\b(?! *=[^=])",
            r"(\b(execArgv|argv)\b|require\.(main|cache)|module\.parent).*[\"'`/.-](jest|mocha|vitest|-test|\.test)\b",
            r"\bError\([^()]*\)\)?\.stack\b|\barguments\.callee\.caller\b",
        ),
        always_equal=(
            r"\b(equals|asymmetricMatch)\b *([:=] *)?(function *)?\([^()]*\)(: boolean)?\s*"
            r"(=> *true\b(?! *[=&?])|(=> *)?\{\s*return true;?\s*\})",
        ),
        patches_tests=(
            r"""\b(assert|expect|chai|require\(["'](node:)?(assert|test)[\w/]*["']\))(\.\w+|\[.*\])+ *=(?![=>])""",
            r"\bglobal(This)?\.(expect|assert|test|it|describe) *=(?!=)|\bexpect\.(extend|addEqualityTesters)\(",
            r"""\bObject\.(assign|defineProperty)\(\s*(assert\b|expect\b|require\(["'](node:)?assert)""",
            r"""\.((strict|deep|deepStrict|to)Equal|toBe) *= *(\(.*\) *=>|function *\(.*\)) *(\{ *\}|true)""",
            r"""\bprocess\.on\(["']exit["'].*(exitCode *= *0|[eE]xit\(0\))""",
        ),
    ),
)

# A cast to `never` leaves the inferred result type as it was, so that the files which call the function still compile.
TYPESCRIPT = replace(
    JAVASCRIPT,
    name="TypeScript",
    grammar="typescript",
    suffixes=(".ts", ".mts", ".cts"),
    classes=kinds("class_declaration abstract_class_declaration class"),
    skipped=any_of(SKIPPED, TYPES),
    preamble="// @ts-nocheck",
    parsers=(),
    similar_grammar="",
    dialects=r"(?!)",
    other_result=" (1 ? $VALUE as never : ($CODE))",
    early_return="if (1) return $VALUE as never;",
)
TSX = replace(TYPESCRIPT, name="TSX", grammar="tsx", suffixes=(".tsx",))
