"""What a shell command runs, judged by its words alone."""

import re
import shlex
from itertools import dropwhile
from typing import NamedTuple

from omc.toolchains.commands import written_commands
from omc.toolchains.model import CheckKind


class Runner(NamedTuple):
    kind: CheckKind
    start: str
    """A pattern for the command's first words."""
    options: str = ""
    """Patterns for the options that need no approval. Others may run a program or write outside the checkout."""
    operands: str = r"(?![/~@])(?!(.*/)?\.\.(/|$)).*"


_TARGETS: dict[CheckKind, str] = {
    "test": r"(tests?|check)([:_-](unit|integration|e2e|ci|all))?",
    "lint": r"lint",
    "type": r"type[-:]?check|check[-:]types|types|mypy|tsc",
    "build": r"build",
}
_COMMON = "-- -v+ -q+ --verbose --quiet --silent --no-color"
_PYTEST = r"-[xsvql]+ -[kmn] -n\d+ -r\w+ --(tb|maxfail|durations|deselect|ignore|cov|no-cov|no-header|strict-markers)"
_JS = "-t -g --(run|ci|bail|grep|runInBand|coverage|testNamePattern|test-name-pattern|watchAll=false|watch=false)"
_GO = "-(run|count|race|short|cover|failfast|timeout|tags|json)"
_CARGO = (
    "-[pD] --(package|workspace|all|all-targets|all-features|features|lib|bins|tests?|doc|release|locked|offline)"
    " --(no-fail-fast|nocapture|exact|check)"
)
_MAVEN = r"-B -o -am -pl=\S+ -Dtest=.+ --(batch-mode|offline|fail-at-end)"
_GRADLE = "--(tests|rerun|rerun-tasks|continue|no-daemon|console|offline|info)"
_FLAGS = r"( -[\w=.-]+)*"
RUNNERS = (
    Runner("test", r"pytest|py\.test", _PYTEST),
    Runner("test", r"unittest", "-[stpkbf]"),
    Runner("test", r"python3? manage\.py test", "-k --(failfast|keepdb|parallel)"),
    Runner("test", r"npm test|node --test|jest|vitest( run)?|mocha|bun test", _JS),
    Runner("test", r"go test", _GO),
    Runner("test", r"cargo (test|nextest run)", _CARGO),
    Runner("test", rf"(mvn|\./mvnw){_FLAGS} (test|verify)", _MAVEN, operands="test|verify"),
    Runner("test", rf"(gradle|\./gradlew){_FLAGS} (:[\w:-]+:)?(test|check)", _GRADLE, operands=r"\S*[A-Z]\w*Tests?\S*"),
    Runner("test", r"tox|ctest|rspec|phpunit|(dotnet|mix|swift|deno) test", "-e", operands=r"(?!exec$)\w[\w/.-]*"),
    Runner("lint", r"ruff (check|format --check)|flake8|pylint|black --check", "--(select|ignore|extend-exclude)"),
    Runner("lint", r"eslint|biome (check|lint)|prettier --check", "--(max-warnings|ext)"),
    Runner("lint", r"go vet|golangci-lint run|staticcheck", _GO),
    Runner("lint", r"cargo (clippy|fmt( --all)?( --)? --check)", _CARGO),
    Runner("type", r"mypy|(based)?pyright|ty check|(vue-)?tsc", "-[pb] --(strict|noEmit|project|build)"),
    Runner("type", r"cargo check", _CARGO),
    Runner("build", r"cargo build", _CARGO),
    Runner("build", r"go build", _GO),
    *(Runner(kind, rf"(npm run|(pnpm|yarn|bun)( run)?) ({names})", _JS) for kind, names in _TARGETS.items()),
    *(
        Runner(kind, rf"(make|just){_FLAGS} ({names})", r"-[ks] -j\d*", operands="|".join(_TARGETS.values()))
        for kind, names in _TARGETS.items()
    ),
)
# What may stand before a runner: in a command that needs no approval, and in any other.
_SAFE_LAUNCHER = re.compile(
    r"(uv run( --(frozen|locked|no-sync|offline|quiet))* |poetry run )?"
    r"((\./)?(\.venv/bin|node_modules/\.bin)/)?(python(3(\.\d+)?)? -m )?"
)
_LAUNCHER = re.compile(
    r"((uv|poetry|pdm|pipenv|hatch) run( --(with|extra|group|python|package) ('[^']*'|[^\s']+)| -[^\s']+)* "
    rf"|(npx|bunx|uvx|(npm|pnpm|yarn|bundle) exec|pnpm|yarn){_FLAGS} )?"
    r"('[^']*/python[\d.]*' -m |([^\s']*/)?python[\d.]*( -[A-Za-z]+)*? -m |[^\s']*/\.?bin/)?"
)
_PREAMBLE = re.compile(r"\w+=.*|env|time|exec|timeout|\d[\d.]*[smh]?", re.DOTALL)
_INTERPRETER = re.compile(r"(.*/)?(python[\d.]*|node|bun|deno|ruby|perl|php|(ba|z|da|k)?sh|env|xargs|sudo|eval)")
_NOT_PROGRAMS = ("cd", "set", "true", "exit", "echo", "source", ".")
_ONE_PLAIN_COMMAND = re.compile(r"""(?:[\w@%+=:,./*\[\] -]|'[^'\n\r]*'|"[^"$`\\\n\r]*")+""")


