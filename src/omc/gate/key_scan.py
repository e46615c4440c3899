"""Finds real-looking keys that a change adds."""

import re
from collections.abc import Iterator
from itertools import chain

from omc.core.key_patterns import Key, common_keys
from omc.core.key_rules import keys_by_rule_set
from omc.core.redact import Masker
from omc.git.added_lines import added_text
from omc.git.repository import Git

PLACEHOLDER_KEY = re.compile(
    r"example|sample|placeholder|dummy|fake|your|redacted|change_?me|not.?a?.?real|[_-]test[_-]key|([^-\s])\1{6}|x{5}",
    re.I,
)
SHORTEST_KEY = 16


def added_keys(git: Git, old: str, new: str, shared: str) -> dict[str, str]:
    """For each file that gains a key, the kind of that key. One that the tree `shared` holds anywhere is not new."""
    found: dict[str, str] = {}
    is_old: dict[str, bool] = {}
    masker = Masker()
    for path, added in added_text(git, old, new):
        known = (Key("one of your own", secret) for secret in masker.known_secrets_in(added))
        for key in chain(_real_looking_keys(added), (key for key in known if not PLACEHOLDER_KEY.search(key.text))):
            if key.text not in is_old:
                is_old[key.text] = _holds(git, shared, key)
            if not is_old[key.text]:
                found[path] = key.kind
                break
    return found


def commits_add_a_key(git: Git, base: str, head: str) -> bool:
    """Whether any of the commits from `base` to `head` adds a key, even if a later one removes it."""
    commits = git("rev-list", "--min-parents=1", f"{base}..{head}").split()
    return any(added_keys(git, f"{commit}^", commit, base) for commit in commits)


def _real_looking_keys(text: str) -> Iterator[Key]:
    common = list(common_keys(text))
    yield from filter(_looks_real, common)
    for key in common:
        text = text.replace(key.text, "")
    yield from filter(_looks_real, keys_by_rule_set(text))


def _looks_real(key: Key) -> bool:
    """Whether a key is no placeholder. Only its start counts, since a long one may spell such a word by chance."""
    return len(key.text) >= SHORTEST_KEY and not PLACEHOLDER_KEY.search(key.text[:100])


def _holds(git: Git, commit: str, key: Key) -> bool:
    """Whether the commit holds the key. A private key is known by its last long line, since all begin alike."""
    pieces = re.findall(r"[A-Za-z0-9+/]{40,}", key.text) if "PRIVATE KEY" in key.text else []
    wanted = pieces[-1] if pieces else max(key.text.splitlines(), key=len)
    # On stdin, so that the key is not in the list of processes.
    return not git.attempt("grep", "--quiet", "--fixed-strings", "-f", "-", commit, stdin=wanted.encode()).returncode
