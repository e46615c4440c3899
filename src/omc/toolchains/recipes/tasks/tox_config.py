"""Reads tox's settings, from INI or TOML, for one environment."""

import configparser
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from omc.toolchains.folder import Folder, strings, table
from omc.toolchains.recipes.folders import folder_at, is_in_commit
from omc.toolchains.recipes.model import ROOT, TEMPORARY
from omc.toolchains.recipes.tasks.task import command_line, split_words

MAX_NAMES = 500
MAX_NESTING = 8
_CONDITION = re.compile(r"([\w{}.!,-]+(?:, *[\w{}.!-]+)*):(?:\s+|$)(.*)")
_SUBSTITUTION = re.compile(r"(?<![\\$])\{([^{}]*)\}")
_TEMPORARY_FOLDERS = ("envtmpdir", "tempdir", "toxworkdir", "workdir", "envlogdir", "envdir", "distdir", "homedir")
_OPENING, _CLOSING, _TEMPORARY = "\x02", "\x03", "\x04"

Sections = dict[str, dict[str, Any]]
"""By the section's INI name, and by the key without underscores."""


@dataclass(frozen=True)
class ToxConfig:
    folder: Folder
    file: str
    sections: Sections

    @property
    def default_names(self) -> list[str]:
        return names_in(self.sections.get("tox", {}).get("envlist"))

    @property
    def defined_names(self) -> list[str]:
        own = (name for title in self.sections if title.startswith("testenv:") for name in names_in(title[8:]))
        return list(dict.fromkeys([*self.default_names, *own]))

    def own_section(self, name: str) -> dict[str, Any]:
        titles = (title for title in self.sections if title.startswith("testenv:") and name in names_in(title[8:]))
        return self.sections.get(next(titles, ""), {})


@dataclass(frozen=True)
class Environment:
    config: ToxConfig
    name: str
    factors: frozenset[str]
    arguments: Sequence[str]
    variables: Mapping[str, str]

    def lines(self, key: str) -> list[str]:
        """A setting's lines, with substitutions made. A command is quoted for a shell."""
        value = {**self.config.sections.get("testenv", {}), **self.config.own_section(self.name)}.get(key)
        if isinstance(value, dict) and "replace" not in value:
            return [f"{name}={''.join(self._items(item))}" for name, item in value.items()]
        if key.startswith("commands") and isinstance(value, list):
            return [command_line(self._items(command)) for command in self._commands(value)]
        if not isinstance(value, str):
            return self._items(value)
        lines = [line.strip() for line in self._substituted(self._selected(value)).splitlines() if line.strip()]
        return [command_line(split_words(line)) for line in lines] if key.startswith("commands") else lines

    def is_set(self, key: str) -> bool:
        return "".join(self.lines(key)).lower() == "true"

    def _commands(self, value: Sequence[object]) -> list[object]:
        """TOML's commands, with those that a reference stands for."""
        lists = ([item] if isinstance(item, list) else self._replacement(table(item)) for item in value)
        return [command for commands in lists if isinstance(commands, list) for command in commands]

    def _items(self, value: object, nesting: int = MAX_NESTING) -> list[str]:
        """The strings of a TOML value."""
        if value is None or not nesting:
            return []
        if isinstance(value, dict):
            return self._items(self._replacement(value), nesting - 1)
        if isinstance(value, list):
            return [word for item in value for word in self._items(item, nesting - 1)]
        text = self._substituted(str(value))
        return split_words(text) if str(value).startswith("{posargs") else [text]

    def _replacement(self, value: dict[str, Any]) -> object:
        if value.get("replace") == "posargs":
            return list(self.arguments) or value.get("default")
        if value.get("replace") == "env":
            return self.variables.get(str(value.get("name")), value.get("default"))
        if value.get("replace") == "if":
            return value.get("else")
        *owner, key = strings(value.get("of")) or ["env", str(value.get("env")), str(value.get("key"))]
        title = f"testenv:{owner[-1]}" if owner[-2:-1] == ["env"] else "testenv"
        return self.config.sections.get(title, {}).get(_key(key))

    def _selected(self, value: str) -> str:
        """The lines that have no condition such as `py311,lint:`, or one that holds."""
        kept = []
        for line in re.sub(r"\\\n\s*", " ", value).splitlines():
            line = re.sub(r"(^|\s)#.*", "", line).strip()
            condition = _CONDITION.fullmatch(line)
            if not condition or any(map(self._holds, names_in(condition[1]))):
                kept.append(condition[2] if condition else line)
        return "\n".join(kept)

    def _holds(self, condition: str) -> bool:
        return all((factor.lstrip("!") in self.factors) != factor.startswith("!") for factor in condition.split("-"))

    def _substituted(self, text: str) -> str:
        text = text.replace(" []", " {posargs}")
        for _ in range(MAX_NESTING):
            text = _SUBSTITUTION.sub(lambda match: self._value(match[1]), text)[:20_000]
        text = re.sub(r"\\([{}:])", r"\1", text.replace(_OPENING, "{").replace(_CLOSING, "}"))
        return text.replace(_TEMPORARY, TEMPORARY)

    def _value(self, written: str) -> str:
        folder = self.config.folder
        if reference := re.fullmatch(r"\[([^]]+)\](\w+)", written):
            found = self.config.sections.get(reference[1], {}).get(_key(reference[2]))
            return self._selected("\n".join(strings(found)))
        name, _, rest = written.partition(":")
        if name == "env":
            variable, _, default = rest.partition(":")
            return self.variables.get(variable, default)
        root = f"{ROOT}/{folder.path}".rstrip("/")
        has_src = is_in_commit(folder_at(folder, "src"))
        values = {
            **dict.fromkeys(_TEMPORARY_FOLDERS, _TEMPORARY),
            **dict.fromkeys(("envpython", "basepython"), "python"),
            **dict.fromkeys(("toxinidir", "toxroot"), root),
            "envbindir": ".venv/bin",
            "envsitepackagesdir": f"{root}/src" if has_src else root,
            "envname": self.name,
            "posargs": command_line(self.arguments) or rest,
            "tty": rest.partition(":")[2],
            "/": "/",
            "": ":" if written else _OPENING + _CLOSING,
        }
        return values.get(_key(name), _OPENING + written + _CLOSING)


