import shlex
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


@pytest.mark.parametrize(
    ("origin", "requirement"),
    [
        ({"url": "file:///a/omc", "dir_info": {}}, ".[fleet]"),
        ({"url": "file:///a%20b/omc.whl", "archive_info": {}}, "oh-my-crew[fleet] @ file:///a%20b/omc.whl"),
        (
            {"url": "https://git.test/omc", "vcs_info": {"vcs": "git", "commit_id": "c0ffee"}},
            "oh-my-crew[fleet] @ git+https://git.test/omc@c0ffee",
        ),
    ],
)
def test_an_extra_is_added_from_where_omc_came(monkeypatch, origin, requirement):
    monkeypatch.setattr(extras, "installed_from", lambda: origin)
    assert shlex.split(extras.how_to_add("fleet").partition(": ")[2])[-1] == requirement
