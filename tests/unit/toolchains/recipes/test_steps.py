"""What becomes of a job's steps: setup, a check, or nothing."""

import json
import shlex
import subprocess

import pytest
from recipe_samples import PYTHON, checks, chosen, left_out, setups, workflow
from support import write

from omc.toolchains.recipes.choice import Findings
from omc.toolchains.recipes.programs import role_of, rows, unwrapped
from omc.toolchains.recipes.unsafe import why_unsafe

NODE = {"package.json": json.dumps({"devDependencies": {"typescript": "5"}}), "package-lock.json": ""}


def test_the_examples_in_the_tables():
    for _, row in rows("programs"):
        for example in row["examples"]:
            assert role_of(unwrapped(shlex.split(example))) == (row["role"], row.get("language", "")), example
    for _, row in rows("unsafe"):
        for example in [*row["examples"], *row["spares"]]:
            reason = row["reason"] if example in row["examples"] else ""
            assert why_unsafe(unwrapped(shlex.split(example))) == reason, example


@pytest.mark.parametrize(
    ("step", "files", "reason"),
    [
        ("curl -sSf https://example.org/install | sh", {}, "network"),
        ("bash <(wget -qO- https://example.org/x)", {}, "network"),
        ('if [ -n "$A" ]; then sudo apt-get install x; fi', {}, "system"),
        ("pytest --token ${{ secrets.KEY }}", {}, "secret"),
        ({"run": "pytest", "env": {"API_KEY": "${{ secrets.KEY }}"}}, {}, "secret"),
        ({"run": "pytest", "continue-on-error": True}, {}, "allowed to fail"),
        ("flake8 || true", {}, "allowed to fail"),
        ("ruff check ${{ steps.changed.outputs.files }}", {}, "only CI has"),
        ("make test", {"Makefile": "UP = twine upload\ntest: wheel\n\tpytest\nwheel:\n\t@$(UP) dist/*\n"}, "publishes"),
        ("make test", {"Makefile": "include a.mk\ntest:\n\t$(MAKE) up\n", "a.mk": "up:\n\tdocker run db\n"}, "Docker"),
        ("npm test", {"package.json": '{"scripts": {"test": "jest", "posttest": "npm publish"}}'}, "publishes"),
        ("pnpm -r test", {"a/package.json": '{"scripts": {"test": "jest && git push"}}'}, "pushes"),
        ("just test", {"justfile": "test: ship\n  pytest\nship:\n  cargo publish\n"}, "publishes"),
        ("./ci/test.sh", {"ci/test.sh": "pytest\nsh ci/after.sh\n", "ci/after.sh": "aws s3 sync . x"}, "deploys"),
        ("pdm run test", {"pyproject.toml": "[tool.pdm.scripts]\ntest = 'pytest'\npost_test = 'git push'"}, "pushes"),
        ("cp hosts /etc/hosts", {}, "system"),
        ("mkdir -p ~/.config/calc", {}, "outside the checkout"),
        ("chmod +x downloaded.sh", {}, "not in the repository"),
        ("tmux new-session -d", {}, "does not know what tmux does"),
        ({"run": "make install", "name": "Tests"}, {"Makefile": "install:\n\tcp calc /usr/local/bin\n"}, "system"),
        ("python scripts/deploy.py", {}, "deploys"),
        ("pnpm add -D typescript@4.5", NODE, "replace the version"),
    ],
)
def test_what_is_never_run(step, files, reason):
    project = workflow(step, "go test -v") | files
    (given,) = [each.reason for each in chosen(project).left_out if ".github" in each.source]
    assert reason in given
    assert ([check.command for check in chosen(project).checks], setups(project)) == (["go test -v"], [])


def test_a_test_script_may_use_git_and_curl_for_its_own_ends():
    script = "git init tmp && git -C tmp commit -m x\ncurl localhost:8000\nsh test.sh --again"
    assert checks(workflow("sh test.sh") | {"test.sh": script}) == ["test: sh test.sh"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("pytest -v", "pytest -v"),
        ("python -b -m coverage run -p -m pytest", "python -m pytest"),
        ("cd api || exit 1\npytest", "pytest (in api)"),
        (". ./env.sh\npytest", "set -e; . ./env.sh\npytest"),
        ('if [ "$RUNNER_OS" = Windows ]; then a; elif [[ Linux == L* ]]; then pytest; fi', "pytest"),
        ("[ -d api ] && pytest", "[ -d api ] && pytest"),
        ("flake8", "flake8 --extend-exclude=.venv,docs,old"),
        ("coverage run --source=slug test.py", "python test.py"),
        ("cargo test --lib -- --nocapture", "cargo test --no-fail-fast --lib -- --nocapture"),
        ("pytest -x --maxfail=2 tests", "pytest tests"),
        ("go test -race -bench . -benchmem ./...", "go test -v -race ./..."),
        ("cargo +beta clippy", "cargo clippy"),
        ("python api/check_docs.py", "python api/check_docs.py"),
        ("flake8 api", "flake8 api"),
    ],
)
def test_commands_as_omc_runs_them(script, expected):
    files = {"api/a.txt": "", "env.sh": "export A=1", ".flake8": "[flake8]\nextend-exclude = docs,\n  old\n"}
    assert [check.label for check in chosen(workflow(script) | files).checks] == [expected]


