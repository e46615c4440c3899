"""Tells the part of a manifest that an install reads from the settings of test runners and linters beside it."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable
from typing import Any

PLAIN_NODE_INSTALL = re.compile(r"(npm|pnpm|yarn|bun) (ci|install|i)( --?[\w=-]+)*")
LIFECYCLE_SCRIPT = re.compile(r"(pre|post)?(install|prepare)|prepublish|dependencies|pnpm:.*")
NODE_TOOLS = ("jest", "mocha", "ava", "tap", "nyc", "c8", "eslintConfig", "eslintIgnore", "prettier", "xo")
PYTHON_TOOLS = ("pytest", "coverage", "ruff", "mypy", "pyright", "black", "isort", "flake8", "pylint")


def what_installs_read(command: str, path: str, text: Callable[[], str]) -> object | None:
    """The part of a file on which a setup command depends, or None if that may be all of it."""
    name = posixpath.basename(path)
    try:
        if name == "package.json" and PLAIN_NODE_INSTALL.fullmatch(command):
            return _of_package_json(json.loads(text()))
        if name == "pyproject.toml":
            manifest = tomllib.loads(text())
            tools = manifest.pop("tool", {})
            return manifest, {tool: settings for tool, settings in tools.items() if tool not in PYTHON_TOOLS}
    except (ValueError, AttributeError, TypeError, RecursionError):
        pass  # the install will say what is wrong with it
    return None


def _of_package_json(manifest: dict[str, Any]) -> object:
    # A script that the install runs may start any other.
    runs_scripts = any(map(LIFECYCLE_SCRIPT.fullmatch, manifest.get("scripts", ())))
    unread = NODE_TOOLS if runs_scripts else (*NODE_TOOLS, "scripts")
    return {key: value for key, value in manifest.items() if key not in unread}
