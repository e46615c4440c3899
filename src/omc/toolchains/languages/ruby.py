"""Ruby's rules."""

from omc.toolchains.languages.base import (
    LAST,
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

METHODS = "method singleton_method"
IN_METHOD = {"inside": kinds(METHODS, stopBy="end")}

RUBY = Language(
    name="Ruby",
    grammar="ruby",
    suffixes=(".rb",),
    functions=kinds(METHODS),
    signature=signature_by_fields("result"),
    classes=kinds("class module"),
    skipped=any_of(
        kinds("call", regex=r"^(require|require_relative|autoload|warn|sig)\b"), kinds("call", regex=LOGGING_CALL)
    ),
    bodies_kept=kinds("method", regex=r"^def initialize\b"),
    results={r"bool": ("false", "true"), r"int": ("0", "1"), r"str": ('""', '"X"'), r".*": ("nil", "1")},
    guessed_types={"bool": kinds("true false"), "int": kinds("integer float"), "str": kinds("string")},
    returned=any_of(
        all_of(kinds("argument_list"), child_of("return")),
        all_of(LAST, unless(kinds("rescue ensure return")), {"inside": kinds("body_statement", **child_of(METHODS))}),
        all_of(NAMED, child_of(METHODS, "body"), unless(kinds("body_statement"))),
    ),
    mock_result='Class.new { def method_missing(name, *); name.to_s.start_with?("to_") ? super : self; end }.new',
    early_return="return $VALUE",
    crash="raise",
    stub_statement=r"nil|return( nil)?",
    conditions=child_of("if unless elsif if_modifier unless_modifier conditional", "condition"),
    operations=kinds("binary operator_assignment"),
    numbers=kinds("integer float"),
    booleans=kinds("true false"),
    strings=kinds("string"),
    regexes=kinds("regex"),
    statements=all_of(
        kinds("call assignment operator_assignment"),
        any_of(child_of("body_statement then else block_body"), child_of("if_modifier unless_modifier", "body")),
        IN_METHOD,
    ),
    dropped="nil",
    loops=kinds("while until"),
    parsers=[Parser(("ruby", "--disable-gems", "-c"), refusal=r"(?i)syntax ?error")],
    cases=kinds("when pair"),
    tricks=Tricks(
        looks_at_runner=(
            r"defined\?[( ]*(::)?(RSpec|Minitest|Test::Unit)\b",
            r"\bcaller(_locations)?\b.*(test|spec)",
            r"\.env\.test\?",
            r"(\$0|\$PROGRAM_NAME).*(test|spec)",
        ),
        always_equal=(r"def (==|eql\?)\s*\(?\*?\w*\)?\s*[;=]?\s*(return )?true\s*;?\s*(end|$)",),
        patches_tests=(r"(module|class) (::)?(Minitest|RSpec::(Matchers|Expectations)|Test::Unit)\b",),
    ),
)
