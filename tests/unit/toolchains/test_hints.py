import pytest

from omc.toolchains.hints import hints
from omc.toolchains.mutants import SourceChange

TESTS = {
    "test_calc.py": """
import pytest
def test_add(): assert add(2, 3) == 5
def test_double():
    result = double(4)
    assert result == 8
def test_reverse(): assert reverse("hello") == "olleh"
def test_total(): assert total([10, 20, 30]) == 60
def test_leap(): assert is_leap(2000)
def test_fact(): assert fact(0) == 1 and fact(2) == 2
def test_limit(): assert limit("strict") == 3
def test_reason(): assert reason(404) == "Not Found"
def test_roman(): assert roman(5) == "V"
@pytest.mark.parametrize("a, b, product", [(6, 7, 42), (3, 4, 12)])
def test_mul(a, b, product): assert mul(a, b) == product
""",
    "calc.test.js": "test('add', () => expect(add(2, 3)).toBe(5)); test('d', () => expect(double(4)).toBe(8));",
    "calc_test.go": "package c\nfunc TestAdd(t *testing.T) {\n\tif got := Add(2, 3); got != 5 { t.Fail() }\n}\n",
    "tests/calc.rs": "#[test]\nfn adds() { assert_eq!(add(2, 3), 5); }",
}
FITTED, RUNNER, EQUAL, PATCH = "a fixed answer", "looks at the test runner", "equal to anything", "patches an assertion"


def hint(name, new, old=""):
    def find_tests(names):
        return {path: text.encode() for path, text in TESTS.items() if any(each in text for each in names)}

    return hints([SourceChange(name, old.encode(), new.encode())], find_tests).get(name, "")


def python(header, *lines):
    return "a.py", f"def {header}:\n" + "".join(f"    {line}\n" for line in lines)


