"""Which commands are recognised as runners, and which of them need approval."""

import pytest

from omc.toolchains import is_known_runner, kind_of, runner_of


@pytest.mark.parametrize(
    ("kind", "commands"),
    [
        ("lint", ["ruff check .", "npx eslint src", "cargo clippy", "go vet ./...", "npm run lint", "make lint"]),
        ("lint", ["cd a && CI=1 uv run ruff check 2>&1", "ruff check; .venv/bin/flake8", "python -m ruff check"]),
        ("type", ["mypy", "pnpm exec tsc --noEmit", "/env/bin/python -m pyright", "yarn typecheck"]),
        ("build", ["cargo build --release", "npm run build"]),
        ("test", ["pytest -k mypy", "ruff check && mypy", "./lint.sh", "", "mypy 'a", "make lint test", "a\\"]),
    ],
)
def test_kind_of(kind, commands):
    assert [command for command in commands if kind_of(command) != kind] == []


def test_known_runners():
    commands = [
        *("pytest -xq tests/test_a.py::test_b[1] -k 'a or b' --tb=short", "python3 -m unittest discover -s tests"),
        *("uv run pytest", ".venv/bin/pytest", "npm test -- --run", "npm run typecheck", "node --test a.test.js"),
        *("go test -run 'A|B$' ./...", "cargo test -p a -- --nocapture", "make -s test lint", "mvn -B test"),
        *("ruff format --check .", "./gradlew test --tests a.CalcTest", "cargo fmt -- --check"),
        *("npx vitest run", "npx -y vitest run src/a.test.ts --reporter=verbose", "pnpm exec vitest run", "yarn jest"),
        *("bunx vitest run", "npm exec -- mocha", "npx playwright test", "npx tsc --noEmit", "pipenv run pytest"),
    ]
    assert [command for command in commands if not is_known_runner(command)] == []


def test_commands_that_need_approval():
    commands = [
        *("", "pytest; ls", "pytest && ls", "pytest | cat", "pytest > a", "pytest\nls", "pytest &", "pytest 'a"),
        *("pytest $(ls)", 'pytest "`ls`"', 'pytest "$A"', "A=1 pytest", "pytest-x", "/tmp/bin/pytest", "pytest ../a"),
        *("python -c 1", "python -m pip", "npx serve", "npm run deploy", "npm run test:deploy", "uv run rm"),
        *("make install", "make test install", "make test CC=a", "make -fother test", "mvn test deploy"),
        *("go test -exec a", "pytest --basetemp=a", "pytest --baset a", "pytest -p a", "cargo test --config a"),
        *("uv run --with a pytest", "node --test --import a", "npm test --script-shell=a", "ruff check --fix"),
        *("gradle test publish", "gradle test publishTestReport", "npm build", "tox exec a"),
        *("npx pytest", "npx -p a vitest", "npx vitest@1 run", "npx vitest-x", "npx tsx a.ts", "pnpm dlx vitest"),
        *("npx vitest run --reporter=./a.js", "npx playwright install", "npx prettier --write ."),
    ]
    assert [command for command in commands if is_known_runner(command)] == []


@pytest.mark.parametrize(
    ("command", "prefixes"),
    [
        ("uv run pytest -q", ["uv run pytest"]),
        ("uv run --frozen pytest", ["uv run --frozen pytest", "uv run pytest"]),
        ("pytest -x", ["pytest", "python -m pytest", "python3 -m pytest"]),
        ("./check.sh a && npm test", ["./check.sh", "npm test"]),
        ("cd web; A='b c' npx jest a > log 2>&1", ["npx jest"]),
        ("bash check.sh a", ["bash check.sh"]),
        ("python -m mytests a", ["python -m mytests"]),
        ("git diff --exit-code", ["git diff --exit-code"]),
        ("python -c 'import a; a.b()'", []),
        ("uv run python -c 1 | /bin/sh", []),
        ("sh -c ls; node; python - < a.py; uv run; npx", []),
    ],
)
def test_runner_of(command, prefixes):
    assert runner_of(command) == prefixes
