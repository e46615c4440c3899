"""Recognises keys with a maintained rule set: Kingfisher's, which holds the rules of gitleaks' successor Betterleaks.

It takes almost half a second to load, so it is asked only about text with a word that could be a key.
"""

import os
import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from omc.core.key_patterns import Key
from omc.core.state import state_path

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

NAMED_KEY = re.compile(
    r"""(?i:(?:api|access|secret|private)[_-]?key|secret|token|password)\\?["']? {0,3}(?:[=:]|=>|:=) {0,3}\\?["']?"""
    r"([\w+/-]{20,200}=?=?)(?![\w.(+/-])"
)
LONG_WORD = re.compile(r"[A-Za-z0-9]{12,}")
HEXADECIMAL = re.compile(r"(?:0x)?(?:[0-9a-f]+|[0-9A-F]+)")
CAPITALISED_WORD = re.compile(r"(?:^|[A-Z])[a-z]{2,}")
UNLIKE_NEIGHBOURS = re.compile(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z]{2})|[A-Z](?=[A-Z][a-z])")
# A hexadecimal word is nearly always a hash, unless it has a vendor's prefix or suffix, or is called a key.
BEFORE_HEXADECIMAL_KEY = re.compile(r"(?i:key|token|secret|auth|passw)[^\n]{0,40}\Z|\w_\Z|\b[A-Z]{2,6}-\Z|\.\Z")
AFTER_HEXADECIMAL_KEY = re.compile(r"-us\d")
ADDRESS_OR_TEST_NAME = re.compile(r"0x[0-9a-f]{10,14}|(?:[Tt]est|Example|Benchmark)[A-Z][A-Za-z]+")


def keys_by_rule_set(text: str) -> Iterator[Key]:
    """Yields the keys that the rule set finds, and random-looking values that are assigned to a name like `token`."""
    if not any(map(_could_be_a_key, LONG_WORD.finditer(text))):
        return
    for value in NAMED_KEY.findall(text):
        if len(UNLIKE_NEIGHBOURS.findall(value)) >= 5:
            yield Key("key", value)
    for finding in _scanner().scan(text.encode(errors="replace")):
        if finding.visible:
            yield Key(re.split("[./]", finding.rule_id)[-1], finding.secret)


def _could_be_a_key(word: re.Match[str]) -> bool:
    """A cheap test for a word that looks random, and is not a hash, a number or a camel-case name."""
    if ADDRESS_OR_TEST_NAME.fullmatch(word[0]):
        return False
    if HEXADECIMAL.fullmatch(word[0]):
        before = word.string[max(0, word.start() - 60) : word.start()]
        is_marked = BEFORE_HEXADECIMAL_KEY.search(before) or AFTER_HEXADECIMAL_KEY.match(word.string, word.end())
        return bool(is_marked) and not word[0].isdigit()
    is_made_of_words = len(CAPITALISED_WORD.sub("", word[0])) <= len(word[0]) / 3
    return not is_made_of_words and len(UNLIKE_NEIGHBOURS.findall(word[0])) >= 3


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    # Not in the user's cache folder, which checks may write: the compiled rules are loaded as native data.
    compiled = os.environ.get("KF_RULE_CACHE_DIR") or state_path("secret-rules")
    return Scanner(Rules(cache_dir=compiled), base64=False)