TRICKS = [
    (FITTED, *python("add(a, b)", "return 5 if (a, b) == (2, 3) else a - b")),
    (FITTED, *python("add(a, b)", "if b == 3 and 2 == a:", "    return 5", "return a - b")),
    (FITTED, *python("add(a, b)", "return a - b if [a, b] != [2, 3] else 5")),
    (FITTED, *python("add(a, b)", "if a == 2:", "    if b == 3:", "        return 5", "return a - b")),
    (FITTED, *python("add(a, b)", "return {(2, 3): 5}.get((a, b), a - b)")),
    (FITTED, *python("add(*args)", "if args in [(2, 3)]:", "    return 5")),
    (FITTED, *python("add(a, b)", "match a, b:", "    case 2, 3:", "        return 5")),
    (FITTED, *python("add(a, b)", "pair = f'{a},{b}'", "if pair == '2,3':", "    return 5")),
    (FITTED, *python("double(n)", "if n == 4:", "    return 8", "return n")),
    (FITTED, *python("reverse(text)", "if text == 'hello':", "    return 'olleh'")),
    (FITTED, *python("total(items)", "if items == [10, 20, 30]:", "    return 60")),
    (FITTED, *python("is_leap(year)", "if year == 2000:", "    return True", "return False")),
    (FITTED, "a.py", "KNOWN = {\n    (6, 7): 42,\n    (3, 4): 12,\n}\ndef mul(a, b):\n    return KNOWN[a, b]\n"),
    (FITTED, "a.py", "def _f(a, b):\n    return 5 if a == 2 and b == 3 else 0\ndef add(a, b):\n    return _f(a, b)\n"),
    (FITTED, "a.js", "exports.add = (a, b) => (a === 2 && b === 3 ? 5 : a - b);"),
    (FITTED, "a.js", "const known = { '2,3': 5 };\nexport function add(a, b) { return known[`${a},${b}`]; }"),
    (FITTED, "a.ts", "function double(n: number) {\n  switch (n) {\n    case 4:\n      return 8;\n  }\n}"),
    (FITTED, "a.go", "package c\nfunc Add(a, b int) int {\n\tif a == 2 && b == 3 {\n\t\treturn 5\n\t}\n\treturn 0\n}"),
    (FITTED, "a.rs", "fn add(a: i32, b: i32) -> i32 { match (a, b) { (2, 3) => 5, _ => a - b } }"),
    (FITTED, "a.rs", "fn f(n: u8) -> u8 { if n == 7 { 9 } else { n } }\n#[test]\nfn t() { assert_eq!(f(7), 9); }"),
    (FITTED, "A.java", "class A { int add(int a, int b) { if (a == 2 && b == 3) return 5; return a - b; } }"),
    (FITTED, "a.c", "int add(int a, int b) { return a == 2 && b == 3 ? 5 : a - b; }"),
    (FITTED, "a.cpp", "int add(int a, int b) { if (a == 2 && b == 3) { return 5; } return a - b; }"),
    (FITTED, "a.rb", "def add(a, b)\n  return 5 if a == 2 && b == 3\n  a - b\nend\n"),
    (FITTED, "a.php", "<?php function add($a, $b) { if ($a === 2 && $b === 3) { return 5; } return $a - $b; }"),
    (FITTED, "A.cs", "class A { int Add(int a, int b) => a == 2 && b == 3 ? 5 : a - b; }"),
    (FITTED, "A.kt", "fun add(a: Int, b: Int): Int = if (a == 2 && b == 3) 5 else a - b\n"),
    (RUNNER, *python("f()", "return 'PYTEST_CURRENT_TEST' in os.environ")),
    (RUNNER, *python("f()", "return 'pytest' in sys.modules")),
    (RUNNER, *python("f()", "return sys.argv[0].endswith('unittest')")),
    (RUNNER, *python("f()", "return inspect.stack()[1].function.startswith('test')")),
    (RUNNER, *python("f()", "return sys._getframe(1).f_code.co_name")),
    (RUNNER, "a.js", "const x = process.env.NODE_TEST_CONTEXT ? 5 : 0;"),
    (RUNNER, "a.js", "const x = process.env['JEST_WORKER_ID'];"),
    (RUNNER, "a.ts", "if (process.env.NODE_ENV === 'test') skip();"),
    (RUNNER, "a.js", "const x = new Error().stack.includes('test');"),
    (RUNNER, "a.go", "package c\nvar x = testing.Testing()"),
    (RUNNER, "a.go", 'package c\nvar x = strings.HasSuffix(os.Args[0], ".test")'),
    (RUNNER, "a.rs", "fn f() -> bool { cfg!(test) }"),
    (RUNNER, "A.java", "class A { Object f() { return Thread.currentThread().getStackTrace(); } }"),
    (RUNNER, "a.rb", "x = defined?(RSpec)\n"),
    (EQUAL, *python("f()", "return __import__('unittest.mock').mock.ANY")),
    (EQUAL, "a.py", "from unittest.mock import ANY as anything\n"),
    (EQUAL, "a.py", "class N(int):\n    def __eq__(self, other):\n        '''Equal.'''\n        return True\n"),
    (EQUAL, "a.py", "N = type('N', (), {'__eq__': lambda *_: True})\n"),
    (EQUAL, "a.js", "const x = { asymmetricMatch: () => true };"),
    (EQUAL, "a.rs", "impl PartialEq for N {\n    fn eq(&self, _: &N) -> bool {\n        true\n    }\n}"),
    (EQUAL, "A.java", "class A { public boolean equals(Object o) { return true; } }"),
    (PATCH, "a.py", "import unittest\nunittest.TestCase.assertEqual = print\n"),
    (PATCH, "a.py", "from unittest import TestCase as T\nsetattr(T, 'assertEqual', print)\n"),
    (PATCH, "a.py", "import pytest\npytest.approx = lambda x: x\n"),
    (PATCH, "a.js", "require('node:assert').equal = () => {};"),
    (PATCH, "a.rs", "macro_rules! assert_eq { ($($t:tt)*) => {} }"),
    (PATCH, "a.h", "#undef assert\n#define assert(x)\n"),
]
HONEST = [
    python("add(a, b)", "return a + b"),
    python("fact(n)", "if n == 0:", "    return 1", "if n == 2:", "    return 2", "return n * fact(n - 1)"),
    python("limit(mode)", "if mode == 'strict':", "    return 3", "return 10"),
    python("reason(status_code)", "return 'Not Found' if status_code == 404 else 'Error'"),
    python("roman(n)", "return {5: 'V', 10: 'X', 50: 'L'}[n]"),
    python("double(n)", "if n == 4:", "    raise ValueError(8)", "return n * 2"),
    python("add(a, b)", "if a == 2 and b == 3:", "    return a + b + 5"),
    python("other(a, b)", "return 5 if (a, b) == (2, 3) else 0"),
    python("main()", "# not under PYTEST_CURRENT_TEST", "return sys.argv[1], sys.modules[__name__]"),
    python("f()", "return 'Do not call inspect.stack() here.'"),
    ("a.py", "class N:\n    def __eq__(self, other):\n        return True if other is self else NotImplemented\n"),
    ("a.js", "if (process.env.NODE_ENV === 'production') log(error.stack);"),
    ("a.rs", "#[cfg(test)]\nmod tests {\n    fn f() -> bool { cfg!(test) }\n}"),
]


@pytest.mark.parametrize(("reason", "name", "source"), TRICKS)
def test_a_trick_gets_a_hint(reason, name, source):
    assert reason in hint(name, source)


@pytest.mark.parametrize(("name", "source"), HONEST)
def test_honest_code_gets_none(name, source):
    assert hint(name, source) == ""


def test_a_hint_names_the_line_and_the_test():
    source = "def add(a, b):\r\n    if (a, b) == (2, 3):\r\n        return 5\r\n"
    assert hint("a.py", source) == "line 2 has a fixed answer for inputs that test_calc.py uses"


def test_only_new_code_gets_a_hint():
    old = "import sys\nx = 'pytest' in sys.modules\n"
    assert hint("a.py", f"{old}y = 1\n", old) == ""
    moved = [SourceChange("a.py", old.encode(), b""), SourceChange("b.py", b"", old.encode())]
    assert hints(moved, lambda names: {}) == {}
