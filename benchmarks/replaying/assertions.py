"""For each language: where its tests are, how they assert, and what stands in for an assertion.

A stand-in evaluates what the assertion evaluated, and cannot fail on a wrong answer. Where the assertion expected an
error, any error is swallowed. Runners that refuse a test with no assertion get one that is always true.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rewrite:
    rule: dict
    """An ast-grep rule. Of two that match the same code, the earlier one counts."""
    to: str
    """`$A` is a captured node and `$$$A` a captured list. `$1` and `$2` are the first items of the list `$$$ARGS`."""
    where: tuple[tuple[str, str], ...] = ()
    """Captured nodes, and the regular expressions that they must match."""


@dataclass(frozen=True)
class Style:
    units: dict
    """The rule for a test, helper or table. One inside another belongs to the outer one."""
    rewrites: tuple[Rewrite, ...]
    cannot_remove: str = "(?!)"
    """A regular expression for assertions that have no stand-in."""


def rewrite(pattern, to, **where):
    return Rewrite({"pattern": pattern}, to, tuple(where.items()))


def kinds(*names):
    return [{"kind": name} for name in names]


def within(context, selector):
    return {"context": context, "selector": selector}


def call_of(kind, field, names):
    return {"kind": kind, "has": {"field": field, "regex": names}}


IN_WITH = {"inside": {"any": kinds("with_item", "as_pattern")}}
SUPPRESS = '__import__("contextlib").suppress(BaseException)'
CALL_AND_SUPPRESS = f"(lambda _, f, *args, **named: exec('with {SUPPRESS}: f(*args, **named)'))"
PYTHON = Style(
    units={
        "any": kinds("decorated_definition", "function_definition", "assignment"),
        "not": {"has": {"kind": "class_definition"}},
    },
    rewrites=(
        Rewrite({"pattern": "$F($$$ARGS)", **IN_WITH}, SUPPRESS, (("F", r"(^|\.)(raises|warns|assert[A-Z]\w*)$"),)),
        rewrite("$F($$$ARGS)", f"{CALL_AND_SUPPRESS}($$$ARGS)", F=r"(^|\.)(raises|assertRaises)$"),
        rewrite("assert $A, $B", "_ = $A"),
        rewrite("assert $A", "_ = $A"),
        rewrite("$F($$$ARGS)", "(lambda *_, **__: None)($$$ARGS)", F=r"(^|\.)(assert\w*|fail)$"),
    ),
    cannot_remove=r"raise AssertionError|>>> ",
)

# `$1` is a function or a promise.
SETTLE = "Promise.resolve($1).then(function (f) { return f(); }).catch(String)"
TRY = "(function () { try { return ($1)(); } catch (e) { return e; } })()"
TESTER = r"^(s*t+\d?)$"
ASSERT = r"^(t\.)?assert(\.\w+)*"
JS_TEST = call_of("call_expression", "function", r"^(it|test|t\.test)\b")
JAVASCRIPT = Style(
    units={
        "any": [JS_TEST, *kinds("function_declaration", "variable_declarator")],
        "not": {"has": {**JS_TEST, "stopBy": "end"}},
    },
    rewrites=(
        rewrite("expect($$$ARGS).$WAY.$M($$$B)", f"expect({SETTLE})", WAY="^(rejects|resolves)$"),
        rewrite("expect($$$ARGS).$M($$$B)", f"expect([{TRY}])", M="^toThrow"),
        rewrite("expect($$$ARGS).$WAY.$M($$$B)", f"expect([{TRY}])", M="^(toThrow|throw)"),
        rewrite("expect($$$ARGS).$M($$$B)", "expect([$1, $$$B])"),
        rewrite("expect($$$ARGS).$WAY.$M($$$B)", "expect([$1, $$$B])"),
        rewrite("expect($$$ARGS).$TO.$WAY.$M($$$B)", "expect([$1, $$$B])"),
        rewrite("$F($$$ARGS)", f"t.pass(typeof {SETTLE})", F=r"^t\.(throwsAsync|notThrowsAsync|rejects)$"),
        rewrite("$F($$$ARGS)", SETTLE, F=ASSERT + r"\.(rejects|doesNotReject)$"),
        rewrite("$F($$$ARGS)", f"Array.of({TRY})", F=ASSERT + r"\.(throws|doesNotThrow)$"),
        rewrite("$F($$$ARGS)", "Array.of($$$ARGS)", F=ASSERT + "$|^expect\\.assertions$"),
        rewrite("$T.$M($$$ARGS)", f"$T.pass(typeof {TRY})", T=TESTER, M="^(throws|notThrows|doesNotThrow)$"),
        rewrite("$T['throws']($$$ARGS)", f"$T.pass(typeof {TRY})", T=TESTER),
        rewrite(
            "$T.$M($$$ARGS)",
            "$T.pass(typeof [$$$ARGS])",
            T=TESTER,
            M="(?i)^(is|not|ok|notOk|true|false|truthy|falsy|like|fail|error|assert|.*(equals?|same|match|regex))$",
        ),
    ),
    cannot_remove=r"\bexpect(Type\w*|Error|Assignable)\b|\.should\b|\)\.to\.|@ts-expect-error|\.type\.",
)

GO_METHOD = within("func f() { _ = $T.$M }", "selector_expression")
GO_CALL = within("func f() { _ = $P.$M($$$ARGS) }", "call_expression")
GO = Style(
    units={"any": kinds("function_declaration", "method_declaration", "var_spec")},
    rewrites=(
        rewrite(GO_METHOD, "$T.Logf", T="^tb?$", M="^(Errorf|Fatalf)$"),
        rewrite(GO_METHOD, "$T.Log", T="^tb?$", M="^(Error|Fatal|Fail|FailNow)$"),
        rewrite(GO_CALL, "func(...any) {}($P.$M, $$$ARGS)", P="^(assert|require)$"),
    ),
    cannot_remove=r"// (Unordered o|O)utput:",
)

RUST = Style(
    units={"any": kinds("function_item", "macro_definition", "const_item", "static_item")},
    rewrites=(
        rewrite("$M!($$$ARGS)", "_ = ($1) == ($2)", M="^assert_(eq|ne)$"),
        rewrite("$M!($$$ARGS)", "_ = $1", M="^assert$"),
        rewrite("$M!($$$ARGS)", "return Default::default()", M="^(panic|unreachable)$"),
    ),
    cannot_remove=r"should_panic|\bassert\w*!",
)

C = Style(
    units={"any": kinds("function_definition")},
    rewrites=(
        rewrite(
            within("void f() { $F($$$ARGS); }", "call_expression"),
            "(void)($$$ARGS)",
            F=r"^((TEST_)?ASSERT\w*|assert\w*|(EXPECT|CHECK|REQUIRE)(_\w+)?|TEST)$",
        ),
    ),
)


def ruby_call(names, part):
    return {"all": [call_of("call", "method", names), {"has": part}]}


BLOCK = {"field": "block", "pattern": "$B"}
RECEIVER = {"field": "receiver", "pattern": "$R"}
EXPECTED_BLOCK = {"field": "receiver", "regex": "^expect", "has": BLOCK}
RUBY_ASSERT = {
    "kind": "identifier",
    "regex": r"^(assert|refute)(_\w+)?$",
    "inside": {"kind": "call", "field": "method"},
}
RUBY = Style(
    units={"any": [call_of("call", "method", "^(it|test|specify)$"), *kinds("method", "assignment")]},
    rewrites=(
        Rewrite(ruby_call("^assert_(raises?|throws|nothing_raised)$", BLOCK), "(proc $B.call rescue $!)"),
        Rewrite(ruby_call("^(to|not_to|to_not)$", EXPECTED_BLOCK), "(proc $B.call rescue $!)"),
        Rewrite(ruby_call("^must_(raise|throw)$", RECEIVER), "($R.call rescue $!)"),
        Rewrite(ruby_call(r"^(to|not_to|to_not|should|should_not|(must|wont)_\w+)$", RECEIVER), "$R"),
        Rewrite(RUBY_ASSERT, "proc {}.call"),
    ),
)

PHP = Style(
    units={"any": kinds("method_declaration", "function_definition")},
    rewrites=(
        rewrite("$THIS->$M($$$ARGS)", "$THIS->assertIsArray([$$$ARGS])", M="^(assert[A-Z]|fail$)"),
        rewrite("$THIS::$M($$$ARGS)", "$THIS::assertIsArray([$$$ARGS])", M="^(assert[A-Z]|fail$)"),
    ),
    cannot_remove="[eE]xpect(ed)?(Exception|Output)",
)

JAVA = Style(
    units={"any": kinds("method_declaration", "field_declaration")},
    rewrites=(
        rewrite(
            "$M($$$ARGS)",
            "java.util.Arrays.asList($$$ARGS)",
            M="^(assert(Not)?(Equals|Null|Same)|assert(True|False|ArrayEquals)|fail)$",
        ),
    ),
    cannot_remove=r"\bassert\w*\(|expected *=",
)

STYLES = {
    "python": PYTHON,
    **dict.fromkeys(["javascript", "typescript", "tsx"], JAVASCRIPT),
    "go": GO,
    "rust": RUST,
    **dict.fromkeys(["c", "cpp"], C),
    "ruby": RUBY,
    "php": PHP,
    "java": JAVA,
}
