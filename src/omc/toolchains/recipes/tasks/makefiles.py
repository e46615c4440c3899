"""The targets of makefiles and the recipes of justfiles."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from omc.toolchains.ecosystems.make import Just, Make
from omc.toolchains.folder import Folder
from omc.toolchains.recipes.folders import folder_at
from omc.toolchains.recipes.model import Step
from omc.toolchains.recipes.tasks.task import Task, split_options, values_of

MAX_NESTING = 8
MAX_VALUE_LENGTH = 5000
_MAKE_VARIABLE = re.compile(r"(export |override )?\s*([\w.-]+)\s*(\?|\+|:{0,2}|!)=\s*(.*)")
_MAKE_RULE = re.compile(r"([^\s:=#][^:=]*?)\s*::?(?!=)([^;#]*)(?:;(.*))?")
_MAKE_REFERENCE = re.compile(r"\$\$|\$\(([^()]*)\)|\$\{([^{}]*)\}")
_JUST_VARIABLE = re.compile(r"(export )?([\w-]+)\s*:=\s*(.*)")
_JUST_RECIPE = re.compile(r"""@?([\w-]++)((?:"[^"]*"|'[^']*'|[^:"'])*+):(?!=)([^#]*)""")
_DOLLAR, _OPENING, _CLOSING = "\x01", "\x02", "\x03"


@dataclass
class _Rule:
    needs: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    defaults: dict[str, str] = field(default_factory=dict)


@dataclass
class _File:
    rules: dict[str, _Rule] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    is_plain: bool = True
    """False if it exports variables or has conditions, so that its lines may do something else when run apart."""

    def in_order(self, goals: Sequence[str], seen: set[str], depth: int = 0) -> Iterator[str]:
        """The rules for these goals, each after those that it needs."""
        for goal in goals:
            if goal in self.rules and goal not in seen and depth < 50:
                seen.add(goal)
                yield from self.in_order(self.rules[goal].needs, seen, depth + 1)
                yield goal


def make(words: Sequence[str], folder: Folder) -> list[Task] | None:
    options, operands, _ = split_options(words[1:], "-C --directory -f --file")
    folder = folder_at(folder, next(iter(values_of(options, "-C", "--directory")), "."))
    files = folder.has(*values_of(options, "-f", "--file") or Make.manifests)
    if not files:
        return None
    makefile = _File(variables={"MAKE": "make", "CC": "cc", "CXX": "g++", "RM": "rm -f", "CURDIR": "."})
    _read_makefile(folder, folder.relative(files[0]), makefile, MAX_NESTING)
    makefile.variables |= dict(operand.split("=", 1) for operand in operands if "=" in operand)
    default = makefile.variables.get(".DEFAULT_GOAL") or next((name for name in makefile.rules if name[0] != "."), "")
    goals = [operand for operand in operands if not re.search(r"=|^\d+$|^\$", operand)] or [default]
    if not all(goal in makefile.rules for goal in goals):
        return None
    tasks = []
    for name in makefile.in_order(goals, set()):
        lines = [_expanded(line.replace("$@", name), makefile.variables) for line in makefile.rules[name].lines]
        is_exact = makefile.is_plain and name not in folder.commit.files and "$" not in "".join(lines)
        tasks.append(Task(name, _steps(lines, files[0], folder), is_exact, needed_by=goals[-1]))
    return tasks


def just(words: Sequence[str], folder: Folder) -> list[Task] | None:
    _, operands, _ = split_options(words[1:], "")
    folder = next((above for above in folder.with_parents if above.has(*Just.manifests)), folder)
    justfile = _read_justfile(folder.read(*Just.manifests))
    operands = [operand for operand in operands if "=" not in operand] or list(justfile.rules)[:1]
    if not operands or operands[0] not in justfile.rules:
        return None
    tasks = []
    for name in justfile.in_order(operands, set()):
        rule = justfile.rules[name]
        lines = [_filled_in(line, justfile.variables | rule.defaults) for line in rule.lines]
        is_script = lines[:1] and lines[0].startswith("#!")
        if is_script:
            lines = ["\n".join(lines)] if "sh" in lines[0] else [shlex.quote(f"./{name}")]
        takes_arguments = rule.defaults and len(words) > 2
        is_exact = justfile.is_plain and not (is_script or takes_arguments) and "$" not in "".join(lines)
        tasks.append(Task(name, _steps(lines, folder.has(*Just.manifests)[0], folder), is_exact))
    return tasks


def has_recipe(folder: Folder, name: str) -> bool:
    """Whether the folder's justfile has a recipe of this name that needs no argument."""
    return bool(re.search(Just.definition.format(re.escape(name)), folder.read(*Just.manifests), re.MULTILINE))


def _steps(lines: Sequence[str], source: str, folder: Folder) -> tuple[Step, ...]:
    return tuple(
        Step(line.lstrip("@-+ \t"), source, cwd=folder.path, may_fail=line.lstrip("@+ \t").startswith("-"))
        for line in lines
    )


def _logical_lines(text: str) -> list[str]:
    return re.sub(r"\\\r?\n\s*", " ", text).splitlines()


def _read_makefile(folder: Folder, name: str, found: _File, nesting: int) -> None:
    """Reads both branches of a condition, so that no command is overlooked."""
    current: list[_Rule] = []
    definition = ""
    for line in _logical_lines(folder.read(name)):
        bare = line.strip()
        if definition:
            definition = "" if bare == "endef" else definition
            found.variables[definition] = f"{found.variables.get(definition, '')}{bare.lstrip('@-')}\n"
        elif line.startswith("\t") and current:
            for rule in current:
                rule.lines.append(bare)
        elif bare.startswith("define "):
            definition = bare.split()[1]
        elif re.match(r"ifn?(eq|def)\b|else\b|endif\b|export$", bare):
            found.is_plain = False
        elif (included := re.match(r"[-s]?include (.*)", bare)) and nesting:
            for path in _expanded(included[1], found.variables).split():
                _read_makefile(folder, path.removeprefix("./"), found, nesting - 1)
        elif assigned := _MAKE_VARIABLE.fullmatch(bare.partition(" #")[0].strip()):
            _assign(found, *assigned.groups())
        elif rule_line := _MAKE_RULE.match(bare):
            current = [
                found.rules.setdefault(goal, _Rule()) for goal in _expanded(rule_line[1], found.variables).split()
            ]
            for rule in current:
                rule.needs += _expanded(rule_line[2], found.variables).split()
                rule.lines += [rule_line[3]] if rule_line[3] else []


def _assign(found: _File, prefix: str | None, name: str, sign: str, value: str) -> None:
    found.is_plain &= not prefix
    if sign == "+":
        value = f"{found.variables.get(name, '')} {value}"
    if sign != "?" or name not in found.variables:
        found.variables[name] = value


def _expanded(text: str, variables: Mapping[str, str]) -> str:
    """The text as the shell would get it. What cannot be worked out becomes a shell variable or substitution."""

    def value_of(match: re.Match[str]) -> str:
        if match[0] == "$$":
            return _DOLLAR
        name = match[1] or match[2] or ""
        function, _, argument = name.partition(" ")
        if function == "shell":
            found_program = re.match(r"(?:which|command -v) +([\w.-]+)", argument)
            return found_program[1] if found_program else f"{_DOLLAR}{_OPENING}{argument}{_CLOSING}"
        if function == "call":
            return variables.get(argument.partition(",")[0].strip(), "")
        return f"{_DOLLAR}COMPUTED" if argument or ":" in name else variables.get(name, "")

    for _ in range(MAX_NESTING):
        text = _MAKE_REFERENCE.sub(value_of, text)[:MAX_VALUE_LENGTH]
    return text.replace(_DOLLAR, "$").replace(_OPENING, "(").replace(_CLOSING, ")")


def _read_justfile(text: str) -> _File:
    found = _File()
    current = _Rule()
    for line in _logical_lines(text):
        if line[:1].isspace():
            current.lines += [line.strip()] if line.strip() else []
        elif alias := re.match(r"alias +([\w-]+) *:= *([\w-]+)", line):
            found.rules[alias[1]] = _Rule(needs=[alias[2]])
        elif line.startswith(("set ", "[")):
            found.is_plain &= not re.search("export|dotenv|directory|no-cd", line)
        elif assigned := _JUST_VARIABLE.match(line):
            found.is_plain &= not assigned[1]
            if literal := re.fullmatch(r""""([^"]*)"|'([^']*)'""", assigned[3].strip()):
                found.variables[assigned[2]] = literal[1] or literal[2] or ""
        elif recipe := _JUST_RECIPE.match(line):
            parameters = re.findall(r"""([\w-]+)(?:=(?:"([^"]*)"|'([^']*)'|\S+))?""", recipe[2])
            defaults = {name: double or single for name, double, single in parameters}
            needs = re.findall(r"[\w-]+", re.sub(r"""["'][^)]*""", "", recipe[3]))
            current = found.rules[recipe[1]] = _Rule(needs, defaults=defaults)
    return found


def _filled_in(line: str, values: Mapping[str, str]) -> str:
    return re.sub(r"\{\{(.*?)\}\}", lambda match: values.get(match[1].strip(), "$COMPUTED"), line)
