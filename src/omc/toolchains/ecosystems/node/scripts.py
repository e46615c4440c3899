"""The scripts and the runners' settings in package.json."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from omc.toolchains.commands import words
from omc.toolchains.task_runners import CHECK_LIKE_NAME, TaskRunner

PACKAGE_JSON_KEYS = ("jest", "mocha", "ava", "tap", "vitest", "c8", "nyc", "eslintConfig", "eslintIgnore", "xo")


class PackageScripts(TaskRunner):
    def tasks(self, text: str) -> list[tuple[str, str]]:
        return re.findall(r'"([^"]+)": *"(.*)"', text)

    def check_commands(self, text: str) -> Iterator[tuple[str, str]]:
        with suppress(ValueError, AttributeError):  # a malformed package.json has no scripts
            for script in _check_scripts(json.loads(text).get("scripts", {})):
                yield "test", script


def _check_scripts(scripts: dict[str, object]) -> list[str]:
    """The commands of the scripts that are named like a check, and of the scripts that those call."""
    names = [name for name in scripts if CHECK_LIKE_NAME.search(name)]
    for name in names:
        names += [word for word in words(str(scripts[name])) if word in scripts and word not in (*names, "build")]
    return [str(scripts[name]) for name in names]


def put_back_runner_settings(old: str, new: str) -> str:
    """The new package.json, with the old scripts and the old settings of test runners and linters."""
    before, after = json.loads(old or "{}"), json.loads(new)
    restored = {key: value for key, value in after.items() if key not in PACKAGE_JSON_KEYS}
    restored |= {key: before[key] for key in PACKAGE_JSON_KEYS if key in before}
    if old and ("scripts" in before or "scripts" in after):
        # An added script stays, unless the package manager would run it by itself.
        added = {name: script for name, script in after.get("scripts", {}).items() if not re.match("pre|post", name)}
        restored["scripts"] = added | before.get("scripts", {})
    return new if restored == after else json.dumps(restored, indent=2) + "\n"
