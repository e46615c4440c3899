"""Tells from a simple command's words what it does: check, install, prepare, or nothing of note."""

import posixpath
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from omc.toolchains.model import CheckKind
from omc.toolchains.recipes.model import Coverage
from omc.toolchains.table import all_toolchains

Role = CheckKind | Literal["install", "prepare", "diff", "idle", "other", "unknown"]
"""`prepare` makes files that do not depend on the project's code, and `other` is work that judges nothing."""

# Commands that start the rest of their line, each with its options that take a value.
_LAUNCHERS = {
    r"uv run|uvx|uv tool run": "--with --with-requirements --with-editable --extra --group --only-group --no-group "
    "--python -p --package --directory --project --from --resolution --env-file --no-extra -w --exclude-newer",
    r"(poetry|pipenv|pdm|rye|pixi|conda|pipx) run": "--spec -e -n -p -C",
    r"npx|bunx|bun x|(npm|pnpm|yarn|bundle|composer) exec|(pnpm|yarn) dlx|corepack(?= (pnpm|yarn))": "-p --package",
    r"coverage run": "--source --rcfile --include --omit --data-file --context --concurrency",
    r"c8|nyc(?! report| check| merge)": "-r --reporter -x --exclude --include --lines --branches --functions --require",
    r"env|cross-env|time|timeout|exec|nice|xargs|xvfb-run|dotenv|retry|command(?! -v)": "-u -n -s -k -e -I -P -f",
    r"mise (exec|x)": "",
}
_PYTHON = re.compile(r"python[\d.]*|pypy3?|py|\$\{?\w*PYTHON\w*\}?")
_ROLES: Sequence[tuple[Role, str, str]] = (
    ("idle", "", r".* (--version|-version|--help|-V|-vV|-Vv)$|\S+ (version|-v)$"),
    ("diff", "", r"git (--no-pager )?(diff(-index|-files)? .*--(exit-code|quiet)|status (--porcelain|-s))"),
    (
        "idle",
        "",
        r"echo|printf|cat|ls|pwd|which|type|command|true|:|\[\[?|test|set|unset|export|printenv|env|exit|return"
        r"|cd|sleep"
        r"|date|head|tail|tee|sort|uniq|wc|tr|cut|awk|jq|dirname|basename|realpath|readlink|uname|nproc|df|du|free|tree"
        r"|whoami|id|lscpu|ulimit|local|shift|popd|pushd|sha\d+sum|md5sum|s?ccache|source|\.|hash|find|grep|tput|git"
        r"|go mod download|go get|cargo fetch|rm|rimraf|del-cli|mv|hatch (env|python)"
        r"|sed|(uv )?pip (list|freeze|show|cache|config|debug|tree)|go (env|list)|venv|virtualenv|corepack"
        r"|uv (venv|python|cache|tree)|(poetry|pdm) (config|env|show|info|self|use|list)|cargo (tree|metadata|clean)"
        r"|(npm|pnpm|yarn) (ls|list|config|cache|store|why|info|view|get|set)|(bundle|composer) (config|show)|nvm"
        r"|(python -\w*c|node -[ep])(?!.*(assert|exit|import\(|require\()).*|coverage (erase|debug)",
    ),
    (
        "install",
        "Python",
        r"(uv )?pip (install|uninstall|sync)|pip-sync|uv sync|(poetry|pdm|pipenv|rye) (install|sync)|flit install"
        r"|pipx (install|inject)|uv tool install|setup\.py (develop|install)|ensurepip",
    ),
    (
        "install",
        "Node",
        r"(npm|pnpm|bun)( -\S+)* (ci|install|i|clean-install|add)|yarn (install|add|workspaces focus)"
        r"|yarn( -\S+)*$|nci?$",
    ),
    ("install", "", r"bundle( install|$)|composer (install|update)|dotnet restore"),
    (
        "install",
        "",
        r"mix deps\.get|deno install|(dart|flutter) pub get|(pre-commit|prek) install-hooks|nox .*--install-only",
    ),
    (
        "other",
        "",
        r"coverage \w+|diff-cover|towncrier|cz|asv|hyperfine|(nyc|c8) (report|merge)|lcov|genhtml|gcovr?|grcov"
        r"|go tool cover|twine check"
        r"|sphinx(-build)?|mkdocs|mdbook|typedoc|doxygen|jekyll|hugo|(vitepress|docusaurus|storybook) build|zensical"
        r"|build|(uv|poetry|hatch|pdm|flit|gem) build|setup\.py (sdist|bdist\w*)|(npm|pnpm|yarn) (pack|audit)"
        r"|cibuildwheel"
        r"|pip (wheel|download)|cargo (bench|fuzz|package|audit|outdated|update|mutants)|pip-audit|safety|govulncheck"
        r"|check-wheel-contents|(pre-commit|prek) (install|autoupdate|gc)|commitlint|.*--codspeed"
        r"|go test .*-(bench|fuzz)\b.*"
        r"|vitest bench|tar|zip|unzip|gzip|(pnpm|yarn) (up|upgrade|update)|npm update",
    ),
    (
        "prepare",
        "",
        r"mkdir|cmake -E|cp|ln|touch|chmod|msgfmt|pybabel compile|.*\b(compilemessages|compile_catalog)"
        r"|(playwright|cypress|puppeteer browsers) install",
    ),
    ("test", "Python", r"nosetests|nose2|trial|twisted\.trial|stestr|doctest|behave|ward|setup\.py test|green"),
    ("test", "Python", r"(\S*manage\.py|django(-admin)?) test|\S*run_?tests?\.py"),
    ("test", "Node", r"ava|tape?|uvu|jasmine|karma|borp|lab|_mocha|qunit|(node|tsx) (.* )?--test|playwright test"),
    ("test", "Node", r"cypress run|(react-scripts|ng|vue-cli-service|vp) test|testcafe|wdio|web-test-runner"),
    ("test", "Go", r"gotestsum|ginkgo|richgo test|gotest"),
    (
        "test",
        "Rust",
        r"cargo (hack .*test|llvm-cov(?! report| clean)|tarpaulin|insta test|miri test|all-features test)",
    ),
    (
        "test",
        "",
        r"(mvnw?|gradlew?)( \S+)* (verify|install|package|check|build|test)|bats|busted|prove|bazel(isk)? test",
    ),
    ("type", "Python", r"pyrefly|pytype|pyre|mypy\.stubtest|stubtest|ty|zuban"),
    ("type", "Node", r"tsd|tsgo|tstyche|flow|svelte-check|attw|(astro|deno) check|nux[it] typecheck"),
    ("type", "", r"phpstan|psalm|srb|steep"),
    (
        "lint",
        "Python",
        r"ruff|black|isort|pyflakes|pycodestyle|pydocstyle|bandit|vulture|yapf|autopep8|autoflake|pyupgrade|deptry"
        r"|lint-imports|interrogate|check-manifest|slotscheck|validate-pyproject|pflake8|ufmt|pip check"
        r"|uv lock .*--(check|locked)|poetry check|(poetry|pdm) lock --check|hatch fmt|\S*manage\.py (check|.*--check)",
    ),
    ("lint", "Node", r"prettier|biome|xo|standard|oxlint|oxfmt|stylelint|knip|publint|jshint|dprint|(next|ng) lint"),
    ("lint", "Go", r"gofmt|gofumpt|goimports|golint|revive|errcheck|gosec|go (fmt|mod (tidy|verify))|golangci-lint"),
    ("lint", "Rust", r"cargo (fmt|doc|deny|machete|udeps|sort|hack .*clippy)|rustfmt"),
    (
        "lint",
        "",
        r"(pre[-_]commit|prek) run|codespell|typos|cspell|shellcheck|shfmt|yamllint|actionlint|zizmor"
        r"|markdownlint\S*|taplo"
        r"|mdformat|clang-(format|tidy)\S*|cppcheck|cpplint|rubocop|standardrb|phpcs|php-cs-fixer|pint|luacheck|stylua"
        r"|deno (lint|fmt)|dotnet format|mix (format|credo)|composer validate|doc8|sphinx-lint|reuse lint|buf lint",
    ),
    ("build", "Rust", r"cargo (build|check|hack .*(build|check))"),
    (
        "build",
        "Node",
        r"tsup|tsdown|rollup|webpack|esbuild|unbuild|babel|(vite|next|nuxt|astro|ng) build|prisma generate",
    ),
    ("build", "", r"cmake|meson|ninja|configure|autoreconf|autogen\.sh|go generate|dotnet build|setup\.py build\w*"),
    ("build", "", r"maturin develop|protoc|buf generate|gcc|g\+\+|cc|clang(\+\+)?"),
)
_REWRITES = re.compile(
    r"(?!.* (--check\S*|--diff|--dry-run|-c|-l|-d|--list-different|--verify\S*|--test)( |$))"
    r"(black|isort|ruff format|(cargo|go|deno|hatch) fmt|rustfmt|pyupgrade|mdformat|dprint fmt|go mod tidy(?! -diff)"
    r"|(dotnet|mix) format|pre[-_]commit|prek)( |$)"
    r"|.* (--fix|--write|--in-place|--autocorrect)( |$)|(gofmt|gofumpt|goimports|prettier|shfmt) (.* )?-w( |$)"
    r"|(clang-format\S*|yapf|autopep8) (.* )?-i( |$)"
)
_SELECTING_OPTIONS = re.compile(
    r"-[mk]|--?(features|tags|project|config|package|manifest-path|testsuite|target|exclude)|-p(?=\b)"
)
_SELECTING_FLAGS = re.compile(
    r"-race|--(all-features|no-default-features|doc|lib|examples|workspace|doctest-modules|browser)"
)
_OPTIONS_WITH_A_VALUE = re.compile(
    r"-[nocWrj]|--?(cov\S*|junit\S*|tb|durations|maxfail|timeout|reporter|color|output\S*|format|cover(profile"
    r"|mode|pkg)"
    r"|count|parallel|ignore|python\S*|platform|cache\S*|require|test-dir|build|dist|log\S*|max\S*|select)"
)


