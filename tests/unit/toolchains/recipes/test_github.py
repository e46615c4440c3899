"""Which of a repository's GitHub workflows, jobs and steps become checks."""

import pytest
from recipe_samples import CI, checks, chosen, left_out, setups, workflow

from omc.toolchains.recipes.ci.expressions import Partial, interpolate, may_hold
from omc.toolchains.recipes.matrix import cells
from omc.toolchains.recipes.model import SECRET, UNKNOWN

JOB = "jobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: go test -v\n"
CONTEXTS = {"matrix": {"os": "ubuntu", "new": "false", "v": "3.10"}, "github": Partial(), "secrets": SECRET}


@pytest.mark.parametrize(
    ("trigger", "is_used"),
    [
        ("on: pull_request", True),
        ("on: [push]", True),
        ("true:\n  pull_request:", True),
        ("'on': {push: {branches: [main]}}", True),
        ("on: {push: {tags: ['v*']}}", False),
        ("on: {pull_request: {types: [closed]}}", False),
        ("on: [pull_request_target, schedule, workflow_dispatch, release]", False),
    ],
)
def test_triggers(trigger, is_used):
    assert checks({CI: f"{trigger}\n{JOB}"}) == ["test: go test -v"] * is_used


def test_a_workflow_for_the_main_branch_counts_only_without_one_for_pull_requests():
    after_merge = "on: {push: {branches: [main]}}\n" + JOB.replace("go test -v", "cargo clippy")
    assert checks({CI: f"on: pull_request\n{JOB}", ".github/workflows/main.yml": after_merge}) == ["test: go test -v"]


@pytest.mark.parametrize(
    "text", ["", "[", "- a", "on: pull_request\njobs: [1]", "on: &a [*a]", "on: push\njobs: {a: 1}"]
)
def test_a_malformed_workflow_leaves_the_guess(text):
    assert checks({CI: text, "Cargo.toml": "[package]"}) == checks({"Cargo.toml": "[package]"})


def test_a_workflow_that_is_not_yaml_is_named_with_its_line():
    assert "not valid YAML (line 3: " in left_out({CI: "on: push\njobs:\n\ttest: {}"})[f"(all of {CI})"]


def test_line_ends_from_windows_change_nothing():
    text = "on: push\n" + JOB.replace("go test -v", "|\n          cargo fmt \\\n --check\n          go test -v")
    text = text.replace("\n --check", "\n            --check")
    assert checks({CI: text.replace("\n", "\r\n")}) == ["lint: cargo fmt --check", "test: go test -v"]


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("${{ matrix.v }}", "3.10"),
        ("${{ matrix.missing || 'a''b' }}", "a'b"),
        ("${{ matrix.new && '--new' || '--old' }}", "--old"),
        ("${{ format('py{0}}}', matrix['v']) }}", "py3.10}}"),
        ("${{ fromJSON('[\"a\", \"b\"]')[1] }} ${{ join(fromJSON('[1, 2]'), '+') }}", "b 1+2"),
        ("${{ github.sha }}", UNKNOWN),
        ("${{ secrets.TOKEN || 'none' }}", SECRET),
        ("${{ ( }}", UNKNOWN),
    ],
)
def test_expressions(written, value):
    assert interpolate(written, CONTEXTS) == value


@pytest.mark.parametrize(
    ("condition", "runs"),
    [
        ("matrix.os == 'Ubuntu' && !matrix.new", True),
        ("${{ startsWith(matrix.os, 'windows') }}", False),
        ("failure()", False),
        ("always()", True),
        ("steps.cache.outputs.cache-hit != 'true'", True),
        ("needs.changes.outputs.code == 'true' && matrix.os == 'mac'", False),
        ("contains(fromJSON('[\"3.1\"]'), matrix.v)", False),
    ],
)
def test_conditions(condition, runs):
    assert may_hold(condition, CONTEXTS) is runs


def test_the_nearest_cell_comes_first_after_exclude_and_include():
    matrix = {
        "python": ["3.9", "pypy3.11", "3.11", "3.12"],
        "exclude": [{"python": "3.11"}],
        "include": [{"python": "3.12", "extra": "yes"}, {"python": "3.14"}],
    }
    assert cells(matrix) == [
        {"python": "3.12", "extra": "yes"},
        {"python": "3.9"},
        {"python": "3.14"},
        {"python": "pypy3.11"},
    ]


def test_one_linux_cell_runs_the_suite_and_the_others_add_only_new_checks():
    files = workflow(
        "pytest --log-file=${{ matrix.os }}-${{ matrix.python }}.xml --splits 4 --group ${{ matrix.part }}",
        {"run": "mypy", "if": "matrix.python == '3.13'"},
        {"run": "flake8", "if": "matrix.os == 'windows-latest'"},
        strategy={"matrix": {"os": ["windows-latest", "ubuntu"], "python": ["3.13", "3.11"], "part": [1, 2]}},
        **{"runs-on": "${{ matrix.os }}"},
    )
    assert checks(files) == ["test: pytest --log-file=ubuntu-3.11.xml", "type: mypy"]


def test_jobs_that_run_the_same_suite_give_it_once():
    files = {
        CI: """
            on: pull_request
            jobs:
              coverage: {runs-on: ubuntu-latest, steps: [run: npm run cover]}
              test: {runs-on: ubuntu-latest, steps: [run: npm test]}
              nightly: {runs-on: ubuntu-latest, steps: [run: npx vitest run]}
              types: {runs-on: ubuntu-latest, steps: [run: npm run check, run: npx tsc -p other]}
              optional: {runs-on: ubuntu-latest, continue-on-error: true, steps: [run: npx eslint .]}
            """,
        "package.json": '{"scripts": {"test": "mocha", "cover": "c8 npm test", "check": "tsc"}}',
    }
    assert checks(files) == ["test: npm test", "type: npm run check", "type: npx tsc -p other"]


