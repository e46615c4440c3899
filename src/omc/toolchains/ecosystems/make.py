"""make and just, which give the kinds of check that the language's own manifest does not."""

import posixpath
import re

from omc.toolchains.base import ANY_FLAGS, Commands, Files, Runner, Toolchain
from omc.toolchains.folder import Detected, Folder
from omc.toolchains.model import CheckKind, Package, Tree
from omc.toolchains.task_runners import TASK_NAMES, TaskRunner

TARGETS: dict[CheckKind, tuple[str, ...]] = {
    "test": ("test", "tests", "check"),
    "lint": ("lint",),
    "type": ("typecheck", "type-check"),
}
C_SOURCE = re.compile(r" +(?!\S*test)[\w./-]+\.(?:[cho]|cc|[ch]pp|cxx)(?=\s|$)", re.I)


def _runners(program: str) -> list[Runner]:
    any_target = "|".join(TASK_NAMES.values())
    return [
        Runner(kind, rf"{program}{ANY_FLAGS} ({names})", r"-[ks] -j\d*", operands=any_target, takes_targets=True)
        for kind, names in TASK_NAMES.items()
    ]


class _TargetToolchain(Toolchain):
    """A program whose checks are the targets with the usual names."""

    is_fallback = True
    definition: str
    """A regular expression for the line that defines the target `{}`, if that needs no argument."""

    def detect(self, folder: Folder) -> Detected | None:
        program = self.names[0]
        text = folder.read(*self.manifests)
        commands: dict[CheckKind, str] = {}
        for kind, targets in TARGETS.items():
            for target in targets:
                if re.search(self.definition.format(target), text, re.MULTILINE):
                    commands.setdefault(kind, f"{program} {target}")
        if not commands:
            return None
        return Detected(Package(toolchain=program, cwd=folder.path, checks=folder.checks(commands.items())))


class Make(_TargetToolchain):
    names = ("make",)
    manifests = ("GNUmakefile", "makefile", "Makefile")
    definition = r"^([\w./-]+ +)*{}( +[\w./-]+)* *:(?!:*=)"
    commands = Commands(
        runners=_runners("make"),
        usual_runners=("make test",),
        not_found=(r"No rule to make target [`']([^'\n]+)'\.",),
        task_runner=TaskRunner(
            names, manifests, runner_settings=" ".join([*manifests, "*.mk"]), targets_are_files=True
        ),
    )
    files = Files(
        runner_settings=".pre-commit-config.yaml mise.toml .mise.toml Taskfile.yml Taskfile.yaml",
        loaded_suffixes=(".mk", "akefile"),
    )

    def changes_only_the_build(self, path: str, old: Tree, new: Tree) -> bool:
        """True for a makefile in which only the names of the product's C sources changed."""
        is_makefile = path.lower().endswith(("makefile", ".mk")) and path in old.files and path in new.files
        if not is_makefile:
            return False
        before, after = old.read(path), new.read(path)
        no_longer_named = {name.strip() for name in set(C_SOURCE.findall(before)) - set(C_SOURCE.findall(after))}
        still_there = any(posixpath.join(posixpath.dirname(path), name) in new.files for name in no_longer_named)
        return not still_there and C_SOURCE.sub("", before) == C_SOURCE.sub("", after)


class Just(_TargetToolchain):
    names = ("just",)
    manifests = ("justfile", "Justfile", ".justfile")
    definition = r"^@?{}( +(\*\$?\w+|[+$]*\w+=\S+))* *:(?!=)"
    commands = Commands(
        runners=_runners("just"),
        not_found=(r"does not contain recipe `([^`\n]+)`",),
        task_runner=TaskRunner(names, manifests, runner_settings=" ".join([*manifests, "*.just"])),
    )
