"""Tells Node's test runners to name their tests, and which to run.

Most are reached through `startup_hook.cjs`, whatever script or package manager starts them. bun loads no such hook.
"""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from omc.toolchains.base import EnvChanges
from omc.toolchains.wanted_tests import REPEATED_ID, WantedTests, after_program, any_of

SUFFIXES = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx")


def naming_environment(env: Mapping[str, str], scratch: Path) -> EnvChanges:
    """Makes every Node process load `startup_hook.cjs`."""
    hook = scratch / "omc-startup-hook.cjs"
    shutil.copyfile(Path(__file__).with_name("startup_hook.cjs"), hook)
    options = f"{env.get('NODE_OPTIONS', '')} --require {json.dumps(str(hook), ensure_ascii=False)}"
    return {"NODE_OPTIONS": options.lstrip()}


def write_selection(wanted: WantedTests) -> None:
    """Leaves the selection where the hook finds it."""
    if not wanted.may_be_in(*SUFFIXES):
        return
    # `node --test` reaches a subtest only if the tests around it are selected too.
    titles = [title for case in wanted.cases for title in REPEATED_ID.sub("", case.id).split(" > ")]
    selection = {
        "files": [str(file.resolve()) for file in wanted.files],
        "marker": str(wanted.marker),
        "names": any_of(wanted.names),
        "plainNames": wanted.names,
        "titles": any_of(list(dict.fromkeys(titles))),
    }
    (wanted.scratch / "node-selection.json").write_text(json.dumps(selection))


def selecting_command(command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
    """Narrows `bun test`."""
    start = after_program(command, "bun")
    if start is None or list(command[start : start + 1]) != ["test"] or not wanted.may_be_in(*SUFFIXES):
        return None
    words = [word for word in command if word not in ("--coverage", "--bail")]
    if wanted.cases and not any(word.startswith(("-t", "--test-name-pattern")) for word in command):
        words.append(f"--test-name-pattern={any_of(wanted.names)}")
    return [*words, *(str(file) for file in wanted.files if file.suffix in SUFFIXES)]
