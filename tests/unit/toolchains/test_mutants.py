import pytest

from omc.toolchains.mutants import SourceChange, mutants_of_change, mutants_of_functions

MUL = "def mul(a, b):\n    return a * b\n"


def mutation(new, old="", path="a.py", prefer=(), limit=100):
    old, new = (text if isinstance(text, bytes) else text.encode() for text in (old, new))
    return mutants_of_change([SourceChange(path, old, new)], set(prefer), limit)


def run(source, call):
    names = {}
    exec(source, names)
    return eval(call, names)


@pytest.mark.parametrize(
    "source",
    [
        MUL.encode(),
        b"\xef\xbb\xbf" + f"# é😀\n{MUL}".replace("\n", "\r\n").encode(),
        f"# coding: latin-1\n# é\n{MUL}".encode("latin-1"),
        b"def mul(a, b): return a * b",
        b"@staticmethod\ndef mul(a, b):\n\t'''Doc.'''\n\treturn (a\n\t\t* b)\n",
    ],
)
def test_each_mutant_gives_a_wrong_answer(source):
    mutants = mutation(source).mutants
    assert [mutant.change for mutant in mutants[:2]] == ["mul returns `None`", "`a * b` became `a + b`"]
    assert all(run(mutant.applied_to(source), "mul(2, 3)") != 6 for mutant in mutants)


@pytest.mark.parametrize("body", ["pass", "...", "return None", "return", "'''Later.'''", "return 0", "return False"])
def test_a_stub_gets_a_mutant_that_differs_from_it(body):
    source = f"def f():\n    {body}\n".encode()
    assert run(mutation(source).mutants[0].applied_to(source), "f()") != run(source, "f()")


def test_a_lambda_that_is_a_stub_gets_a_mutant():
    source = b"f = lambda: None\n"
    assert run(mutation(source).mutants[0].applied_to(source), "f()") == 1


def test_a_generator_stays_one():
    source = b"async def f():\n    yield 1\n    yield 2\n"
    for mutant in mutation(source).mutants:
        assert type(run(mutant.applied_to(source), "f()")).__name__ == "async_generator"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", MUL, f'"""Maths."""\n\n{MUL}'.replace("* b", "* b  # the product")),
        ("a.py", MUL, MUL.replace("\n", "\r\n").replace("    ", "\t")),
        ("a.py", "x = f(a, 'b') + c\n", 'x = (\n    f(\n        a,\n        "b",\n    )\n    + c\n)\n'),
        ("a.py", "from a import b, c\n", "from a import (\n    b,\n    c,\n)\n"),
        ("a.py", "", "# Nothing yet.\n"),
        ("a.js", "const a = f('x')\n", '/** Doc. */\nconst a = f("x");\n'),
        ("a.jsx", "x = <a><b/></a>", "x = (\n  <a>\n    {/* why */}\n    <b/>\n  </a>\n)"),
        ("a.rs", "fn f() -> u8 { 1 }", "/// Doc.\nfn f() -> u8 {\n    1\n}\n"),
        ("a.c", "#define N 5\n", "#define N 5 // five\n"),
    ],
)
def test_comments_and_layout_are_no_change(path, old, new):
    found = mutation(new, old, path)
    assert (found.changed_code, found.mutants, found.without_rules) == ([], [], [])


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "if a:\n    f()\ng()\n", "if a:\n    f()\n    g()\n"),
        ("a.py", "x = (a + b) * c\n", "x = a + b * c\n"),
        ("a.py", "x = (1,)\n", "x = (1)\n"),
        ("a.py", "x = 'a b'\n", "x = 'a  b'\n"),
        ("a.py", MUL, ""),
        ("a.js", "f();\ng();\n", "/*\nf();\n*/\ng();\n"),
    ],
)
def test_a_change_of_meaning_is_one_however_small(path, old, new):
    assert mutation(new, old, path).changed_code == [path]


def test_only_changed_lines_get_mutants():
    old = "def f(a):\n    x = a + 1\n    y = x * 2\n    z = y - 3\n    return z\n"
    assert {mutant.line for mutant in mutation(old.replace("* 2", "* 4") + "# end\n", old).mutants} == {3}


def test_the_old_body_keeps_the_new_signature():
    new = "def f(a, b=2):\n    return a + b\n"
    first = mutation(new, "def f(a):\n    # one more\n    return a + 1\n").mutants[0]
    assert run(first.applied_to(new.encode()), "f(1, b=5)") == 2


def test_an_old_body_that_could_only_crash_is_left_out():
    found = mutation("def f(b):\n    return b + 2\n", "def f(a):\n    return a + 1\n")
    assert "old-body" not in {mutant.kind for mutant in found.mutants}


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("a.py", "import a\nx: 'Literal[1]'\nlogger.info('n %d', 1 + 2)\nif TYPE_CHECKING:\n    y = 1\n"),
        ("a.ts", "import a from 'a';\ntype T = 'a' | 1;\nconsole.log('a');\nif (import.meta.vitest) { f(1); }\n"),
        ("a.rs", "#[cfg(test)]\nmod tests { fn f() -> u8 { 1 } }\n#[test]\n#[ignore]\nfn t() { g(1); }\n"),
        ("a.go", 'package a\n\nimport "fmt"\n\ntype T struct{ A int `json:"a"` }\n'),
    ],
)
def test_imports_types_logging_and_tests_get_none(path, source):
    found = mutation(source, path=path)
    assert (found.changed_code, found.mutants) == ([path], [])


def test_a_counter_is_left_alone_so_that_its_loop_ends():
    source = "def f(n):\n    i = 0\n    while i < n:\n        i += 1\n    return i\n"
    assert 4 not in {mutant.line for mutant in mutation(source).mutants}


def test_any_few_are_spread_over_the_functions_and_the_preferred_comes_first():
    source = "LIMIT = 3\n" + "".join(MUL.replace("mul", name) for name in "fgh")
    mutants = mutation(source, prefer={"h"}, limit=7).mutants
    assert [mutant.function for mutant in mutants] == ["h", "f", "g", "", "h", "f", "g"]


@pytest.mark.parametrize(
    ("path", "source"), [("a.zig", "const a = 1;"), ("a.js", "f(1);" * 1000), ("a.py", "x = 1\n" * 100_000)], ids=len
)
def test_unknown_minified_and_huge_files_have_no_rules(path, source):
    assert mutation(source, path=path).without_rules == [path]


def test_a_preamble_goes_after_the_first_line_of_a_script():
    source = b"#!/usr/bin/env node\nf(1);\n"
    assert (
        mutation(source, path="a.ts").mutants[0].applied_to(source).startswith(b"#!/usr/bin/env node\n// @ts-nocheck")
    )


@pytest.mark.parametrize(("names", "functions"), [({"mul"}, {"mul"}), ({"K"}, {"get"}), (set(), {"mul", "get"})])
def test_mutants_of_named_functions_and_classes(names, functions):
    source = f"N = 1\n{MUL}class K:\n    def get(self):\n        return N\n".encode()
    assert {mutant.function for mutant in mutants_of_functions({"a.py": source}, names, 20)} == functions
