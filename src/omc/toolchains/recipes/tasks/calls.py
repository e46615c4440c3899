"""Finds the tasks that a command calls, whatever the task runner."""

import re
from collections.abc import Callable, Mapping, Sequence

from omc.core import shell
from omc.toolchains.folder import Folder
from omc.toolchains.recipes.folders import folder_at, root_of
from omc.toolchains.recipes.model import ROOT, Step
from omc.toolchains.recipes.programs import unwrapped
from omc.toolchains.recipes.tasks import hatch, makefiles, named_tasks, nox, package_scripts, pre_commit, tox
from omc.toolchains.recipes.tasks.task import Task

_READERS: dict[str, Callable[[Sequence[str], Folder], list[Task] | None]] = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "node", "nr"), package_scripts.package_manager),
    **dict.fromkeys(("npm-run-all", "npm-run-all2", "run-s", "run-p", "concurrently"), package_scripts.several_scripts),
    **dict.fromkeys(("turbo", "lerna", "nx"), package_scripts.monorepo_tool),
    **dict.fromkeys(("make", "gmake"), makefiles.make),
    "composer": package_scripts.composer,
    "deno": package_scripts.deno,
    "just": makefiles.just,
    "poe": named_tasks.poe,
    "mise": named_tasks.mise,
    "task": named_tasks.task,
    "hatch": hatch.hatch,
    "nox": nox.session_commands,
    **dict.fromkeys(("pre-commit", "prek"), pre_commit.pre_commit),
}
# Generated scripts that only start the tool which they are named after.
_WRAPPERS = ("mvnw", "gradlew")
_SHELL_SCRIPT = re.compile(r"#!.*\b(ba|z|da)?sh\b")


def tasks_called(written: Sequence[str], folder: Folder, variables: Mapping[str, str]) -> list[Task] | None:
    """The tasks or the shell script that a simple command runs. None if it runs none that can be read."""
    words = unwrapped(written)
    if written[0] == "pdm" and (tasks := named_tasks.pdm(written, folder)):
        return tasks
    if written[0] == "pixi" and (tasks := named_tasks.pixi(written, folder)):
        return tasks
    if not words or words[0] in _WRAPPERS:
        return None
    if words[0] == "tox":
        return tox.tox(words, folder, variables)
    if inline := shell.inline_script(words):
        return [Task("", (Step(inline, "", cwd=folder.path),), is_exact=False)]
    reader = _READERS.get(words[0])
    return reader(words, folder) if reader else _shell_script(written, folder) or _shell_script(words, folder)


def tasks_to_run(written: Sequence[str], folder: Folder, variables: Mapping[str, str]) -> list[Task] | None:
    """The same, but with the calls that omc makes for each of nox's sessions."""
    words = unwrapped(written)
    return nox.nox(words, folder) if words[:1] == ["nox"] else tasks_called(written, folder, variables)


def _shell_script(words: Sequence[str], folder: Folder) -> list[Task] | None:
    is_given_to_a_shell = words[0].rpartition("/")[2] in (*shell.SHELLS, "source", ".")
    name = next((word for word in words[1:] if not word.startswith("-")), "") if is_given_to_a_shell else words[0]
    if "/" not in name and not is_given_to_a_shell:
        return None
    root = root_of(folder)
    path = folder_at(root, name.replace(ROOT, ".")).path if ROOT in name else folder_at(folder, name).path
    text = root.read(path)
    if not (text and (is_given_to_a_shell or path.endswith(".sh") or _SHELL_SCRIPT.match(text))):
        return None
    # A variable before a program's name usually holds the folder of a virtual environment.
    script = re.sub(r"(?m)^(\s*)\$\{\w+\}(?=[a-z\"])", r"\1", text)
    return [Task(path.rpartition("/")[2], (Step(script, path, cwd=folder.path),), is_exact=False)]