def test_a_token_for_a_rate_limit_is_dropped_and_the_step_runs():
    assert checks(workflow({"run": "pytest", "env": {"GITHUB_TOKEN": "${{ github.token }}"}})) == ["test: pytest"]


def test_a_script_is_taken_apart():
    script = """
        python3.9 -m venv venv && . venv/bin/activate
        venv/bin/python -m pip install --upgrade pip
        if [ -f requirements.txt ]; then pip3 install --user -r requirements.txt; else pip install nothing; fi
        uv pip install --system dist/*.whl
        TARGET=tests
        echo "Testing $TARGET"
        go test ./... && cd api && uv run --python 3.9 pytest -p no:cacheprovider $TARGET
    """
    files = workflow(script) | {"requirements.txt": "", "api/a.txt": ""}
    assert setups(files) == ["pip install -r requirements.txt", "uv pip install -e '.'"]
    assert checks(files) == ["test: go test -v ./...", "test: uv run pytest -p no:cacheprovider tests (in api)"]


def test_a_script_whose_lines_depend_on_each_other_stays_whole():
    script = "bad=0\nfor f in *.sh; do shellcheck $f || bad=1; done\nexit $bad"
    assert checks(workflow(script)) == [f"lint: set -e; {script}"]


def test_a_plain_install_is_the_toolchains_and_one_with_options_replaces_it():
    plain, special = (
        chosen(workflow(install, "npx jest") | NODE) for install in ("npm ci", "npm ci --legacy-peer-deps")
    )
    assert [(setup.label, setup.source) for setup in plain.setups] == [("npm ci", "")]
    assert [(setup.command, setup.inputs) for setup in special.setups] == [
        ("npm ci --legacy-peer-deps", ("package-lock.json", "package.json"))
    ]


def test_an_install_on_top_of_the_toolchains_does_not_replace_it():
    files = PYTHON | {"poetry.lock": ""} | workflow("poetry install", "pip install -e .", "pytest")
    assert [setup.label for setup in chosen(files).setups if "venv" not in setup.label] == [
        "poetry install",
        "pip install -e .",
    ]


def test_translations_are_setup_and_what_is_made_from_the_code_is_a_build():
    files = workflow("pybabel compile -d po", "python tools/gen.py", "mkdir build && cd build\ncmake ..\nctest")
    choice = chosen(files | {"po/de.po": "", "tools/gen.py": ""})
    assert [(setup.command, setup.inputs) for setup in choice.setups] == [("pybabel compile -d po", ("po/de.po",))]
    assert [(check.kind, check.label) for check in choice.checks] == [
        ("build", "python tools/gen.py"),
        ("build", "mkdir -p build && (cd build && cmake ..)"),
        ("test", "cd build && ctest"),
    ]


def test_a_formatter_and_what_judges_it_are_one_check_that_needs_its_own_checkout():
    found = chosen(workflow("black .", "isort .", "git diff --exit-code", "ruff format --check")).checks
    assert [(check.command, check.rewrites) for check in found] == [
        ("black . && isort . && git diff --exit-code", True),
        ("ruff format --check", False),
    ]


def test_ci_replaces_the_guess_kind_by_kind():
    files = PYTHON | {"ruff.toml": "", "mypy.ini": "[mypy]"} | workflow("pytest -W error", "ruff check src")
    assert checks(files) == ["type: mypy .", "test: pytest -W error", "lint: ruff check src"]


def test_a_check_that_cannot_run_gives_way_to_the_task_runner_and_then_to_the_guess():
    files = PYTHON | workflow("nosetests") | {"Makefile": "test:\n\tpytest -x\n"}
    found = Findings()
    for expected in ("nosetests", "make test", "pytest"):
        (check,) = chosen(files, found=found).checks
        assert check.command == expected
        found.unusable[check] = "it is missing"


