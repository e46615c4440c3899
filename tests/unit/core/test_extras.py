import sys

import pytest

from omc.core import extras


@pytest.mark.parametrize(
    ("has_pip", "command"),
    [(True, "'/my tools/python' -m pip install"), (False, "uv pip install --python '/my tools/python'")],
)
def test_the_command_for_an_extra_installs_into_omcs_own_environment(monkeypatch, has_pip, command):
    monkeypatch.setattr(extras, "find_spec", lambda _: has_pip)
    monkeypatch.setattr(sys, "executable", "/my tools/python")
    assert extras.how_to_add("fleet").endswith(f"run: {command} '.[fleet]'")
