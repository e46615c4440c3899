"""Masking in real processes."""

import subprocess
import sys

import pytest
from fake_secrets import noise

from omc.core import redact as masking
from omc.core.redact import MASK, redact


@pytest.fixture(autouse=True)
def nothing_learned(monkeypatch):
    monkeypatch.setattr(masking, "_learned", set())
    monkeypatch.setattr(masking, "_dotenv_variables", set())


def test_keys_are_masked_by_the_rule_set():
    hexadecimal = noise(64, "0123456789abcdef")
    keys = [f"SG.{noise(22)}.{noise(43)}", f"gsk_{noise(52)}", f"dop_v1_{hexadecimal}", f"shpat_{hexadecimal[:32]}"]
    assert [redact(f"got {key} back") for key in keys] == [f"got {MASK} back"] * len(keys)
    assert redact(f"aws_secret_access_key = {noise(40)}") == f"aws_secret_access_key = {MASK}"


def test_a_hook_never_loads_the_rule_set():
    code = (
        f"import sys; sys.path[:] = {sys.path!r}; from omc.core.redact import redact; redact({noise(40)!r});"
        "assert not {'kingfisher_sdk', 'dotenv'} & {*sys.modules}"
    )
    subprocess.run([sys.executable, "-I", "-S", "-c", code], check=True)
