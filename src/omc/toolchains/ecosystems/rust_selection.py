"""Tells `cargo test` and nextest which tests to run. Neither takes that from the environment."""

import re
from collections.abc import Sequence
from pathlib import Path

from omc.toolchains.model import Case
from omc.toolchains.wanted_tests import REPEATED_ID, WantedTests, after_program

_CHOOSES_TARGETS = re.compile(r"--(lib|doc|all-targets|(bin|test|example)s?|bench(es)?)(=.*)?")


def selecting_command(command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
    start = after_program(command, "cargo")
    if start is None or not wanted.may_be_in(".rs"):
        return None
    subcommand = [word for word in command[start:] if not word.startswith(("+", "-"))]
    is_nextest = subcommand[:2] == ["nextest", "run"]
    if not is_nextest and subcommand[:1] != ["test"]:
        return None
    end = command.index("--") if "--" in command else len(command)
    for_cargo, for_tests = list(command[:end]), list(command[end + 1 :])
    names = [_test_path(case) for case in wanted.cases]
    if not all(names) or (names and "--exact" in for_tests):
        return None
    targets = [] if any(map(_CHOOSES_TARGETS.fullmatch, for_cargo)) else _targets(wanted)
    if not (names or targets):
        return None
    if not {"--no-fail-fast", "--fail-fast"} & set(for_cargo):
        for_cargo.append("--no-fail-fast")
    return [*for_cargo, *targets, "--", *for_tests, *dict.fromkeys(names)]


def _test_path(case: Case) -> str:
    """The test's path in its crate, such as `tests::adds`, which ends its id. Empty if the id ends otherwise."""
    last_word = REPEATED_ID.sub("", case.id).rpartition(" ")[2]
    return last_word if re.fullmatch(r"\w[\w:]*", last_word) else ""


def _targets(wanted: WantedTests) -> list[str]:
    """The options that build only the programs with the wanted tests. Empty if one of those is not known."""
    if any(" - " in case.id for case in wanted.cases):  # a doc-test, and --doc goes with no other target
        return []
    targets = [_target(file, bool(wanted.cases)) for file in wanted.files]
    return list(dict.fromkeys(targets)) if all(targets) else []


def _target(file: Path, is_known_as_root: bool) -> str:
    """The option for the program that starts in this file. cargo reports a test with that file, not with its own."""
    manifest = file.parent.parent / "Cargo.toml"
    if not manifest.is_file():
        return ""
    if file.parent.name == "tests" and not re.search(r"\[\[test\]\]|autotests", manifest.read_text(errors="replace")):
        return f"--test={file.stem}" if re.fullmatch(r"[\w-]+\.rs", file.name) else ""
    return "--lib" if is_known_as_root and file.match("src/lib.rs") else ""