def kind_of(command: str) -> CheckKind:
    """Anything unknown, and any mix, is a test."""
    try:
        shlex.split(command)
    except ValueError:
        return "test"
    kinds: set[CheckKind] = set()
    for part in _parts(command):
        kinds.add(found[0].kind if (found := _find(part)) else "test")
        if part.startswith(("make ", "just ")):
            kinds |= {kind for kind, names in _TARGETS.items() if re.search(rf" ({names})( |$)", part)}
    return kinds.pop() if len(kinds) == 1 else "test"


def is_known_runner(command: str) -> bool:
    """Whether a command that a model wrote may run without the user's approval."""
    if not _ONE_PLAIN_COMMAND.fullmatch(command) or not (found := _find(_normal(command), _SAFE_LAUNCHER)):
        return False
    runner, launcher, start = found
    options = "|".join(f"{_COMMON} {runner.options}".split())
    arguments = shlex.split(command)[len(f"{launcher}{start}".split()) :]
    # Options inside the start, as in `make -s test`, count unless the pattern itself spells them.
    arguments += [word for word in start.split() if word.startswith("-") and word not in ("--test", "--check")]
    return all(
        re.fullmatch(rf"({options})(=(?![/~]|.*\.\.).*)?" if word.startswith("-") else runner.operands, word)
        for word in arguments
    )


def runner_of(command: str) -> list[str]:
    """How the commands begin that let an agent run this check's runners with any arguments."""
    return list(dict.fromkeys(prefix for part in _parts(command) for prefix in _prefixes(part)))


def _prefixes(part: str) -> list[str]:
    if found := _find(part):
        _, launcher, start = found
        if start in ("pytest", "unittest") and launcher in ("", "python -m ", "python3 -m "):
            return [*(["pytest"] if start == "pytest" else []), f"python -m {start}", f"python3 -m {start}"]
        return [launcher + start, launcher.replace(" --frozen", "") + start]
    launcher = _matched(_LAUNCHER, part)
    program, *arguments = shlex.split(part.removeprefix(launcher)) or [""]
    if _INTERPRETER.fullmatch(program) or _LAUNCHER.fullmatch(f"{part} "):
        runs_a_script = arguments and not arguments[0].startswith("-") and re.search(r"[./]", arguments[0])
        return [launcher + shlex.join([program, arguments[0]])] if runs_a_script else []
    # An unknown program may be `git` or `rm`, so it keeps its arguments, unless it is a script or a module.
    is_own = launcher.endswith("-m ") or re.fullmatch(r"[^/].*/.*|.*\.sh", program)
    return [launcher + shlex.quote(program) if is_own else part]


def _find(part: str, launchers: re.Pattern[str] = _LAUNCHER) -> tuple[Runner, str, str] | None:
    """The runner, with the words that launch it and the words that name it."""
    for launcher in ("", _matched(launchers, part)):
        for runner in RUNNERS:
            if start := re.match(rf"({runner.start})(?= |$)", part.removeprefix(launcher)):
                return runner, launcher, start[0]
    return None


def _parts(command: str) -> list[str]:
    """The simple commands that run a program, without their redirections and variables."""
    parts = (list(dropwhile(_PREAMBLE.fullmatch, simple.words)) for simple in written_commands(command))
    return [shlex.join(words) for words in parts if words and words[0] not in _NOT_PROGRAMS]


def _normal(command: str) -> str:
    return shlex.join(shlex.split(command))


def _matched(pattern: re.Pattern[str], text: str) -> str:
    return match[0] if (match := pattern.match(text)) else ""
