"""Carries the secrets that the user typed to a machine, so that neither Temporal nor the git remote can read them.

They are encrypted with a one-time pad. The cipher text goes through Temporal, and the pad through the remote, as the
message of the request's commit.
"""

import json
import os

from omc.core.as_typed import Secrets
from omc.git.repository import Git


def seal(secrets: Secrets, git: Git, commit: str) -> tuple[str, str]:
    """The cipher text, and a commit on `commit` that holds its pad."""
    text = json.dumps(secrets).encode()
    pad = os.urandom(len(text))
    return _xor(text, pad).hex(), git.commit(git.tree_of(commit), [commit], f"{pad.hex()}\n")


def unseal(sealed: str, git: Git, commit: str) -> Secrets:
    pad = bytes.fromhex(git("cat-file", "commit", commit).split()[-1])
    return dict(json.loads(_xor(bytes.fromhex(sealed), pad)))


def _xor(text: bytes, pad: bytes) -> bytes:
    return bytes(a ^ b for a, b in zip(text, pad, strict=True))