def read_config(folder: Folder) -> ToxConfig | None:
    """The first of the files that tox looks for which has settings for it."""
    in_pyproject = table(folder.toml("pyproject.toml"), "tool", "tox")
    candidates = {
        "tox.ini": _ini_sections(folder.read("tox.ini")),
        "setup.cfg": _ini_sections(folder.read("setup.cfg")),
        "pyproject.toml": _ini_sections("".join(strings(in_pyproject.get("legacy_tox_ini"))))
        or _toml_sections(in_pyproject),
        "tox.toml": _toml_sections(folder.toml("tox.toml")),
    }
    for file, sections in candidates.items():
        if any(settings for title, settings in sections.items() if title.startswith("testenv")):
            return ToxConfig(folder, file, sections)
    return None


def names_in(value: object) -> list[str]:
    """The names in a list such as `py{311,312}-django, lint`."""
    text = re.sub(r"#.*", "", "\n".join(strings(value)))
    names: list[str] = []
    for pattern in re.findall(r"(?:\{[^}]*\}|[^\s,{])+", text):
        choices = [_choices(part) for part in re.split(r"(\{[^}]*\})", pattern)]
        names += map("".join, itertools.islice(itertools.product(*choices), MAX_NAMES))
    return names


def _choices(part: str) -> list[str]:
    if not part.startswith("{"):
        return [part]
    choices: list[str] = []
    for choice in part.strip("{}").split(","):
        span = re.fullmatch(r"(\d{1,3})-(\d{1,3})", choice.strip())
        choices += map(str, range(int(span[1]), int(span[2]) + 1)) if span else [choice.strip()]
    return choices


def _key(name: str) -> str:
    return name.replace("_", "")


def _ini_sections(text: str) -> Sections:
    parser = configparser.ConfigParser(interpolation=None, strict=False, delimiters=("=",))
    try:
        parser.read_file(text.splitlines())
    except configparser.ParsingError as error:
        if isinstance(error, configparser.MissingSectionHeaderError):
            return {}  # otherwise the lines that it could read are there
    return {
        title.replace("tox:tox", "tox"): {_key(name): value for name, value in parser[title].items()}
        for title in parser.sections()
    }


def _toml_sections(settings: dict[str, Any]) -> Sections:
    sections = {"tox": settings, "testenv": table(settings, "env_run_base"), "gh": table(settings, "gh")}
    sections |= {f"testenv:{name}": table(own) for name, own in table(settings, "env").items()}
    return {title: {_key(name): value for name, value in section.items()} for title, section in sections.items()}
