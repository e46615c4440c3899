"""The typed requests, and the job that is worked out from one."""

from dataclasses import fields
from pathlib import Path

import pytest

from omc import api
from omc.cli.commands import run, team, ultragoal
from omc.config.load import Loaded
from omc.config.schema import Config
from omc.core.errors import UsageError
from omc.fleet.settings import FleetOptions
from omc.project.place import Place
from omc.runs.job import verify_job, work_job
from omc.runs.request import ResumeRequest, RunRequest


def field_names(request_type):
    return {field.name for field in fields(request_type)}


@pytest.mark.parametrize(
    ("keywords", "request_type"),
    [(api.Options, RunRequest), (api.VerifyOptions, RunRequest), (api.ResumeOptions, ResumeRequest)],
)
def test_every_python_keyword_is_a_field(keywords, request_type):
    assert keywords.__annotations__.keys() - FleetOptions.__annotations__.keys() <= field_names(request_type)


@pytest.mark.parametrize(
    ("command", "request_type"),
    [
        *[(command, RunRequest) for command in (run.run, run.verify, team.start, team.ask)],
        *[(command, RunRequest) for command in (ultragoal.complete_goals, ultragoal.checkpoint)],
        (run.resume, ResumeRequest),
    ],
)
def test_every_option_that_a_command_passes_on_is_a_field(command, request_type):
    handled = {*command.callback.__annotations__, *FleetOptions.__annotations__}
    passed_on = {option.name for option in command.params if option.expose_value} - handled
    assert passed_on and passed_on <= field_names(request_type)


def test_python_takes_every_option_of_omc_run():
    only_for_a_terminal = {"task", "file", "detach", "dry_run", "as_json"}
    assert {option.name for option in run.run.params} - only_for_a_terminal <= api.Options.__annotations__.keys()


@pytest.mark.parametrize("request_type", [RunRequest, ResumeRequest])
def test_a_repeatable_option_may_be_one_string_but_not_an_empty_one(request_type):
    assert request_type(checks=" make test ").checks == ("make test",)
    assert request_type(checks=None).checks == ()
    with pytest.raises(UsageError, match="--check is empty"):
        request_type(checks=["make test", " "])


@pytest.mark.parametrize(
    ("options", "workflow", "stages", "lineup"),
    [
        ({}, "ralph", ("ralph",), ""),
        ({"team": "2:codex"}, "team", ("team",), "2:codex"),
        ({"workflow": "team"}, "team", ("team",), "3"),
        ({"team": "2", "task": "review the parser"}, "team", ("split", "consult"), "2"),
        ({"team": "2", "task": "review the parser and fix it"}, "team", ("team",), "2"),
        ({"team": "2", "task": "review the parser", "checks": ["make"]}, "team", ("team",), "2"),
        ({"team": "2", "workflow": "ralph", "host": "claude"}, "ralph", ("ralph",), ""),
    ],
)
def test_the_job_of_a_request(options, workflow, stages, lineup):
    place = Place(Path("project"), Path("project"), "", has_git=False)
    job, _ = work_job(RunRequest(**{"task": "Fix add", **options}), place, Loaded(Config(), {}, [], False))
    assert (job.workflow, job.stages, job.lineup) == (workflow, stages, lineup)


def test_a_check_that_a_model_adds_to_a_verification_is_run():
    job = verify_job(RunRequest(kind="verify", more_checks=["pytest tests/test_add.py"]))
    assert [check.command for check in job.acceptance] == ["pytest tests/test_add.py"]
