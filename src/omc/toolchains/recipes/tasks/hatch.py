"""Hatch's environments and scripts, as installs and commands for the checkout's own virtual environment."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from omc.toolchains.folder import Folder, strings, table
from omc.toolchains.recipes.folders import folder_at, is_in_commit
from omc.toolchains.recipes.model import ROOT, Step
from omc.toolchains.recipes.tasks.task import Task, command_line, split_options, values_of

MAX_NESTING = 6
# What `hatch test` has without any settings.
_TEST_TOOLS = ["pytest", "pytest-mock", "pytest-rerunfailures", "pytest-xdist", "coverage[toml]"]
_TEST_OPTIONS = re.compile(
    r"-[acrp]+|--(all|cover\S*|randomize|parallel|python\S*|retr\S*)|\d[\d.]*t?|-py|-[ix]|\w+=.*"
)
_BUILT_IN = ("hatch-test", "hatch-static-analysis")


def environments(folder: Folder) -> dict[str, Any]:
    return table(folder.toml("pyproject.toml"), "tool", "hatch", "envs") | table(folder.toml("hatch.toml"), "envs")


def hatch(words: Sequence[str], folder: Folder) -> list[Task] | None:
    rest = [word for word in words[1:] if not re.fullmatch(r"[+-]\w+=.*", word)]
    name = "default"
    while rest[:1] and rest[0].startswith("-"):
        name, rest = (rest[1], rest[2:]) if rest[0] in ("-e", "--env") and rest[1:] else (name, rest[1:])
    if rest[:2] == ["env", "run"]:
        options, operands, passed_on = split_options(rest[2:], "-e --env -i --include")
        name, rest = next(iter(values_of(options, "-e", "--env")), name), ["run", *operands, *passed_on]
    if rest[:1] == ["test"]:
        return [_tests(folder, [word for word in rest[1:] if not _TEST_OPTIONS.fullmatch(word)])]
    if rest[:1] != ["run"] or not rest[1:]:
        return None
    named, _, command = rest[1].rpartition(":")
    name = named or name
    if name not in environments(folder):  # such as `test.py3.12`, a cell of the matrix
        name = name.partition(".")[0]
    return [_task(folder, name, _settings(folder, name), shlex.join([command, *rest[2:]]))]


def _tests(folder: Folder, arguments: list[str]) -> Task:
    settings = {"dependencies": _TEST_TOOLS, **_settings(folder, "hatch-test")}
    has_folder = is_in_commit(folder_at(folder, "tests"))
    default = strings(settings.get("default-args", ["tests"] if has_folder else []))
    program = "run" if "run" in table(settings, "scripts") else "pytest"
    command = shlex.join([program, *strings(settings.get("extra-args")), *(arguments or default)])
    return _task(folder, "hatch-test", settings, command)


def _settings(folder: Folder, name: str, nesting: int = MAX_NESTING) -> dict[str, Any]:
    own = table(environments(folder), name)
    template = str(own.get("template", name if name in _BUILT_IN or own.get("detached") else "default"))
    inherited = _settings(folder, template, nesting - 1) if template != name and nesting else {}
    return {**inherited, **own, "scripts": table(inherited, "scripts") | table(own, "scripts")}


def _task(folder: Folder, name: str, settings: dict[str, Any], command: str) -> Task:
    source = f"{folder.join('hatch.toml' if folder.has('hatch.toml') else 'pyproject.toml')} [{name}]"
    requirements = strings(settings.get("dependencies")) + strings(settings.get("extra-dependencies"))
    wanted = [line.replace("{root:uri}", f"file://{ROOT}") for line in requirements]
    wanted += [f"--group={group}" for group in strings(settings.get("dependency-groups"))]
    if not (settings.get("skip-install") or settings.get("detached")):
        features = ",".join(strings(settings.get("features")))
        wanted += ["-e", f".[{features}]" if features else "."]
    installs = [command_line(["pip", "install", *wanted])] if wanted else []
    installs += [_filled_in(line, "") for line in strings(settings.get("post-install-commands"))]
    env = {variable: _filled_in(str(value), "") for variable, value in table(settings, "env-vars").items()}
    steps = [Step(install, source, "install", folder.path) for install in installs]
    script = command.split()[0]
    for line in _commands(table(settings, "scripts"), command, MAX_NESTING):
        steps.append(Step(line.removeprefix("- "), source, script, folder.path, env, may_fail=line.startswith("- ")))
    return Task(script, tuple(steps), replaces_call=True, language="Python")


def _commands(scripts: dict[str, Any], command: str, nesting: int) -> Iterator[str]:
    """The command, or the lines of the script that it starts with."""
    name, _, arguments = command.partition(" ")
    if name not in scripts or not nesting:
        yield command
        return
    others = {other: lines for other, lines in scripts.items() if other != name}
    for line in strings(scripts[name]):
        yield from _commands(others, _filled_in(line, arguments), nesting - 1)


def _filled_in(line: str, arguments: str) -> str:
    def value_of(match: re.Match[str]) -> str:
        field, default = match[1], match[2] or ""
        return {"args": arguments or default, "root": ROOT, "env": default.partition(":")[2]}.get(field, "")

    for _ in range(2):  # a default may hold a field
        line = re.sub(r"\{(args|root|env|verbosity|matrix|env_name)(?::([^{}]*))?\}", value_of, line)
    return line.strip()
