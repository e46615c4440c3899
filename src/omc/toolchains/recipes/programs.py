"""Tells from a simple command's words what it does: check, install, prepare, or nothing of note."""

import posixpath
import re
import tomllib
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

from omc.toolchains.folder import Folder
from omc.toolchains.model import CheckKind
from omc.toolchains.recipes.folders import folder_at, is_in_commit, nearest_in_commit
from omc.toolchains.recipes.model import Coverage
from omc.toolchains.table import all_toolchains

Role = CheckKind | Literal["install", "prepare", "diff", "idle", "other", "unknown"]
"""`prepare` makes files that do not depend on the project's code, and `other` is work that judges nothing."""

# Commands that start the rest of their line, each with its options that take a value.
_LAUNCHERS = {
    r"uv run|uvx|uv tool run": "--with --with-requirements --with-editable --extra --group --only-group --no-group "
    "--python -p --package --directory --project --from --resolution --env-file --no-extra -w --exclude-newer",
    r"(poetry|pipenv|pdm|rye|pixi|conda|pipx) run": "--spec -e --environment -n -p -C",
    r"npx|bunx|bun x|(bundle|composer) exec|corepack(?= (pnpm|yarn))": "-p --package",
    r"(npm|pnpm|yarn)( (--dir|--cwd|--prefix|--filter|-C|-F) \S+| -\S+| workspace \S+)* (exec|dlx)": "-p --package",
    r"coverage run": "--source --rcfile --include --omit --data-file --context --concurrency",
    r"c8|nyc(?! report| check| merge)": "-r --reporter -x --exclude --include --lines --branches --functions --require",
    r"env|cross-env|time|timeout|exec|nice|xargs|xvfb-run|dotenv|retry|command(?! -v)": "-u -n -s -k -e -I -P -f",
    r"mise (exec|x)|php(?= \S*vendor/bin/)": "",
}
_PYTHON = re.compile(r"python[\d.]*|pypy3?|py|\$\{?\w*PYTHON\w*\}?")
_REWRITES = re.compile(
    r"(?!.* (--check\S*|--diff|--dry-run|-c|-l|-d|--list-different|--verify\S*|--test)( |$))"
    r"(black|isort|ruff format|(cargo|go|deno|hatch) fmt|rustfmt|pyupgrade|mdformat|dprint fmt|go mod tidy(?! -diff)"
    r"|(dotnet|mix) format|pre[-_]commit|prek)( |$)"
    r"|.* (--fix|--write|--in-place|--autocorrect)( |$)|(gofmt|gofumpt|goimports|prettier|shfmt) (.* )?-w( |$)"
    r"|(clang-format\S*|cmake-format|yapf|autopep8) (.* )?-i( |$)"
)
_SELECTING_OPTIONS = re.compile(
    r"-[mk]|--?(run|features|tags|project|config|package|manifest-path|testsuite|(exclude-)?group|target"
    r"|exclude)|-p(?=\b)"
)
_SELECTING_FLAGS = re.compile(
    r"-race|--(all-features|no-default-features|doc|lib|examples|workspace|doctest-modules|browser)"
)
_OPTIONS_WITH_A_VALUE = re.compile(
    r"-[nocWrj]|--?(cov\S*|junit\S*|tb|durations|maxfail|timeout|reporter|color|output\S*|format|cover(profile"
    r"|mode|pkg)"
    r"|count|parallel|ignore|python\S*|platform|cache\S*|require|test-dir|build|dist|log\S*|max\S*|select)"
)
# Variables and options for coverage, reports, speed and the look of the log, and for another version or build type.
_CHANGES_NO_TEST = re.compile(
    r"(CI|NODE_OPTIONS|TERM|DEBUG|PYTHON\w+|CGO_ENABLED|\w*(COLOR|COV|REPORT|JUNIT|LOG)\w*)=|NODE_ENV=test"
    r"|-.*[ =](v?\d[\d.]*|(net|py)\d\S*|Debug|Release)$|--release"
    r"|-([vqsxl]+|r[a-zA-Z]+|n ?\w+|j ?\d*|[RB]|W.*|-)( |$)"
    r"|--?(no-)?[\w.-]*(cov|report|junit|verbos|colou?r|quiet|silent|log|output|format|json|timeout|duration|parallel"
    r"|worker|process|jobs|thread|bail|fail|cache|progress|capture|batch|stacktrace|daemon|console|[sS]ilent|InBand)"
    r"|--?(tb|ci|run|watch\w*|count|locked|frozen|offline|basetemp|dist|show\S*|strict\S*|passWithNoTests|forceExit"
    r"|if-present|no-(build|restore)|test-dir|build-config|info)\b"
)


@cache
def rows(name: str) -> list[tuple[re.Pattern[str], dict[str, Any]]]:
    """The rows of programs.toml or unsafe.toml, each after one expression for all of its patterns."""
    written = tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))[name]
    return [(re.compile(f"({'|'.join(row['patterns'])})( |$)"), row) for row in written]


