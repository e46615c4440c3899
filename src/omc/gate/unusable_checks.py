"""Refuses a run whose setup or check cannot work, unless the task is about just that.

The task may be in any language, so what counts is only whether it holds the name of the file or command.
"""

import posixpath
import re
from collections.abc import Iterable

from omc.engine.spec import Spec
from omc.engine.steps import Refused
from omc.gate.assess import describe
from omc.toolchains.commands import words
from omc.toolchains.model import Check, CheckResult, Package
from omc.toolchains.test_files import is_test_like

TEST_AFFIX = re.compile(r"^tests?[_.-]|[_.-](tests?|spec)$|Tests?$")


def refuse_if_unusable(spec: Spec, check: Check, start: CheckResult, packages: Iterable[Package]) -> None:
    """Raises Refused if the check could not run at the start, and nothing suggests that the task will change that."""
    if start.setup_failed:
        if not names_any(spec.goal, _names_of_setup(start.setup_failed, packages)):
            raise Refused(
                f"`{start.setup_failed}` fails in a fresh checkout:\n{start.setup_output}\n"
                "Mend that, or name the right commands under `setup` in .omc/config.jsonc ([] runs none). "
                "If the task is to mend it, name that command or its manifest in the task."
            )
    elif start.not_found and not names_any(spec.goal, _names_of_missing(start.not_found, check)):
        raise Refused(
            f"The check `{check.label}` cannot run: {describe(start)}. Install it, or give another with --check. "
            "If git ignores the file, list it in .worktreeinclude. If the task is to create it, name it in the task."
        )


def _names_of_setup(label: str, packages: Iterable[Package]) -> list[str]:
    setups = [setup for package in packages for setup in package.setup if setup.label == label]
    return [" ".join(label.split()[:2]), *(posixpath.basename(path) for setup in setups for path in setup.inputs)]


def _names_of_missing(missing: str, check: Check) -> list[str]:
    """What a task would call the file, test or target that it is to create. It cannot create an installed program."""
    if "/" not in missing and words(check.command)[:1] == [missing]:
        return []
    path, _, test = missing.partition("::")
    names = [posixpath.basename(path), test.rpartition("::")[2]]
    if is_test_like(path):  # "add mul" is enough for tests/test_mul.py
        names += [TEST_AFFIX.sub("", posixpath.splitext(name)[0]) for name in names]
    return names


def names_any(goal: str, names: Iterable[str]) -> bool:
    return any(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", goal, re.I | re.A) for name in names if name)
