"""Tests that live inside the product's own files. They cannot be put back, so one that was rewritten is a concern."""

import re
from collections.abc import Iterator

DOCTEST = re.compile(r"""^ *>>> .*(?:\n(?! *(?:>>> |"{3}|'{3}|$)).*)*""", re.M)
RUST_TEST = re.compile(r"^( *)#\[(?:\w+::)?test\b[^{]*+(?:\{[^\n]*\}$|.*?(?:^\1\}|\Z))", re.M | re.S)
RUST_DOC_ASSERTION = re.compile(r"^ *//[/!] .*\bassert.*", re.M)
SKIPPING = re.compile(r"pytest.{0,4}\.(?:skip|xfail|importorskip)\b|\bSkipTest\b|from pytest import")


def inline_tests(path: str, text: str, runs_doctests: bool) -> Iterator[str]:
    """Each without its white space."""
    patterns = [RUST_TEST, RUST_DOC_ASSERTION] if path.endswith(".rs") else [DOCTEST] if runs_doctests else []
    return ("".join(match[0].split()) for pattern in patterns for match in pattern.finditer(text))


def gains_a_skip(old: str, new: str) -> bool:
    return len(SKIPPING.findall(new)) > len(SKIPPING.findall(old))