def test_variables_folders_and_shells():
    files = workflow(
        'echo "MODE=full run" >> $GITHUB_ENV\necho "$GITHUB_WORKSPACE/bin" >> "$GITHUB_PATH"',
        {"run": "pytest | tee log", "shell": "bash", "env": {"DATA": "${{ github.workspace }}/data"}},
        {"run": "print(1)", "shell": "python"},
        env={"FORCE_COLOR": "1", "NPM_TOKEN": "${{ secrets.NPM }}", "PYTEST_ADDOPTS": "-x"},
        defaults={"run": {"working-directory": "api"}},
    )
    (check,) = chosen(files | {"api/a.txt": ""}).checks
    assert (check.cwd, check.source) == ("api", f"{CI}, job test, step 2")
    assert check.command == (
        'set -o pipefail; export PYTEST_ADDOPTS="$PYTEST_ADDOPTS "-x; export DATA="$PWD/.."/data; '
        'export MODE="full run"; export PATH="$PWD/../bin":$PATH; pytest | tee log'
    )
    assert left_out(files | {"api/a.txt": ""}) == {"print(1)": "omc cannot read it as shell code"}


def test_local_actions_and_reusable_workflows_are_followed():
    files = {
        CI: "on: pull_request\njobs:\n  call: {uses: ./.github/workflows/shared.yml, with: {marker: fast}}",
        ".github/workflows/shared.yml": """
            on: {workflow_call: {inputs: {marker: {}, linter: {default: flake8}}}}
            jobs:
              test:
                runs-on: ubuntu-latest
                steps:
                  - {uses: ./.github/actions/install, with: {extra: test}}
                  - run: pytest -m ${{ inputs.marker }} && ${{ inputs.linter }}
            """,
        ".github/actions/install/action.yml": """
            runs: {using: composite, steps: [{run: "pip install '.[${{ inputs.extra }}]'", shell: bash}]}
            """,
    }
    assert (setups(files), checks(files)) == (
        ["pip install -e '.[test]'"],
        ["test: pytest -m fast", "lint: flake8 --extend-exclude=.venv"],
    )


def test_a_path_filter_holds_a_workflow_back_until_its_paths_are_touched():
    files = {CI: "on: {pull_request: {paths: ['web/**', '!**.md']}}\n" + JOB, **{f"api/{n}.py": "" for n in "abc"}}
    files["web/a.rs"] = ""
    assert checks(files) == checks(files, touched=["web/README.md"]) == []
    assert checks(files, touched=["web/a.rs"]) == checks(files, start="web") == ["test: go test -v"]


def test_actions_that_are_checks():
    files = workflow(
        {"uses": "astral-sh/ruff-action@v3", "with": {"args": "format --check", "version": "0.6.1"}},
        {"uses": "golangci/golangci-lint-action@v8"},
        {"uses": "pre-commit/action@v3.0.1"},
        {"uses": "some/markdown-lint@v1"},
        {"uses": "actions/setup-python@v5"},
    )
    assert setups(files) == ["pip install ruff==0.6.1", "pip install pre-commit"]
    assert checks(files) == [
        "lint: ruff format --check .",
        "lint: golangci-lint run",
        "lint: pre-commit run --all-files",
    ]
    assert list(left_out(files)) == ["uses: some/markdown-lint"]


def test_a_job_with_a_service_keeps_only_its_static_checks():
    files = workflow("python manage.py migrate", "pytest", "mypy", services={"postgres": {"image": "postgres"}})
    assert (checks(files), left_out(files)) == (
        ["type: mypy"],
        dict.fromkeys(["python manage.py migrate", "pytest"], "its job needs the service postgres"),
    )


def test_an_output_that_a_step_always_gives_is_known_to_later_steps():
    script = 'echo "dir=${{ github.workspace }}/out" >> "$GITHUB_OUTPUT"\necho "day=$(date)" >> "$GITHUB_OUTPUT"'
    files = workflow(
        {"id": "names", "run": script},
        "cmake -B ${{ steps.names.outputs.dir }}",
        {"run": "ctest", "working-directory": "${{ steps.names.outputs.dir }}"},
        "ruff check ${{ steps.names.outputs.day }}",
    )
    assert checks(files) == ["build: cmake -B ./out", "test: cd out && ctest"]
    assert "only CI has" in left_out(files)["ruff check (unknown)"]


@pytest.mark.parametrize(
    ("first", "second", "is_used"),
    [
        ("if: github.ref == 'refs/heads/main'", "", False),
        ("if: github.ref == 'refs/heads/main'", "if: always()", True),
        ("environment: preview", "", False),
        ("environment: {name: approved, deployment: false}", "", True),
        ("environment: ci", "", True),
    ],
)
def test_a_job_after_one_that_is_skipped_or_deploys_is_not_taken(first, second, is_used):
    jobs = f"{JOB}    needs: [first]\n    {second}\n  first:\n    runs-on: ubuntu-latest\n    {first}\n"
    assert checks({CI: f"on: pull_request\n{jobs}"}) == ["test: go test -v"] * is_used


@pytest.mark.parametrize(
    ("job", "environment", "is_used"),
    [("test", "dev", True), ("test", "production", False), ("smoke-test", "dev", False)],
)
def test_a_job_may_name_an_environment_only_for_its_secrets(job, environment, is_used):
    jobs = JOB.replace("  test:", f"  {job}:")
    assert checks({CI: f"on: pull_request\n{jobs}    environment: {environment}\n"}) == ["test: go test -v"] * is_used
