"""Tells `go test` to name its tests, and which to run. GOFLAGS also reaches it inside make or a script."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from omc.toolchains.base import EnvChanges
from omc.toolchains.wanted_tests import WantedTests, after_program

_TEST_NAME = r"(?:Test|Example|Fuzz)\w*"
_SLOW_OR_STOPS_EARLY = re.compile(r"--?(cover|failfast|cover(profile|mode|pkg)=.*)")


def naming_environment(env: Mapping[str, str]) -> EnvChanges:
    # Unlike -v, this spelling means nothing to `go build` and `go run`.
    return _with_flags(env, "-test.v=true")


def selecting_environment(env: Mapping[str, str], wanted: WantedTests) -> EnvChanges:
    names = _test_functions(wanted)
    # A result from Go's cache would not show a flaky test.
    return _with_flags(env, f"-run=^({'|'.join(names)})$", "-count=1", "-vet=off") if names else {}


def selecting_command(command: Sequence[str], wanted: WantedTests) -> Sequence[str] | None:
    """Builds only the packages of the wanted tests, and without coverage."""
    start = after_program(command, "go")
    if start is None or list(command[start : start + 1]) != ["test"] or not _test_functions(wanted):
        return None
    words = [word for word in command if not _SLOW_OR_STOPS_EARLY.fullmatch(word)]
    packages = _packages(wanted)
    if "./..." in words and packages:
        position = words.index("./...")
        words[position : position + 1] = packages
    return words


def _test_functions(wanted: WantedTests) -> list[str]:
    """The names of the wanted test functions. Empty if some wanted test is not known to be one."""
    if wanted.cases:
        are_go_tests = all(re.fullmatch(_TEST_NAME, name) for name in wanted.names) and wanted.may_be_in(".go")
        return wanted.names if are_go_tests else []
    names = []
    for file in wanted.files:
        if file.name.endswith("_test.go") and file.is_file():
            found = re.findall(rf"^func ({_TEST_NAME})\(", file.read_text(errors="replace"), re.MULTILINE)
            if not set(found) - {"TestMain"}:
                return []  # it holds methods of a suite, which a function in another file runs
            names += found
    return list(dict.fromkeys(names))


def _packages(wanted: WantedTests) -> list[str]:
    """The wanted tests' packages as `go test` takes them. Empty if one is not in the command's folder and module."""
    if wanted.cases:
        matches = [re.match(rf"(\S+?)\.{case.name}(/|$| #)", case.id) for case in wanted.cases]
        return sorted({match[1] for match in matches if match}) if all(matches) else []
    cwd = wanted.cwd.resolve()
    folders = {file.parent.resolve() for file in wanted.files if file.suffix == ".go"}
    if not all(folder.is_relative_to(cwd) and _module_of(folder) == _module_of(cwd) for folder in folders):
        return []
    return sorted(f"./{folder.relative_to(cwd)}" for folder in folders)


def _module_of(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if (above / "go.mod").is_file()), None)


def _with_flags(env: Mapping[str, str], *flags: str) -> EnvChanges:
    return {"GOFLAGS": " ".join([*(env.get("GOFLAGS") or _stored_flags(env)).split(), *flags])}


def _stored_flags(env: Mapping[str, str]) -> str:
    """The flags that `go env -w` has stored, which the variable would hide."""
    home = Path(env.get("HOME", "/"))
    folders = [Path(env.get("XDG_CONFIG_HOME") or home / ".config"), home / "Library/Application Support"]
    for file in [Path(env["GOENV"])] if env.get("GOENV") else [folder / "go/env" for folder in folders]:
        with suppress(OSError):
            return " ".join(re.findall(r"^GOFLAGS=(.*)", file.read_text(errors="replace"), re.MULTILINE))
    return ""
