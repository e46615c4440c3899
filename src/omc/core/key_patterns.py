"""Recognises the commonest API keys by their form, quickly. key_rules.py knows many more, but is slow to load.

These patterns also match a key that is cut short, or whose checksum is wrong.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple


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
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[A-Za-z0-9+/=\s]|\\n)++-----END [A-Z ]{0,20}KEY-----",
        ),
        (
            "private-key",
            # Between its lines may stand a diff's signs, a string's quotes and escapes, or a runner's margin.
            r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
            r"(?:(?:[\s\"',+-]|\\[rn]|E ){0,80}+(?:[A-Za-z0-9+/=]{16,}+|(?:Proc-Type|DEK-Info): \S{1,80}))++"
            r"(?:[^:]{0,120}?-----END [A-Z ]{0,20}KEY(?: BLOCK)?-----)?",
        ),
    )
]


def common_keys(text: str) -> Iterator[Key]:
    for kind, pattern in COMMON_KEYS:
        for found in pattern.finditer(text):
            yield Key(kind, found[0])