def unwrapped(words: Sequence[str]) -> list[str]:
    """The command without its launchers, such as `uv run` and `python -m`, and with a known program's bare name."""
    rest = list(words)
    while rest:
        if re.match(r"\w+=", rest[0]):
            rest = rest[1:]
            continue
        rest[0] = re.sub(r"^(.*/\.?bin/|(.*/)?(?=(mvnw|gradlew|configure|autogen\.sh)$))", "", rest[0])
        rest[0] = re.sub(r"^pip[\d.]+$", "pip", rest[0])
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
    for role, language, pattern in _ROLES:
        if re.match(rf"({pattern})( |$)", line):
            return role, language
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


def coverage_of(words: Sequence[str], kind: CheckKind, language: str, folder: str) -> Coverage:
    """What the command checks, without the options that only change how it reports."""
    operands, options = [], []
    for before, word in pairwise(words):
        if _SELECTING_OPTIONS.fullmatch(before):
            options.append(f"{before}={word}")
        elif _SELECTING_FLAGS.fullmatch(word) or ("=" in word and _SELECTING_OPTIONS.fullmatch(word.partition("=")[0])):
            options.append(word)
        elif not (word.startswith(("-", "$")) or _OPTIONS_WITH_A_VALUE.fullmatch(before)):
            operands.append(posixpath.normpath(word or "."))
    named = sorted(set(operands) - {".", "...", "run", "check", "discover", "tests", "test"})
    return Coverage(
        kind=kind,
        folder=folder,
        program=f"{words[0]} {kind}",
        language=language,
        operands=tuple(named),
        options=tuple(sorted(options)),
    )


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
