"""make and just, for the kinds of check that the language's manifest doesn't give."""

import re
from collections.abc import Set

from omc.toolchains.folder import Folder, Found
from omc.toolchains.model import CheckKind, Package

# Each tool's files, and the line that defines a target which needs no argument.
TOOLS = {
    "make": (("GNUmakefile", "makefile", "Makefile"), r"^([\w./-]+ +)*{}( +[\w./-]+)* *:(?!:*=)"),
    "just": (("justfile", "Justfile", ".justfile"), r"^@?{}( +(\*\$?\w+|[+$]*\w+=\S+))* *:(?!=)"),
}
FILES = tuple(name for names, _ in TOOLS.values() for name in names)
TARGETS: dict[CheckKind, tuple[str, ...]] = {
    "test": ("test", "tests", "check"),
    "lint": ("lint",),
    "type": ("typecheck", "type-check"),
}


def detect(folder: Folder, given: Set[CheckKind]) -> list[Found]:
    found = []
    for tool, (files, definition) in TOOLS.items():
        text = folder.read(*files)
        commands: dict[CheckKind, str] = {}
        for kind, targets in TARGETS.items():
            for target in targets:
                if kind not in given and re.search(definition.format(target), text, re.MULTILINE):
                    commands.setdefault(kind, f"{tool} {target}")
        if commands:
            found.append(Found(Package(toolchain=tool, cwd=folder.path, checks=folder.checks(commands.items()))))
            given = given | commands.keys()
    return found
