"""Lists the problems in the output of linters, type checkers and compilers."""

import re
from collections.abc import Iterator

from omc.toolchains.output.text import clipped_lines

_WIDTH = 500
_FILE = r"""[^\s:|"][^:|"]*\.\w+"""
_PROBLEM = re.compile(
    rf" *+(?:\[(?:ERROR|WARNING)\] |vet: |[ew]: file://)?{_FILE}"
    r"(?::\d+(?::\d+){0,3}(?::| -|(?<=\d)(?= [A-Z]))|\(\d+,\d+\):|:\[\d+,\d+\]|:(?= (?:error|warning):))"
    r" +(?P<message>.+)"
    r"|(?P<unplaced>(?:\w+: )?error(?:\[\w+\]| TS\d+)?: .+|[Ww]ould reformat\b.+)"
)
_ARROW = re.compile(r" *--> (.+)")  # rustc and ruff give the place on the line after the message
_STYLISH = re.compile(r" +(\d+:\d+) +((?:error|warning) .+)")  # eslint, under the file's name
_NO_PROBLEM = re.compile(
    r"(?:note|help|info|information|hint)\b[^:]{0,30}:|required from "
    r"|error: (?:could not compile|aborting due|[Rr]ecipe )"
)
_PATH_OR_NUMBER = re.compile(
    r"(?<![\w.@~/-])(?:[\w.@~-]*+/[\w.@~/-]*|[\w.-]+\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|[ch](?:pp)?|cc|json|md)\b)"
    r"|\b\d[\w.]*|\[\*\]"
)


def diagnostics(output: str) -> list[tuple[str, str]]:
    """A key and a line to show for each problem. The key stays the same when lines shift or files move."""
    lines = [line[:_WIDTH] for line in clipped_lines(output)[0]]
    problems = [(message, shown) for message, shown in _problems(lines) if not _NO_PROBLEM.match(message)]
    problems = problems or [(line, line.strip()) for line in lines]
    return [(" ".join(_PATH_OR_NUMBER.sub("", message).split()), shown) for message, shown in problems]


def _problems(lines: list[str]) -> Iterator[tuple[str, str]]:
    """The message and the line to show, for each line that has the form of a problem."""
    heading = ""
    said_by_maven = set()
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if not line.startswith(" "):
            heading = line
        if line in said_by_maven:  # it repeats every error in its closing message
            continue
        if line is heading and (arrow := _ARROW.match(following)):
            yield line, f"{arrow[1]}: {line}"
        elif stylish := _STYLISH.match(line):
            yield stylish[2], f"{heading}:{stylish[1]}: {' '.join(stylish[2].split())}"
        elif (":" in line or "reformat" in line) and not _ARROW.match(line) and (problem := _PROBLEM.match(line)):
            yield problem["message"] or problem["unplaced"], line.strip()
            if line.startswith("[ERROR]"):
                said_by_maven.add(line)
