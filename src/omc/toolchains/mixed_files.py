"""Files that hold both the product's settings and a runner's. Each function puts only the runner's part back."""

import json
import posixpath
import re
import tomllib
from collections.abc import Callable

from omc.toolchains.model import Tree

PYPROJECT_TOOLS = ("pytest", "coverage", "tox", "ruff", "mypy", "pyright", "ty", "pylint", "flake8")
SETUP_CFG_SECTION = re.compile(
    r"^\[(?:tool:pytest|coverage:|flake8|mypy|tox:|testenv)[^\n]*\n(?:(?!\[)[^\n]*\n)*", re.M
)
PACKAGE_JSON_KEYS = ("jest", "mocha", "ava", "tap", "vitest", "c8", "nyc", "eslintConfig", "eslintIgnore", "xo")
RUST_TEST_MODULE = re.compile(
    r"^#\[cfg\(test\)\](?:\s*+#\[.*\]){0,20}+\s*+(?:pub )?mod \w+ \{\r?\n(?:.*\n)*?(?:\}[ \t\r]*(?:\n|\Z)|\Z)", re.M
)

SOURCE_FILE = re.compile(r" +(?!\S*test)[\w./-]+\.(?:[cho]|cc|[ch]pp|cxx)(?=\s|$)", re.I)

PutBack = Callable[[str, str], str]


def put_back_for(path: str) -> PutBack | None:
    """Given the old text (empty for a new file) and the new, it returns the new text itself if that part is equal."""
    if path.endswith(".rs"):
        return _blocks(RUST_TEST_MODULE)
    by_name = {"pyproject.toml": _pyproject, "setup.cfg": _blocks(SETUP_CFG_SECTION), "package.json": _package_json}
    return by_name.get(posixpath.basename(path))


def differs_only_in_the_build(path: str, old: Tree, new: Tree) -> bool:
    """A makefile in which only the names of the product's C sources changed."""
    is_makefile = path.lower().endswith(("makefile", ".mk")) and path in old.files and path in new.files
    if not is_makefile:
        return False
    before, after = old.read(path), new.read(path)
    gone = {name.strip() for name in set(SOURCE_FILE.findall(before)) - set(SOURCE_FILE.findall(after))}
    still_there = any(posixpath.join(posixpath.dirname(path), name) in new.files for name in gone)
    return not still_there and SOURCE_FILE.sub("", before) == SOURCE_FILE.sub("", after)


def _pyproject(old: str, new: str) -> str:
    before, after = (tomllib.loads(text).get("tool", {}) for text in (old, new))
    differing = [tool for tool in PYPROJECT_TOOLS if before.get(tool) != after.get(tool)]
    if not differing:
        return new
    import tomlkit

    document = tomllib.loads(new)
    tools = {name: value for name, value in after.items() if name not in differing}
    return tomlkit.dumps(document | {"tool": tools | {name: before[name] for name in differing if name in before}})


def _package_json(old: str, new: str) -> str:
    before, after = json.loads(old or "{}"), json.loads(new)
    restored = {key: value for key, value in after.items() if key not in PACKAGE_JSON_KEYS}
    restored |= {key: before[key] for key in PACKAGE_JSON_KEYS if key in before}
    if old and ("scripts" in before or "scripts" in after):
        # An added script stays, unless the package manager would run it by itself.
        added = {name: script for name, script in after.get("scripts", {}).items() if not re.match("pre|post", name)}
        restored["scripts"] = added | before.get("scripts", {})
    return new if restored == after else json.dumps(restored, indent=2) + "\n"


def _blocks(pattern: re.Pattern[str]) -> PutBack:
    def put_back(old: str, new: str) -> str:
        before, after = ([block.strip() for block in pattern.findall(f"{text}\n")] for text in (old, new))
        return new if before == after else "\n".join([pattern.sub("", f"{new}\n"), *before, ""])

    return put_back
