"""What each forge's answers mean for the state of CI, through the real gh and glab."""

import shutil
from pathlib import Path

import pytest
from forge_rig import GitHub, GitLab
from support import need, write

from omc.pull_requests.forges import Address, address_of
from omc.pull_requests.forges.contract import PullRequest

pytestmark = pytest.mark.slow
PULL = PullRequest(number=1, url="", state="open", head="head", base_branch="main", body="", has_conflict=False)


def jobs(world, forge, answers):
    world.state.mkdir(parents=True, exist_ok=True)
    forge.answers = answers
    found = Address(program=forge.program, host=forge.host, path="team/calc").open(lambda *_: None).jobs(PULL)
    return sorted((job.name, job.state) for job in found)


def progress(conclusion):
    return {"status": "completed" if conclusion else "in_progress", "conclusion": conclusion}


def workflow_run(number, name, conclusion):
    facts = {"id": number, "check_suite_id": 100 + number, "workflow_id": hash(name), "event": "pull_request"}
    return facts | {"name": name, "path": f".github/workflows/{name}.yml"} | progress(conclusion)


def check_run(of_run, name, conclusion):
    return {"id": 1, "name": name, "check_suite": {"id": 100 + of_run}} | progress(conclusion)


@pytest.mark.parametrize("forge", [GitHub], indirect=True)
def test_only_a_workflows_latest_run_counts_and_one_without_jobs_counts_too(world, forge):
    workflows = [
        workflow_run(7, "unfinished", None),
        workflow_run(6, "unapproved", "action_required"),
        workflow_run(5, "faulty", "startup_failure"),
        workflow_run(4, "nightly", "success"),
        workflow_run(3, "style", "success"),
        workflow_run(2, "tests", "failure"),
        workflow_run(1, "style", "failure"),
    ]
    checks = [
        check_run(7, "first step", "success"),
        check_run(4, "may fail", "failure"),
        check_run(3, "lint", "success"),
        check_run(2, "unit", "timed_out"),
        check_run(1, "lint", "failure"),
        check_run(0, "another service", "cancelled"),
    ]
    statuses = [{"context": "deploy", "state": "pending"}, {"context": "coverage", "state": "error"}]
    answers = {"/actions/runs": {"workflow_runs": workflows}, "/check-runs": {"check_runs": checks}}
    assert jobs(world, forge, answers | {"/status": {"statuses": statuses}}) == [
        ("another service", "stopped"),
        ("coverage", "failed"),
        ("deploy", "running"),
        ("faulty", "failed"),
        ("first step", "passed"),
        ("lint", "passed"),
        ("may fail", "passed"),
        ("unapproved", "stopped"),
        ("unfinished", "running"),
        ("unit", "failed"),
    ]


@pytest.mark.parametrize("forge", [GitLab], indirect=True)
def test_a_pipeline_on_the_merged_result_counts_with_its_children(world, forge):
    def job(name, status, **more):
        return {"id": 1, "name": name, "status": status, "allow_failure": False, **more}

    pipeline = {"id": 1, "project_id": 1, "sha": "merged", "ref": "refs/merge-requests/1/merge", "status": "failed"}
    answers = {
        "/merge_requests/1": {"head_pipeline": pipeline},
        "/commits/merged": {"parent_ids": ["base", "head"]},
        "/1/jobs": [job("build", "success"), job("deploy", "manual", allow_failure=True), job("docs", "canceled")],
        "/1/bridges": [
            job("child", "failed", downstream_pipeline={"id": 2, "project_id": 1, "status": "failed"}),
            job("another project", "success", downstream_pipeline={"id": 3, "project_id": 2, "status": "failed"}),
            job("not started", "created", downstream_pipeline=None),
        ],
        "/2/jobs": [
            job("unit", "failed", failure_reason="script_failure"),
            job("arm", "failed", failure_reason="runner_system_failure"),
            job("slow", "pending"),
        ],
        "/2/bridges": (404, {}, {"error": "404 Not Found"}),
        "/2/trigger_jobs": [],
    }
    assert jobs(world, forge, answers) == [
        ("arm", "stopped"),
        ("build", "passed"),
        ("deploy", "passed"),
        ("docs", "stopped"),
        ("slow", "running"),
        ("unit", "failed"),
    ]
    assert jobs(world, forge, answers | {"/commits/merged": {"parent_ids": ["base", "an earlier head"]}}) == []


def test_a_host_alias_of_ssh_names_its_forge(world, monkeypatch):
    need("ssh")
    # ssh finds its settings through the user database, and not through $HOME.
    wrapper = f'#!/bin/sh\nexec {shutil.which("ssh")} -F "$HOME/ssh_config" "$@"\n'
    write(Path.home(), {"ssh_config": "Host work\n  HostName ssh.github.com\n", "bin/ssh": wrapper})
    (Path.home() / "bin/ssh").chmod(0o755)
    monkeypatch.setenv("PATH", str(Path.home() / "bin"))
    for url in ("work:team/calc.git", "ssh://git@work/team/calc"):
        assert address_of(url) == Address(program="gh", host="github.com", path="team/calc")
    assert address_of("https://work/team/calc") is address_of("home:team/calc") is None