def unwrapped(words: Sequence[str]) -> list[str]:
    """The command without its launchers, such as `uv run` and `python -m`, and with a known program's bare name."""
    rest = list(words)
    while rest:
        if re.match(r"\w+=", rest[0]):
            rest = rest[1:]
            continue
        rest[0] = re.sub(r"^(.*/\.?bin/|(.*/)?(?=(setup\.py|mvnw|gradlew|configure|autogen\.sh)$))", "", rest[0])
        rest[0] = re.sub(r"^pip[\d.]+$", "pip", rest[0]).removesuffix(".phar")
        if _PYTHON.fullmatch(posixpath.basename(rest[0])):
            return _run_by_python(rest[1:])
        if rest[0] == "cargo":
            return [word for word in rest if not word.startswith("+")]
        after = _after_launcher(rest)
        if not after:
            return [re.sub(r"(?<=\w)(@|==).*", "", rest[0]), *rest[1:]]
        rest = after
    return rest


def role_of(words: Sequence[str]) -> tuple[Role, str]:
    """What an unwrapped command does, and the language that it is for, if that is known."""
    line = " ".join(words)
    for pattern, row in rows("programs"):
        if pattern.match(line):
            return row["role"], row.get("language", "")
    for toolchain in all_toolchains():
        for runner in toolchain.commands.runners:
            if not runner.takes_targets and re.match(rf"({runner.start})( |$)", line):
                return runner.kind, type(toolchain).__name__
    return "unknown", language_of(words[0])


def language_of(program: str) -> str:
    """The language whose interpreter or package manager the program is."""
    for toolchain in all_toolchains():
        is_interpreter = any(re.fullmatch(pattern, program) for pattern in toolchain.commands.interpreters)
        if not toolchain.is_fallback and (is_interpreter or program in toolchain.names):
            return type(toolchain).__name__
    return "Python" if program.endswith(".py") else ""


def rewrites_files(words: Sequence[str]) -> bool:
    return bool(_REWRITES.match(" ".join(words)))


def settings_of(written: Sequence[str], words: Sequence[str]) -> tuple[str, ...]:
    """The variables and options of a test command that may change what it tests. `words` are without launchers."""
    variables = [word for word in written[: len(written) - len(words)] if re.match(r"\w+=", word)]
    options = re.split(r" (?=-)", " ".join(words))[1:]
    return tuple(sorted(each for each in (*variables, *options) if not _CHANGES_NO_TEST.match(each)))


def coverage_of(
    words: Sequence[str], kind: CheckKind, language: str, folder: Folder, settings: Sequence[str]
) -> Coverage:
    """What the command checks: its program, the files that it names, and the options that select what runs."""
    is_known = role_of(words)[0] != "unknown"
    operands, options = [], []
    for position, (before, word) in enumerate(pairwise(words)):
        path = folder_at(folder, word.partition("::")[0])
        is_path = "*" in word or path.path in folder.commit.files or is_in_commit(path)
        if _SELECTING_OPTIONS.fullmatch(before):
            options.append(f"{before}={word}")
        elif _SELECTING_FLAGS.fullmatch(word) or _SELECTING_OPTIONS.fullmatch(word.rpartition("=")[0]):
            options.append(word)
        elif word.startswith(("-", "$")) or ("=" not in before and _OPTIONS_WITH_A_VALUE.fullmatch(before)):
            continue
        elif is_path or (not position and (kind != "test" or not is_known)):
            operands.append(posixpath.normpath(word or "."))
        elif list(words[:2]) == ["cargo", "test"] and position == 1:  # a filter for the tests' names
            options.append(word)
    return Coverage(
        kind=kind,
        folder=_folder_tested_from(folder) if kind == "test" and is_known else nearest_in_commit(folder),
        program=f"{words[0]} {kind}",
        language=language,
        is_known=is_known,
        operands=tuple(sorted(set(operands) - {".", "...", "run", "check", "tests", "test"})),
        options=tuple(sorted(options)),
        settings=tuple(settings),
    )


def _folder_tested_from(folder: Folder) -> str:
    """A runner that starts in `tests` runs the suite of the package above, unless that folder is a package itself."""
    above, _, name = folder.path.rpartition("/")
    manifests = [manifest for each in all_toolchains() if not each.is_fallback for manifest in each.manifests]
    is_only_tests = name in ("test", "tests") and not folder.has(*manifests)
    return nearest_in_commit(Folder(folder.commit, above) if is_only_tests else folder)


def _run_by_python(arguments: list[str]) -> list[str]:
    for position, word in enumerate(arguments):
        if re.fullmatch(r"-[A-Za-z]*m", word):
            return unwrapped(arguments[position + 1 :])
        if word in ("-c", "-"):
            break
        if word.endswith(".py"):
            return [word.removeprefix("./"), *arguments[position + 1 :]]
    return ["python", *arguments]


def _after_launcher(words: list[str]) -> list[str]:
    line = " ".join(words)
    for pattern, options in _LAUNCHERS.items():
        if launcher := re.match(rf"({pattern})(?= )", line):
            rest = words[len(launcher[0].split()) :]
            while rest and re.match(r"-|\d+[smh]?$", rest[0]):
                rest = rest[2:] if rest[0] in options.split() else rest[1:]
            return rest
    return []