def test_a_part_of_the_suite_does_not_stand_in_for_the_whole_that_is_left_out():
    whole = {"run": "pytest", "env": {"KEY": "${{ secrets.KEY }}"}}
    assert checks(PYTHON | workflow(whole, "pytest -m quick")) == ["test: pytest", "test: pytest -m quick"]


def test_a_steps_title_makes_no_test_of_a_script_beside_the_runner():
    files = workflow({"name": "Run tests", "run": "./info.py\npytest"}) | {"info.py": ""}
    assert checks(files) == ["build: ./info.py", "test: pytest"]


def test_a_task_that_generates_and_compares_is_a_check():
    scripts = {"scripts": {"docs:diff": "node make-docs.js && git diff --quiet README.md"}}
    assert checks(workflow("npm run docs:diff") | {"package.json": json.dumps(scripts)})[0] == "lint: npm run docs:diff"


def test_a_package_that_ci_does_not_test_keeps_its_guess_once_it_is_touched():
    files = PYTHON | workflow("pytest") | {"web/package.json": '{"scripts": {"test": "jest"}}'}
    assert checks(files, touched=["web/a.js"]) == ["test: npm test (in web)", "test: pytest"]


def test_a_job_without_checks_is_named_once():
    assert left_out(workflow("python -m build", "twine upload dist/*")) == {
        "(all of ci.yml test)": "it publishes or deploys"
    }


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([f"mypy --python-version=3.{minor} a" for minor in (13, 11, 9)], ["type: mypy --python-version=3.11 a"]),
        ([f"mypy --platform {name}" for name in ("win32", "linux", "darwin")], ["type: mypy --platform linux"]),
        (["mypy --platform win32 a", "mypy b"], ["type: mypy --platform win32 a", "type: mypy b"]),
    ],
)
def test_of_one_check_for_several_versions_or_systems_the_nearest_runs(steps, expected):
    assert checks(workflow(*steps)) == expected


def test_a_matrix_of_pixi_environments_is_one_check():
    files = workflow("pixi run -e ${{ matrix.env }} test", strategy={"matrix": {"env": ["py39", "py311", "py313"]}})
    files["pixi.toml"] = '[feature.test.tasks]\ntest = {cmd = "pytest", depends-on = ["data"]}\ndata = "python a.py"\n'
    assert checks(files) == ["test: pixi run -e py311 test"]
    files["pixi.toml"] = files["pixi.toml"].replace("python a.py", "git push")
    assert checks(files) == []


@pytest.mark.parametrize("command", ["./gradlew apiCheck check", "./mvnw clean validate test"])
def test_a_committed_wrapper_stands_for_its_tool(command):
    wrapper = {command[2:].split()[0]: '#!/bin/sh\ncurl -o a.jar https://example.org\nexec java -jar a.jar "$@"\n'}
    assert checks(workflow(command) | wrapper) == [f"test: {command}"]


def test_a_check_that_needs_the_server_of_an_earlier_step_is_left_out():
    files = workflow("./serve &", "pytest -m unit", {"run": "pytest -m web", "env": {"URL": "http://localhost:80"}})
    assert checks(files | {"serve": ""}) == ["test: pytest -m unit"]
    assert left_out(files | {"serve": ""})["pytest -m web"] == "it needs the server that `./serve &` starts"


def test_a_coverage_tool_that_only_ci_has_is_taken_off():
    steps = workflow("npm i -g c8", "c8 --include src -r lcov npm test")
    manifest = {"scripts": {"test": "uvu"}}
    assert checks(steps | {"package.json": json.dumps(manifest)}) == ["test: npm test"]
    declared = {"package.json": json.dumps(manifest | {"devDependencies": {"c8": "9"}})}
    assert checks(steps | declared) == ["test: c8 --include src -r lcov npm test"]


def test_a_runner_that_starts_in_the_tests_folder_stands_for_the_suite():
    assert checks(PYTHON | workflow("cd tests && pytest")) == ["test: pytest (in tests)"]


def test_a_script_that_only_shows_something_is_no_build():
    assert checks(workflow("./tools/display-terminal.py", "pytest") | {"tools/display-terminal.py": ""}) == [
        "test: pytest"
    ]


@pytest.mark.parametrize(
    ("second", "is_another"),
    [
        ("jest --selectProjects integration", True),
        ("cross-env MINIFY=1 jest", True),
        ("NODE_ENV=test jest --coverage --ci --maxWorkers 2 --reporters=default", False),
    ],
)
def test_a_suite_repeats_another_only_if_it_differs_in_nothing_that_could_change_a_test(second, is_another):
    manifest = {"package.json": json.dumps({"scripts": {"test": "jest", "test:more": second}})}
    expected = ["test: npm test", *(["test: npm run test:more"] if is_another else [])]
    assert checks(workflow("npm test", "npm run test:more") | manifest) == expected


