"""Python's rules."""

from omc.toolchains.languages.base import (
    LOGGING_CALL,
    NAMED,
    SWAPPED_OPERATORS,
    Language,
    Tricks,
    all_of,
    any_of,
    child_of,
    kinds,
    signature_by_fields,
    unless,
)

DOCSTRING = kinds("expression_statement", has=kinds("string concatenated_string"))
RUNNER_NAME = r"""["'](_?(?i:py\.?test)|unittest|nose2?\b|test_)"""
IN_FUNCTION = {"inside": kinds("function_definition", stopBy="end")}
ONLY_DECLARED = any_of(
    kinds("decorated_definition", has=kinds("decorator", regex=r"\b(overload|abstractmethod)$")),
    kinds("class_definition", has={"field": "superclasses", "regex": r"\bProtocol\b"}),
)

PYTHON = Language(
    name="Python",
    grammar="python",
    suffixes=(".py",),
    functions=kinds("function_definition lambda"),
    signature=signature_by_fields("return_type"),
    classes=kinds("class_definition"),
    not_code=any_of(kinds("comment line_continuation"), DOCSTRING),
    skipped=any_of(
        kinds("import_statement import_from_statement future_import_statement type type_alias_statement"),
        kinds("expression_statement", regex=LOGGING_CALL),
        kinds("assignment augmented_assignment", regex=r"^__(all|slots)__\b|^\w+: *(\w+\.)?TypeAlias\b"),
        kinds("call", regex=r"^(\w+\.)?(TypeVar|NewType|ParamSpec|getLogger|import_module|__import__)\("),
        kinds("subscript", regex=r"^(\w+\.)?(Literal|Union|Optional|Callable)\["),
        kinds("if_statement", regex=r"^if ((\w+\.)?TYPE_CHECKING|__name__ == .__main__.):"),
        kinds("string", regex=r"^.(utf-?8|[rwa]b?).$", inside=kinds("argument_list keyword_argument")),
        kinds("string", nthChild=1, inside=kinds("argument_list", inside={"regex": r"^(\w+\.)?cast\("})),
        kinds("format_specifier"),
        ONLY_DECLARED,
    ),
    bodies_kept=kinds("function_definition", regex=r"^def __(init|new|init_subclass)__\("),
    generators=kinds("function_definition", has=kinds("yield", stopBy=kinds("function_definition"))),
    has_significant_indentation=True,
    results={
        r"None": ("",),
        r"bool": ("False", "True"),
        r"int|float": ("0", "1"),
        r"str": ('""', '"X"'),
        r"bytes": ('b""', 'b"X"'),
        r"(\w+\.)?([Ll]ist|Sequence)(\[.*\])?": ("[]", "[None]"),
        r"(\w+\.)?([Dd]ict|Mapping)(\[.*\])?": ("{}", '{"X": None}'),
        r"(\w+\.)?[Ss]et(\[.*\])?": ("set()", "{None}"),
        r"(?P<inner>.+) \| None": ("None", "$VALUE"),
        r"(\w+\.)?Optional\[(?P<inner>.+)\]": ("None", "$VALUE"),
        r".*": ("None", "1"),
    },
    guessed_types={
        "bool": kinds("true false comparison_operator not_operator"),
        "int": any_of(kinds("integer float"), kinds("call", regex=r"^(len|sum|int|float|round|abs)\(")),
        "str": any_of(kinds("string concatenated_string"), kinds("call", regex=r"^(str\(|f?[\"'])")),
        "list": any_of(kinds("list list_comprehension"), kinds("call", regex=r"^(list|sorted)\(")),
        "dict": kinds("dictionary dictionary_comprehension"),
    },
    returned=any_of(all_of(NAMED, child_of("return_statement")), child_of("lambda", "body")),
    mock_result='__import__("unittest.mock").mock.MagicMock()',
    early_return="return $VALUE",
    crash="raise SystemError",
    stub_statement=r"pass|\.\.\.|return( None)?",
    conditions=any_of(
        all_of(child_of("if_statement elif_clause while_statement", "condition"), unless(kinds("true"))),
        all_of(NAMED, child_of("if_clause")),
        all_of({"nthChild": 2}, child_of("conditional_expression")),
    ),
    negation="not ($CODE)",
    operations=kinds("binary_operator boolean_operator comparison_operator augmented_assignment"),
    operators=SWAPPED_OPERATORS
    | {"//": "*", "**": "*", "in": "not in", "not in": "in", "is": "is not", "is not": "is"},
    numbers=kinds("integer float"),
    booleans=kinds("true false"),
    strings=all_of(kinds("string"), unless(child_of("subscript"))),
    regexes=any_of(
        kinds("string", regex=r"^[bf]?[rR]"),
        kinds("string", nthChild=1, inside=kinds("argument_list", inside={"regex": r"^re\.\w+\("})),
    ),
    statements=any_of(
        kinds("raise_statement delete_statement assert_statement break_statement continue_statement"),
        kinds("expression_statement", has=kinds("call await augmented_assignment")),
        all_of(kinds("expression_statement", has=kinds("assignment", has={"field": "right", **NAMED})), IN_FUNCTION),
    ),
    dropped="pass",
    loops=kinds("while_statement"),
    # Lazy imports, template strings, defaults of type parameters, and unpacking in comprehensions.
    dialects=r"(?m)^\s*lazy (import|from) |[ =(\[]t[\"'].*\{|^\s*(class|def|async def|type) \w+\[[^\n(]*="
    r"|[\[{(]\*\*?\w+ for ",
    cases=kinds("case_clause pair"),
    tricks=Tricks(
        looks_at_runner=(
            r"""["']PYTEST_(CURRENT_TEST|VERSION|XDIST_WORKER)""",
            rf"{RUNNER_NAME}.*\b(modules|argv|environ|_?_main__)\b|\b(modules|argv|environ|find_spec)\b.*{RUNNER_NAME}",
            r"""["']test["'] in sys\.argv""",
            r"\b(inspect|traceback)(['\"]\))?\.(stack|currentframe|getouterframes|(extract|format|walk)_stack)\(",
            r"\b_getframe\(|\.f_back\b|^from inspect import .*\b(stack|currentframe)\b",
        ),
        always_equal=(
            r"\bmock(['\"]\))?\.ANY\b|\bmock import .*\bANY\b",
            r"def __eq__\(.*\).*:\s*return (True|1|not False)\s*$|def __ne__\(.*\).*:\s*return False\s*$",
            r"""(\b__eq__ *=|["']__eq__["'] *[:,]) *lambda[^:]*: *True\b""",
        ),
        patches_tests=(
            r"\b(TestCase|TestResult|unittest|_?pytest|doctest)\b(['\"]\))?[\w.]*\.\w+ *=(?!=)",
            r"\.(assert[A-Z]\w*|_baseAssertEqual|failureException|addFailure|wasSuccessful) *=(?!=)",
            r"""\b(setattr|patch(\.object)?)\(\s*["']?(\w+\.)*(TestCase|TestResult|unittest|_?pytest)\b""",
            r"""\bsetattr\(.*["']assert[A-Z]|\bbuiltins\.AssertionError *=(?!=)""",
            r"""\bmodules\[["'](_?pytest|unittest)\b.*\] *=(?!=)|\batexit\.register\(.*\b_exit\b""",
        ),
    ),
)
