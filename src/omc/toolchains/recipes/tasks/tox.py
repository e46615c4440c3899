"""tox's environments, as installs and commands for the checkout's own virtual environment."""

import re
from collections.abc import Mapping, Sequence

from omc.toolchains.folder import Folder, strings
from omc.toolchains.recipes.folders import folder_at, is_in_commit
from omc.toolchains.recipes.matrix import UNUSUAL, installed_version
from omc.toolchains.recipes.model import ROOT, TEMPORARY, UNKNOWN, Step
from omc.toolchains.recipes.tasks.task import Task, command_line, split_options, split_words, values_of
from omc.toolchains.recipes.tasks.tox_config import Environment, ToxConfig, names_in, read_config

_WITH_VALUE = "-e -f -m -c -x -i --conf --installpkg --override --workdir --root --discover --colored --hashseed"
_PYTHON_FACTOR = re.compile(rf"(?:py|pypy|cpython)(?:\d[\d.]*t?|{UNKNOWN})?|\d\.\d+t?|{UNKNOWN}|\$.*")


def tox(words: Sequence[str], folder: Folder, variables: Mapping[str, str]) -> list[Task] | None:
    options, operands, arguments = split_options(words[1:], _WITH_VALUE)
    config_path = next(iter(values_of(options, "-c", "--conf")), ".")
    config = read_config(folder_at(folder, re.sub(r"[\w.]+\.(ini|toml|cfg)$", "", config_path)))
    if not config:
        return None
    if "--notest" in options or "--version" in options or {"list", "l", "config", "c"} & set(operands):
        return []
    names = names_in(values_of(options, "-e") or variables.get("TOXENV", ""))
    if labels := values_of(options, "-m"):
        names = _labelled(config, [*labels, *operands])
    elif factors := values_of(options, "-f"):
        wanted = {factor for factor in "-".join(factors).split("-") if not _PYTHON_FACTOR.fullmatch(factor)}
        has_python = wanted != set("-".join(factors).split("-"))
        names = [name for name in config.defined_names if wanted <= set(name.split("-"))]
        names = [name for name in names if not has_python or _without_python(name) != name]
    chosen = _one_for_each_python(names or _default_names(config))
    only = [command_line(arguments)] if {"exec", "e"} & set(operands) else None
    return [_task(_environment(config, name, arguments, variables), only) for name in chosen]


def _default_names(config: ToxConfig) -> list[str]:
    """The list of environments, and those that a plug-in for GitHub Actions adds for some Python version."""
    mapped = []
    for section in ("gh-actions", "gh"):
        setting = config.sections.get(section, {}).get("python", "")
        lists = setting.values() if isinstance(setting, dict) else re.findall(r"[:=](.*)", str(setting))
        mapped += [name for names in lists for name in names_in(names) if config.own_section(name)]
    return [*(config.default_names or ["py"]), *mapped]


def _labelled(config: ToxConfig, labels: Sequence[str]) -> list[str]:
    setting = config.sections.get("tox", {}).get("labels", "")
    lists = setting if isinstance(setting, dict) else dict(re.findall(r"(\w+) *=(.*)", str(setting)))
    names = [name for label in labels for name in names_in(lists.get(label))]
    for name in config.defined_names:
        if set(labels) & set(names_in(strings(_environment(config, name, (), {}).lines("labels")))):
            names.append(name)
    return names


def _without_python(name: str) -> str:
    return "-".join(factor for factor in name.split("-") if not _PYTHON_FACTOR.fullmatch(factor))


def _one_for_each_python(names: Sequence[str]) -> list[str]:
    """Of the names that differ only in versions, the one with the installed Python and the other versions latest."""
    installed = _installed_factors()
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(re.sub(r"[\d.]+|main|latest", "", _without_python(name)), []).append(name)

    def suitability(name: str) -> tuple[bool, bool, bool]:
        return not UNUSUAL.search(name), not re.search("main|latest", name), bool(installed & set(name.split("-")))

    chosen = [max(reversed(group), key=suitability) for group in groups.values()]
    return sorted(chosen, key=lambda name: bool(UNUSUAL.search(name)))


def _installed_factors() -> set[str]:
    major, minor = installed_version("python") or (3, 0)
    return {f"py{major}{minor}", f"py{major}.{minor}", f"{major}.{minor}"}


def _environment(config: ToxConfig, name: str, arguments: Sequence[str], variables: Mapping[str, str]) -> Environment:
    """The environment of that name, with the installed Python in place of the one that it names."""
    factors = set(_without_python(name).split("-"))
    if _without_python(name) != name:
        factors |= {"py", *_installed_factors()}
        spellings = ("-".join(filter(None, [python, _without_python(name)])) for python in sorted(_installed_factors()))
        name = name if config.own_section(name) else next(filter(config.own_section, spellings), name)
    without_own = Environment(config, name, frozenset(factors), arguments, variables)
    own = dict(re.findall(r"^(\w+) *= *(.*)", "\n".join(without_own.lines("setenv")), re.M))
    return Environment(config, name, frozenset(factors), arguments, {**variables, **own})


def _task(environment: Environment, commands: list[str] | None) -> Task:
    """`commands` take the place of the environment's own."""
    folder = environment.config.folder
    name = re.sub(rf"(py)?{UNKNOWN}|\$.*", "py", environment.name)
    source = f"{folder.join(environment.config.file)} [{name}]"
    env = dict(re.findall(r"^(\w+) *= *(.*)", "\n".join(environment.lines("setenv")), re.M))
    moved_to = "".join(environment.lines("changedir"))
    cwd = folder_at(folder, "" if TEMPORARY in moved_to else moved_to.replace(f"{ROOT}/{folder.path}".rstrip("/"), "."))
    cwd = cwd if is_in_commit(cwd) else folder  # elsewhere only so as to test the installed copy
    steps = [Step(install, source, cwd=folder.path) for install in _installs(environment)]
    for line in commands or [*environment.lines("commandspre"), *environment.lines("commands")]:
        steps.append(Step(line.lstrip("- "), source, name, cwd.path, env, may_fail=line.startswith("-")))
    return Task(name, tuple(steps), replaces_call=True, language="Python")


def _installs(environment: Environment) -> list[str]:
    folder = environment.config.folder
    extras, groups = names_in(environment.lines("extras")), names_in(environment.lines("dependencygroups"))
    wanted = []
    for line in environment.lines("deps"):
        wanted += split_words(line) if line.startswith("-") else [line]
    if "lock" in "".join(environment.lines("runner")) and folder.has("uv.lock"):
        options = [*(f"--extra={name}" for name in extras), *(f"--group={name}" for name in groups)]
        return [command_line(["uv", "sync", "--frozen", "--inexact", *options])]
    wanted += [f"--group={name}" for name in groups]
    skips_all = str(environment.config.sections.get("tox", {}).get("skipsdist")).lower() == "true"
    is_editable = environment.is_set("usedevelop") or environment.lines("package") == ["editable"]
    skips = environment.is_set("skipinstall") or environment.lines("package") == ["skip"]
    if not skips and (is_editable or not skips_all) and folder.has("pyproject.toml", "setup.py"):
        wanted += ["-e", f".[{','.join(extras)}]" if extras else "."]
    return [command_line(["pip", "install", *wanted])] if wanted else []
