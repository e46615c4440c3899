"""nox's sessions. They are Python code, so nox itself runs them: once to install, and then in the same environment."""

import ast
import re
import shlex
import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache

from omc.toolchains.folder import Folder
from omc.toolchains.recipes.matrix import installed_version
from omc.toolchains.recipes.model import UNKNOWN, Step
from omc.toolchains.recipes.tasks.task import Task, split_options, values_of

_SESSION_OPTIONS = ("-s", "-e", "--session", "--sessions")
_WITH_VALUE = "-p -P -k -t -f --python --pythons --force-python --force-pythons --tags --noxfile -db --envdir"


class _Noxfile:
    def __init__(self, text: str) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                self._module = ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):  # the last two: nested too deeply
            self._module = ast.Module([], [])
        self._functions = {node.name: node for node in self._module.body if isinstance(node, ast.FunctionDef)}
        self.sessions: dict[str, ast.FunctionDef] = {}
        self.settings: dict[str, dict[str | None, ast.expr]] = {}
        for function in self._functions.values():
            for decorator in function.decorator_list:
                if re.match(r"([\w.]+\.)?session\b", ast.unparse(decorator)):
                    settings = {each.arg: each.value for each in getattr(decorator, "keywords", ())}
                    name = next(_texts(settings.get("name")), function.name)
                    self.sessions[name], self.settings[name] = function, settings

    @property
    def default_names(self) -> list[str]:
        for node in self._module.body:
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).endswith("options.sessions"):
                return list(_texts(node.value)) or list(self.sessions)
        return [name for name in self.sessions if getattr(self.settings[name].get("default"), "value", True)]

    def commands(self, function: ast.FunctionDef, seen: set[str]) -> Iterator[str]:
        """What a session may run, as far as it is written out, also in the functions that it calls."""
        seen.add(function.name)
        for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
            called = ast.unparse(call.func)
            if called.endswith((".run", ".run_always", ".run_install")):
                words = [word for argument in call.args for word in self._words(argument, function)]
                yield shlex.join(words if words[:1] != ["-m"] else ["python", *words])
            elif called in self._functions and called not in seen:
                yield from self.commands(self._functions[called], seen)

    def _words(self, argument: ast.expr, function: ast.FunctionDef) -> Iterator[str]:
        """An argument's strings. For `*name`, those of the list that the name is first given."""
        if isinstance(argument, ast.Starred) and isinstance(argument.value, ast.Name):
            for node in ast.walk(function):
                if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == argument.value.id:
                    return _texts(node.value)
        return _texts(argument)


_read = lru_cache(maxsize=4)(_Noxfile)


def nox(words: Sequence[str], folder: Folder) -> list[Task] | None:
    """For each session, the two calls of nox that omc makes."""
    noxfile, names, arguments = _sessions_called(words, folder)
    if not names:
        return None
    if "--install-only" in words:
        return []
    major, minor = installed_version("python") or (3, 0)
    tasks = []
    for name in names:
        source = f"{folder.join('noxfile.py')} [{name}]"
        python = noxfile.settings[name].get("python")
        has_python = python is not None and getattr(python, "value", True)
        selection = ["-s", name, *(["--force-python", f"{major}.{minor}"] if has_python else [])]
        selection += ["--", *arguments] if arguments else []
        calls = [["pip", "install", "nox"], ["nox", "--install-only", *selection], ["nox", "-R", *selection]]
        steps = tuple(Step(shlex.join(call), source, name, folder.path) for call in calls)
        tasks.append(Task(name, steps, replaces_call=True, language="Python"))
    return tasks


def session_commands(words: Sequence[str], folder: Folder) -> list[Task] | None:
    """For each session, the commands in its code."""
    noxfile, names, _ = _sessions_called(words, folder)
    tasks = []
    for name in names:
        lines = list(filter(None, noxfile.commands(noxfile.sessions[name], set()))) or ["python"]
        steps = tuple(Step(line, folder.join("noxfile.py"), cwd=folder.path) for line in lines)
        tasks.append(Task(name, steps, is_exact=False, language="Python"))
    return None if "--install-only" in words else tasks or None


def _sessions_called(words: Sequence[str], folder: Folder) -> tuple[_Noxfile, list[str], list[str]]:
    noxfile = _read(folder.read("noxfile.py"))
    options, operands, arguments = split_options(words[1:], f"{_WITH_VALUE} {' '.join(_SESSION_OPTIONS)}")
    asked = [*values_of(options, *_SESSION_OPTIONS), *operands]
    if any(re.match(r"-l$|--list", word) for word in words):
        return noxfile, [], []
    if any(name.startswith((UNKNOWN, "$")) for name in asked):  # a matrix that another job makes of all sessions
        asked, arguments = [], []
    if tags := set(values_of(options, "-t", "--tags")):
        asked = [name for name, settings in noxfile.settings.items() if tags & set(_texts(settings.get("tags")))]
    version = rf"(-((py)?(pypy)?-?\d[\d.]*t?|{UNKNOWN}|\$\S*))?(\(.*)?$"
    names = [name if name in noxfile.sessions else re.sub(version, "", name) for name in asked or noxfile.default_names]
    return noxfile, [name for name in dict.fromkeys(names) if name in noxfile.sessions], arguments


def _texts(node: ast.expr | None) -> Iterator[str]:
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ast.List | ast.Tuple):
        for item in node.elts:
            yield from _texts(item)
