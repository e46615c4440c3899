"""A pytest plug-in that runs only the selected tests, without coverage, and without xdist if they are few.

omc never imports it. A copy runs in the project's own Python, so it keeps to what Python 3.7 and pytest 6 have.
"""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any, Iterator  # noqa: UP035

import pytest

SELECTION = json.loads((Path(__file__).parents[1] / "python-selection.json").read_text())
FILES: set[str] = set(SELECTION["files"])
NAMES: dict[str, str] = SELECTION["names"]
IS_FEW = len(NAMES) <= 20 if NAMES else len(FILES) <= 3

if os.environ.get("PYTEST_PLUGINS") == __name__:
    del os.environ["PYTEST_PLUGINS"]


def _is_nested() -> bool:
    """Whether one of the project's tests started this run of pytest."""
    return "PYTEST_CURRENT_TEST" in os.environ


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Iterator[None]:
    if not _is_nested():
        early_config.known_args_namespace.cov_source = []
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: Any) -> Iterator[None]:
    if not _is_nested():
        config.option.maxfail = 0
        if IS_FEW and getattr(config.option, "numprocesses", None):
            config.option.numprocesses, config.option.dist = 0, "no"
    yield


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    if _is_nested():
        return
    if FILES:
        items[:] = [item for item in items if os.path.realpath(getattr(item, "path", None) or item.fspath) in FILES]
    if NAMES:
        # A test's parameters may depend on the code, so one that is not found by its id is taken by its name.
        collected = {item.nodeid for item in items}
        by_name = {name for test_id, name in NAMES.items() if test_id not in collected}
        items[:] = [item for item in items if item.nodeid in NAMES or item.name.partition("[")[0] in by_name]


def pytest_sessionfinish(session: Any) -> None:
    # The selected tests may belong to a later call of pytest in the same check.
    if session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and not _is_nested():
        session.exitstatus = pytest.ExitCode.OK
