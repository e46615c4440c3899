"""Lets a run's authors read the user's words as typed, while all else sees them masked.

Each secret in those words is replaced by a placeholder such as [redacted:1f2e3d4c] as they enter omc. The secrets are
kept in one private file of the run, and are put back only in what an author is given.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from omc.core.paths import run_dir
from omc.core.redact import MASK, PLACEHOLDER, Masker, learn

Secrets = dict[str, str]
"""The text that each placeholder stands for."""


def hide(text: str, secrets: Secrets) -> str:
    """Replaces each secret in the text with a placeholder, and adds the new placeholders to `secrets`."""

    offered = dict(secrets)

    def placeholder_for(secret: str) -> str:
        secret = reveal(secret, offered)  # one secret may enclose another
        known = (placeholder for placeholder, value in offered.items() if value == secret)
        placeholder = next(known, f"[redacted:{os.urandom(4).hex()}]")
        offered[placeholder] = secret
        return placeholder

    hidden = Masker(placeholder_for, uses_rule_set=True).mask(text)
    secrets |= {used: offered[used] for used in PLACEHOLDER.findall(hidden) if used in offered}
    return hidden


def reveal(text: str, secrets: Mapping[str, str]) -> str:
    """Puts the secrets back in place of their placeholders. One whose secret is no longer kept becomes a plain mask."""
    return PLACEHOLDER.sub(lambda found: secrets.get(found[0], MASK), text)


def hide_for_run(run_id: str, text: str) -> str:
    """Like `hide`, and stores the secrets in the run's private file."""
    secrets: Secrets = {}
    hidden = hide(text, secrets)
    keep(run_id, secrets)
    return hidden


def reveal_for_run(run_id: str, text: str) -> str:
    """Like `reveal`, with the secrets from the run's private file."""
    return reveal(text, kept(run_id)) if PLACEHOLDER.search(text) else text


def keep(run_id: str, secrets: Mapping[str, str]) -> None:
    """Stores secrets for a run. It appends one line, so a message can add some while the run's owner reads the file."""
    if secrets:
        run_dir(run_id).mkdir(parents=True, exist_ok=True)
        with open(_file(run_id), "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(f"\n{json.dumps(secrets)}")


def kept(run_id: str) -> Secrets:
    """Loads a run's secrets. They are also masked from now on, even if the variable that one came from is gone."""
    secrets: Secrets = {}
    with suppress(FileNotFoundError):
        for line in _file(run_id).read_text().splitlines():
            with suppress(ValueError):  # an empty line, or one that a crash cut short
                secrets |= json.loads(line)
    for secret in secrets.values():
        learn(secret)
    return secrets


def drop(run_id: str) -> None:
    """Deletes a run's stored secrets."""
    _file(run_id).unlink(missing_ok=True)


def _file(run_id: str) -> Path:
    return run_dir(run_id) / "typed-secrets.jsonl"
