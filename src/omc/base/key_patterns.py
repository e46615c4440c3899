"""Recognises API keys, tokens and private keys by their form.

The rule set is Kingfisher's, which holds the rules of Betterleaks, the successor of gitleaks. It takes almost half a
second to load, so it is asked only about text with a word that could be a key. The commonest keys have patterns here
too, which cost nothing to load and also match a key that is cut short or whose checksum is wrong.
"""

import os
import re
import sys
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from omc.base.state import state_path

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner


class Key(NamedTuple):
    kind: str
    text: str


# Each pattern begins with a literal, which lets the search skip through megabytes of output.
COMMON_KEYS = [
    (kind, re.compile(pattern))
    for kind, pattern in (
        ("model-api-key", r"sk-(?<![A-Za-z0-9]sk-)(?:ant-[\w-]{12,}|(?=[\w-]{0,80}?[A-Za-z0-9]{16})[\w-]{20,})"),
        ("stripe-key", r"sk_(?:live|test)_\w{16,}"),
        ("webhook-secret", r"whsec_[A-Za-z0-9+/=]{24,}"),
        ("google-client-secret", r"GOCSPX-[\w-]{28}"),
        ("github-token", r"gh[pousr]_[A-Za-z0-9]{30,}"),
        ("github-token", r"github_pat_\w{30,}"),
        ("gitlab-token", r"glpat-[\w-]{20,}"),
        ("slack-token", r"xox[abeprs]-[\w-]{10,}"),
        ("xai-key", r"xai-[A-Za-z0-9]{30,}"),
        ("google-api-key", r"AIza[\w-]{35}"),
        ("aws-access-key", r"A[KS]IA[0-9A-Z]{16}\b"),
        ("npm-token", r"npm_[A-Za-z0-9]{36}"),
        ("pypi-token", r"pypi-Ag[\w-]{48,}"),
        ("huggingface-token", r"hf_[A-Za-z0-9]{30,}"),
        ("jwt", r"eyJ(?<![\w-]eyJ)[\w-]{8,4096}\.eyJ[\w-]{8,}\.[\w-]{8,}"),
        ("telegram-bot-token", r":(?<=\d{8}:)[\w-]{35}(?![\w-])"),
        ("slack-webhook", r"hooks\.slack\.com/(?:services|triggers|workflows)/[\w/]+"),
        ("discord-webhook", r"discord(?:app)?\.com/api/(?:v\d+/)?webhooks/[\w/-]+"),
        ("bearer-token", r"Bearer (?=[\w.~+/=-]{0,80}\d)[\w.~+/=-]{20,}"),
        (
            "private-key",
            # Between its lines may stand a diff's signs, a string's quotes and escapes, or a runner's margin.
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
            r"(?:(?:[\s\"',+-]|\\[rn]|E ){0,80}+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): \S{1,80}))++"
            r"(?:[^:]{0,120}?-----END [A-Z ]{0,20}KEY(?: BLOCK)?-----)?",
        ),
    )
]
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


def common_keys(text: str) -> Iterator[Key]:
    for kind, pattern in COMMON_KEYS:
        for found in pattern.finditer(text):
            yield Key(kind, found[0])


def keys_by_rule_set(text: str) -> Iterator[Key]:
    """And random-looking values that are assigned to a secret's name, for which the rule set has no rule."""
    if not any(map(_could_be_a_key, LONG_WORD.finditer(text))):
        return
    for value in NAMED_KEY.findall(text):
        if len(UNLIKE_NEIGHBOURS.findall(value)) >= 5:
            yield Key("key", value)
    for finding in _scanner().scan(text.encode(errors="replace")):
        if finding.visible:
            yield Key(re.split("[./]", finding.rule_id)[-1], finding.secret)


def is_hot_path() -> bool:
    """Hooks and the status line, which alone start with `python -S`, have no time to load the rule set."""
    return bool(sys.flags.no_site)


def _could_be_a_key(word: re.Match[str]) -> bool:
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
