"""The workflow in docs/ci.md, with this file standing in for GitHub's runner and for `gh`."""

import os
import re
import shutil
import subprocess

import pytest
import yaml
from real_claude import rewrite
from support import CALC, FIXED, REPOSITORY, need, write

from omc.testing import Say

WORKFLOWS = re.findall(r"```yaml\n(.*?)```", (REPOSITORY / "docs/ci.md").read_text(), re.S)
OWN_WORKFLOW = (REPOSITORY / ".github/workflows/tests.yml").read_text()
JOBS = [job for workflow in WORKFLOWS for job in yaml.safe_load(workflow)["jobs"].values()]
STEPS = {step["name"]: step for job in JOBS for step in job["steps"] if "run" in step}
TITLE = '--amend "; touch title-ran; $(touch title-ran) %s @everyone'
BODY = "Fix add.\nEOF\n`touch body-ran`\n::error::x"
GH = '#!/bin/sh\nprintf "%s\\n" "$@" >> "$RUNNER_TEMP/gh"\nfor last; do :; done; cat "$last" >> "$RUNNER_TEMP/gh"\n'


@pytest.fixture
def runner(world, home):
    need("openssl")
    world.commit(CALC | {".omc/config.jsonc": '{"checks": ["sh check.sh"]}'})
    world.git("clone", "-q", "--bare", ".", "../remote.git")
    world.git("remote", "add", "origin", "../remote.git")
    write(home, {"stand-ins/gh": GH, "temp/path": f"{home}/stand-ins\n"})
    (home / "stand-ins/gh").chmod(0o755)
    expressions = {
        "vars.OMC_SOURCE": str(REPOSITORY),
        "secrets.ANTHROPIC_API_KEY": "dummy",
        "github.token": "dummy",
        "github.event.pull_request.base.sha": world.git("rev-parse", "HEAD"),
        "github.event.issue.number": "7",
        "github.event.issue.title": TITLE,
        "github.event.issue.body": BODY,
    }

    def step(name):
        given = {key: expressions[value.strip("${} ")] for key, value in STEPS[name]["env"].items()}
        path = os.pathsep.join([*reversed((home / "temp/path").read_text().splitlines()), os.environ["PATH"]])
        files = {"RUNNER_TEMP": "temp", "GITHUB_PATH": "temp/path", "GITHUB_STEP_SUMMARY": "temp/summary"}
        env = {**os.environ, **given, **{key: str(home / file) for key, file in files.items()}}
        env |= {"PATH": path, "GITHUB_RUN_ID": "99", "GITHUB_RUN_ATTEMPT": "1"}
        return subprocess.run(
            ["bash", "-ec", STEPS[name]["run"]], cwd=world.root, env=env, capture_output=True, text=True
        )

    return step


def test_no_expression_is_pasted_into_a_script():
    assert set(STEPS) == {"Install", "Run", "Post", "Verify"}
    assert not any("${{" in step["run"] for step in STEPS.values())


@pytest.mark.slow
@pytest.mark.parametrize("workflow", [*WORKFLOWS, OWN_WORKFLOW], ids=lambda text: text.split()[1])
def test_actionlint_accepts_the_workflow(workflow):
    need("actionlint")
    ended = subprocess.run(["actionlint", "-"], input=workflow, capture_output=True, text=True)
    assert (ended.returncode, ended.stdout) == (0, "")


@pytest.mark.slow
def test_the_install_step_puts_omc_and_claude_on_the_path(runner, home):
    need("npm")
    assert (ended := runner("Install")).returncode == 0, ended.stderr
    added = (home / "temp/path").read_text().splitlines()[-1]
    for program in ("omc", "claude"):
        assert re.match(
            r"\d+\.\d+", subprocess.check_output([shutil.which(program, path=added), "--version"], text=True)
        )


@pytest.mark.slow
@pytest.mark.agent
def test_a_verified_change_becomes_a_pull_request_and_the_issue_stays_text(runner, world, home, claude):
    claude.moves["executor"] = rewrite("calc.py", FIXED)
    for name in ("Run", "Post"):
        assert (ended := runner(name)).returncode == 0, ended.stderr
    assert "`touch body-ran`" in claude.requests["executor"][0].text
    assert not [file for folder in (home, world.folder) for file in folder.rglob("*-ran")]
    assert world.git("show", "omc/issue-7-99-1:calc.py", cwd=world.folder / "remote.git") + "\n" == FIXED
    posted = (home / "temp/gh").read_text()
    assert posted.startswith("issue\ncomment\n7\n") and f"--title={TITLE}\n" in posted
    assert "**Verified.**" in posted and "`@everyone`" in (home / "temp/summary").read_text()


@pytest.mark.slow
@pytest.mark.agent
def test_a_run_that_fails_is_reported_and_pushes_nothing(runner, world, home, claude):
    claude.moves["executor"] = [Say("<blocked>Which add?</blocked>")]
    assert [runner(name).returncode for name in ("Run", "Post")] == [3, 0]
    posted = (home / "temp/gh").read_text()
    assert "**Blocked.** Which add?" in posted and "pr\ncreate" not in posted
    assert world.git("branch", "--list", "omc/*", cwd=world.folder / "remote.git") == ""


@pytest.mark.slow
@pytest.mark.agent
def test_the_check_of_a_pull_request_passes_with_a_witness(runner, world, home, claude):
    world.commit({"calc.py": FIXED})
    assert (ended := runner("Verify")).returncode == 0, ended.stderr
    assert "failed at the start and passes now" in (home / "temp/summary").read_text()