def test_an_option_before_exec_does_not_hide_the_program():
    assert "system" in "".join(
        left_out(workflow("pnpm --dir web exec playwright install --with-deps", "jest")).values()
    )


def test_browsers_are_fetched_as_setup_also_after_a_build():
    files = workflow("npx tsup", "npx playwright install chromium", "npx playwright test")
    assert setups(files) == ["npx playwright install chromium"]


def test_a_build_that_only_makes_documents_and_packages_is_no_check():
    files = workflow("scripts/build", "pytest") | {"scripts/build": "#!/bin/sh\npython -m build\nmkdocs build\n"}
    assert checks(files) == ["test: pytest"]


def test_a_task_runners_tests_make_up_for_those_of_ci_without_the_guess():
    files = PYTHON | workflow("sudo pytest", "pytest ${{ steps.a.outputs.b }}") | {"Makefile": "test:\n\tpytest calc\n"}
    assert checks(files | {"calc/a.py": ""}) == ["test: make test"]


def test_a_script_that_may_end_early_stays_whole():
    script = 'go mod tidy\nchanged=$(git status -s)\nif [ -z "$changed" ]; then\n  exit 0\nfi\necho untidy\nexit 1'
    assert checks(workflow(script)) == [f"lint: set -e; {script}"]


def test_a_token_for_a_coverage_service_is_not_needed():
    assert checks(workflow({"run": "pytest", "env": {"CODACY_TOKEN": "${{ secrets.A }}"}})) == ["test: pytest"]


def test_a_gem_that_the_project_installs_may_be_a_check():
    files = workflow("bundle exec rspec", "bundle exec yard-junk") | {"Gemfile": "gem 'yard-junk'"}
    assert checks(files) == ["test: bundle exec rspec", "lint: bundle exec yard-junk"]


def test_actions_that_install_and_build():
    install = {"uses": "py-actions/py-dependency-install@v4", "with": {"path": "dev.txt"}}
    assert setups(workflow(install, "pytest")) == ["pip install -r dev.txt"]
    build = {"uses": "BSFishy/meson-build@v1", "with": {"action": "build", "directory": "b"}}
    expected = ["build: meson setup b", "build: meson compile -C b", "test: meson test -C b"]
    assert checks(workflow(build, "meson test -C b")) == expected


def test_another_runtime_uses_the_install_of_the_projects_package_manager():
    choice = chosen(NODE | workflow("bun install --ignore-scripts", "bun test"))
    assert [setup.label for setup in choice.setups] == ["npm ci"]


def test_the_scripts_behind_a_pattern_of_pnpm_are_read():
    scripts = {"test": "pnpm run /^test:/", "test:unit": "uvu", "test:site": "gh-pages"}
    assert (
        "publishes" in left_out(workflow("pnpm test") | {"package.json": json.dumps({"scripts": scripts})})["pnpm test"]
    )


def test_one_task_for_two_members_is_two_checks():
    files = {
        f"{name}/package.json": json.dumps({"name": name, "scripts": {"test": "vitest"}}) for name in ("api", "web")
    }
    steps = [f"npx turbo test --filter={name}" for name in ("api", "web")]
    assert checks(workflow(*steps) | files) == [f"test: {step}" for step in steps]


def test_two_scripts_that_each_run_a_variable_are_two_checks():
    files = {f"{name}_test.sh": f'program={name}\ncc {name}.c -o "$program"\n"$program"\n' for name in "ab"}
    assert checks(workflow("bash a_test.sh", "bash b_test.sh") | files) == [
        "test: bash a_test.sh",
        "test: bash b_test.sh",
    ]


def test_a_step_that_only_fails_is_no_check():
    assert checks(workflow("pytest", {"run": "echo Use dev\nexit 1", "if": "github.head_ref != 'dev'"})) == [
        "test: pytest"
    ]


@pytest.mark.parametrize(
    "search", ["-name '*.sh' -o -name x | xargs shellcheck", "-name '*.sh' -print0 | xargs -0 shellcheck"]
)
def test_find_does_not_enter_what_omc_installed(tmp_path, search):
    write(tmp_path, dict.fromkeys(["a/b.sh", ".venv/c.sh", "a/node_modules/d.sh", "build/omc-cmake/e.sh"], ""))
    (check,) = chosen(workflow(f"find . {search}")).checks
    listed = subprocess.check_output(
        ["bash", "-c", check.command.replace("shellcheck", "echo")], cwd=tmp_path, text=True
    )
    assert listed.split() == ["./a/b.sh"]
