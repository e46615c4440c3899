import pytest
from support import need

from omc.toolchains.source.syntax_errors import new_syntax_error

# With no program on PATH, so these hold where the language itself is not installed.
BROKEN = [
    ("a.py", "x = 1\ndef mul(a, b)\n    return a * b\n", 2),
    ("a.py", "def mul(a, b):\nreturn a * b\n", 2),
    ("a.py", "def mul(a, b):\n    return a *\n", 2),
    ("a.py", "this is not python at all\n", 1),
    ("a.py", "def mul(a, b:\n    return a * b\n", 1),
    ("a.js", "function mul(a, b) {\n  return a * b;\n", 1),
    ("a.js", "const a = 1;\nconst b = ;\n", 2),
    ("a.ts", "export function mul(a: number, b: number {\n  return a * b;\n}\n", 1),
    ("a.ts", "export function mul(a: number): number {\n  return a *\n}\n", 2),
    ("a.ts", "const a = 1;\n<<<<<<< HEAD\nconst b = 2;\n=======\nconst b = 3;\n>>>>>>> other\n", 2),
    ("a.ts", "const a = 1;\nthis is not code at all\n", 2),
    ("a.ts", "const a = 1;\nconst b = 'never closed;\n", 2),
    ("a.go", "package a\n\nfunc Mul(a, b int) int {\n\treturn a * b\n", 3),
    ("a.rs", "fn mul(a: i32, b: i32) -> i32 {\n    a * b\n}\n}\n", 4),
    ("A.java", "class A {\n  int mul(int a, int b) {\n    return a * b\n  }\n}\n", 3),
    ("a.c", "#include <stdio.h>\nint mul(int a, int b) {\n  return a * b;\n", 2),
    ("a.h", "#ifndef A_H\n#define A_H\nstruct a {\n  int b;\n#endif\n", 3),
    ("a.c", "int mul(int a, int b) {\n  return a * b\n}\n", 2),
    ("a.c", "int mul(int a, int b) {\n  return a * ;\n}\n", 2),
]
VALID = [
    ("a.py", 'type Pair[T] = tuple[T, T]\nx = f"{d["k"]}"\n'),
    ("a.py", "class A[T = int]: ...\n"),
    ("a.py", "try: f()\nexcept A, B: pass\n"),
    ("a.py", "print 'Python 2'\n"),
    ("a.py", "\ufeffx = 'é'\r\n"),
    ("a.js", "// @flow\nfunction f(a: ?number): %checks { return {| a |}; }\n"),
    ("a.js", "function f(a: number): string { return <b>{a}</b>; }\n"),
    ("a.c", "API(int) f(void) NOTHROW {\n  FOR_EACH(x, list) { use(x) }\n}\n"),
    ("a.c", "#if A\nint f(int a) {\n#else\nint f(void) {\n#endif\n  return 1;\n}\n"),
    ("a.h", "BEGIN_NAMESPACE API auto f(int n) -> void*;\nclass API(x) A : B<C> { using I = const C*; };\n"),
    ("a.h", "/* 1) */\n#define F(x) do { \\\n  /* why */ \\\n  g(x); \\\n} while (0)\n"),
    ("templates/a.py", "def {{ name }}(:\n"),
    ("a.py", "{% if tests %}\nimport pytest\n{% endif %}\n"),
    ("tests/fixtures/test_a.py", "def f(:\n"),
    ("notes.txt", "def f(:\n"),
]


@pytest.mark.parametrize(("path", "source", "line"), BROKEN)
def test_a_plainly_broken_file_is_found(path, source, line, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert new_syntax_error(path, b"", source.encode()).line == line


@pytest.mark.parametrize(("path", "source"), VALID)
def test_other_versions_dialects_macros_and_templates_are_no_error(path, source):
    assert new_syntax_error(path, b"", source.encode()) is None


def test_a_file_that_was_broken_before_is_left_alone():
    assert new_syntax_error("a.py", b"def f(:\n", b"x = 1\ndef f(:\n") is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "path", "source"),
    [
        ("node", "a.js", "function f(a b) { return a; }\n"),
        ("gofmt", "a.go", "package a\n\nfunc Mul(a, b int) int {\n\tif { return a }\n}\n"),
        ("rustfmt", "a.rs", "fn mul(a: i32) -> i32 {\n    let b = 2\n    a * b\n}\n"),
        ("javac", "A.java", "class A {\n  void f() {\n    int a = 1\n    int b = 2;\n  }\n}\n"),
    ],
)
def test_the_language_s_own_parser_confirms_a_subtler_error(program, path, source):
    need(program)
    assert new_syntax_error(path, b"", source.encode())
