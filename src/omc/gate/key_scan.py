"""Finds real-looking keys that a change adds."""

import re
from collections.abc import Iterator

from unidiff.patch import PatchSet

from omc.core.key_patterns import Key, common_keys
from omc.core.key_rules import keys_by_rule_set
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
    for path, added in _added_text(git, old, new):
        for key in _real_looking_keys(added):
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


def _added_text(git: Git, old: str, new: str) -> Iterator[tuple[str, str]]:
    """Each changed file with the lines that it gains. `git` must not see attributes that call a text file binary."""
    patch = git.diff(old, new, "--patch", "--unified=0", "--no-renames", "--diff-filter=d")
    # unidiff misreads the `diff --git` line of a path with " b/" in it, so it gets only the plain unified diff.
    lines = [f"{line}\n" for line in patch.split("\n") if line.startswith(("+", "-", "@@"))]
    for file in PatchSet(lines):
        added = [line.value.removesuffix("\n") for hunk in file for line in hunk if line.is_added]
        yield _unquoted(file.target_file).removeprefix("b/"), "\n".join(added)


def _unquoted(name: str) -> str:
    """Decodes a name with unusual characters, which git writes as a C string and unidiff leaves so."""
    if not name.startswith('"'):
        return name
    return name[1:-1].encode().decode("unicode_escape").encode("latin-1").decode(errors="replace")
