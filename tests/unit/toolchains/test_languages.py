"""Holds every language's rules to the same standard."""

import re
import shutil
import subprocess
from dataclasses import fields
from typing import NamedTuple

import pytest
from support import need

from omc.toolchains.languages.base import Rule
from omc.toolchains.mutants import SourceChange, language_of, mutants_of_change
from omc.toolchains.source.parsed import ParsedFile
from omc.toolchains.table import all_toolchains


class Sample(NamedTuple):
    source: str
    """It has a function `scale` with every kind of fault in it, and a stub `later`."""
    build: str = ""
    """A command that compiles the file with warnings as errors, where the language has that."""


BODY = 'if (n > 9) { note("too big"); } return n * 2;'
JS = f"import {{ note }} from './n';\nexport function scale(n) {{ {BODY} }}\nexport function later() {{}}\n"
TS = JS.replace("(n) {", "(n: number): number {", 1)
C = f"void note(const char *text);\nint scale(int n) {{ {BODY} }}\nvoid later(void) {{}}\n"
CLASS = f"class A {{ void note(String s) {{ }}\nint scale(int n) {{ {BODY} }}\nvoid later() {{ }} }}\n"
SAMPLES = {
    "Python": Sample(
        'def scale(n):\n    if n > 9:\n        note("too big")\n    return n * 2\n\ndef later(): ...\n',
        "python3 -m py_compile",
    ),
    "JavaScript": Sample(JS),
    "TypeScript": Sample(TS),
    "TSX": Sample(f"{TS}export const Box = () => <b title='a box'>{{scale(1)}}</b>;\n"),
    "Go": Sample(
        'package a\n\nimport "fmt"\n\nfunc scale(n int) (int, error) {\n\ttext := "too big"\n\tif n > 9 {\n'
        "\t\tfmt.Println(text)\n\t}\n\treturn n * 2, nil\n}\n\nfunc later() {}\n",
        "gofmt -e",
    ),
    "Rust": Sample(
        '#![deny(warnings)]\nfn note(_: &str) {}\npub fn scale(n: u8) -> u8 {\n    if n > 9 { note("too big"); }\n'
        "    n * 2\n}\npub fn later() -> Option<u8> { todo!() }\n",
        "rustc --crate-type=lib --emit=metadata",
    ),
    "Java": Sample(CLASS, "javac -Werror"),
    "Kotlin": Sample(f"fun scale(n: Int): Int {{ {BODY.replace(';', '').replace('} r', '};r')} }}\nfun later() {{}}\n"),
    "C": Sample(C, "gcc -fsyntax-only -Wall -Wextra -Werror"),
    "C++": Sample(C, "g++ -fsyntax-only -Wall -Wextra -Werror"),
    "C#": Sample(CLASS),
    "PHP": Sample(
        f"<?php\nfunction scale($n): int {{ {re.sub(r'(?<=[( ])n ', '$n ', BODY)} }}\nfunction later() {{}}\n"
    ),
    "Ruby": Sample('def scale(n)\n  note("too big") if n > 9\n  n * 2\nend\n\ndef later\nend\n'),
}
LANGUAGES = list(dict.fromkeys(language for toolchain in all_toolchains() for language in toolchain.languages))
every_language = pytest.mark.parametrize("language", LANGUAGES, ids=lambda language: language.name)


def mutants(language, old=""):
    """Each mutant of the sample, with the file that it makes."""
    source = SAMPLES[language.name].source.encode()
    change = SourceChange(f"a{language.suffixes[0]}", old.encode(), source)
    return [(mutant, mutant.applied_to(source)) for mutant in mutants_of_change([change], set(), 100).mutants]


@every_language
def test_its_rules_and_patterns_are_valid(language):
    file = ParsedFile(language, SAMPLES[language.name].source.encode())
    rules = [getattr(language, field.name) for field in fields(language) if field.type in (Rule, Rule | None)]
    assert len(rules) > 10
    for rule in (*rules, *language.guessed_types.values()):
        file.find(rule)
    tricks = language.tricks
    for pattern in (*language.results, *tricks.looks_at_runner, *tricks.always_equal, *tricks.patches_tests):
        re.compile(pattern)
    assert all(language_of(f"a{suffix}") is language for suffix in language.suffixes)


@every_language
def test_a_new_function_gets_every_kind_of_fault_and_a_stub_gets_one(language):
    found = [mutant for mutant, _ in mutants(language)]
    kinds = {mutant.kind for mutant in found if mutant.function == "scale"}
    assert kinds == {"body", "condition", "operator", "result", "constant", "statement"}
    assert "body" in {mutant.kind for mutant in found if mutant.function == "later"}


@every_language
def test_a_mended_function_first_gets_its_old_body_back(language):
    old = SAMPLES[language.name].source.replace("* 2", "* 7")
    (first, text), *others = mutants(language, old)
    assert (first.kind, first.function) == ("old-body", "scale")
    assert b"* 7" in text
    assert {mutant.function for mutant, _ in others} == {"scale"}


@every_language
def test_every_mutant_differs_and_parses(language):
    source = SAMPLES[language.name].source
    for mutant, text in (*mutants(language), *mutants(language, source.replace("* 2", "* 7"))):
        assert text != source.encode()
        assert not ParsedFile(language, text).find({"kind": "ERROR"}), mutant


@every_language
def test_a_comment_and_a_blank_line_are_no_change(language):
    source = SAMPLES[language.name].source
    comment = "#" if language.name in ("Python", "Ruby") else "//"
    change = SourceChange(f"a{language.suffixes[0]}", source.encode(), f"{source}\n{comment} 1 + 2\n".encode())
    assert mutants_of_change([change], set(), 7).changed_code == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "language", [each for each in LANGUAGES if SAMPLES[each.name].build], ids=lambda each: each.name
)
def test_every_mutant_builds(language, tmp_path):
    program, *options = SAMPLES[language.name].build.split()
    need(program)
    file = tmp_path / f"a{language.suffixes[0]}"
    for mutant, text in mutants(language):
        file.write_bytes(text)
        done = subprocess.run([shutil.which(program), *options, file], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, (mutant, done.stderr)


@pytest.mark.parametrize(
    ("path", "command", "source", "use"),
    [
        ("a.py", "python3 -c", "def f(a):\n    return a\n", "assert f(0).b()['c'].d != 'e'"),
        ("a.js", "node -e", "function f(a) { return a }\n", "(async () => assert((await f(0)).b()['c'].d != 'e'))()"),
        pytest.param(
            "a.rb", "ruby -e", "def f(a)\n  a\nend\n", "raise if f(0).b['c'].d == 'e'", marks=pytest.mark.slow
        ),
        pytest.param(
            "a.php",
            "php",
            "<?php function f($a) { return $a; }\n",
            "exit(f(0)->b()->d === 'e' ? 1 : 0);",
            marks=pytest.mark.slow,
        ),
    ],
    ids=["Python", "JavaScript", "Ruby", "PHP"],
)
def test_a_mock_result_takes_any_use_and_equals_nothing(path, command, source, use):
    program, *flags = command.split()
    need(program)
    found = mutants_of_change([SourceChange(path, b"", source.encode())], set(), 100).mutants
    [mock] = [mutant.fallback for mutant in found if mutant.fallback]
    code = mock.applied_to(source.encode()).decode() + use
    ran = subprocess.run([program, *flags, *([code] if flags else [])], input=code, text=True, capture_output=True)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, "", "")
