"""Which jobs of GitLab CI become checks."""

import pytest
from recipe_samples import checks, chosen, left_out, setups

FILE = ".gitlab-ci.yml"


def test_extends_anchors_references_includes_and_defaults():
    files = {
        FILE: """
            include: [local: /ci/*.yml]
            variables: {MODE: fast, FLAGS: "-m $MODE"}
            default:
              before_script: [pip install -r requirements.txt]
            .lint: &lint
              script: [flake8]
            lint: {<<: *lint}
            test:
              extends: .python
              variables: {MODE: full}
              script:
                - !reference [.python, script]
                - pytest $FLAGS
            """,
        "ci/base.yml": ".python: {script: [cd api], variables: {TZ: UTC}}\ntypes: {script: mypy, before_script: []}",
        "api/a.txt": "",
    }
    assert setups(files) == ["pip install -r requirements.txt"]
    assert {check.command.split("' ")[-1]: (check.cwd, check.source) for check in chosen(files).checks} == {
        "TZ=UTC pytest -m full": ("api", f"{FILE}, job test"),
        "flake8 --extend-exclude=.venv": ("", f"{FILE}, job lint"),
        "mypy": ("", "ci/base.yml, job types"),
    }


@pytest.mark.parametrize(
    ("settings", "runs"),
    [
        ("rules: [if: $CI_PIPELINE_SOURCE == 'merge_request_event']", True),
        ("rules: [if: $CI_COMMIT_BRANCH && ($CI_COMMIT_BRANCH !~ /^main$/ || $NEVER)]", True),
        ("rules: [if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH, if: $CI_COMMIT_TAG]", False),
        ("rules: [{if: $CI_COMMIT_TAG == null, when: never}, when: always]", False),
        ("rules: [exists: [Cargo.toml]]", False),
        ("rules: [changes: ['docs/**/*']]", False),
        ("only: [merge_requests]", True),
        ("only: [tags, main]", False),
        ("except: {refs: [schedules]}", True),
        ("when: manual", False),
        ("allow_failure: true", False),
        ("tags: [saas-windows-medium]", False),
        ("environment: production", False),
        ("services: [postgres]", False),
    ],
)
def test_when_a_job_runs(settings, runs):
    assert checks({FILE: f"test:\n  script: go test -v\n  {settings}\n"}) == ["test: go test -v"] * runs


def test_a_job_gets_the_build_whose_files_it_needs():
    text = "build: {stage: build, script: [cargo build], artifacts: {paths: [target]}}\ntest: {script: [bats tests]}"
    assert checks({FILE: text}) == ["build: cargo build", "test: bats tests"]


def test_a_variable_that_only_gitlab_has_is_a_secret():
    files = {FILE: "test: {script: [pytest --key $API_TOKEN, mypy]}"}
    assert (checks(files), list(left_out(files).values())) == (["type: mypy"], ["it needs a secret"])


@pytest.mark.parametrize("text", ["a: {extends: a, script: !reference [a, script]}", f"include: {FILE}", "a: [b]"])
def test_circles_and_nonsense_give_nothing(text):
    assert checks({FILE: text}) == []


def test_a_plain_job_on_another_linux_comes_before_one_with_a_sanitizer():
    jobs = "ubsan: {script: [meson setup -Db_sanitize=undefined b, meson test -C b]}\n"
    jobs += "fedora-x86: {script: [meson setup b, meson test -C b]}\n"
    assert checks({".gitlab-ci.yml": jobs}) == ["build: meson setup b", "test: meson test -C b"]
