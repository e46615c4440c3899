"""Starts or continues a run for a command, and prints its report. It imports all of omc, so commands import it late."""

import click

from omc.cli.printing import carry_on_without_reader, warn
from omc.cli.progress import following
from omc.cli.reporting import print_detached, report_and_exit
from omc.cli.second_vendor import with_agreed_reviewer
from omc.runs import detached
from omc.runs.billing import billing_lines
from omc.runs.prepare import Prepared
from omc.runs.request import ResumeRequest
from omc.runs.resume import resume_run
from omc.runs.start import start_run
from omc.runs.start_summary import bills_of


def resume_and_report(request: ResumeRequest, as_json: bool) -> None:
    """Continues the run, prints its report and exits with its code."""
    with following() as caller:
        result = resume_run(request, caller)
    report_and_exit(result, as_json)


def start_and_report(prepared: Prepared, detach: bool, as_json: bool) -> None:
    """Drives the run, prints its report and exits with its code. With `detach`, only starts it and prints its id."""
    carry_on_without_reader()
    prepared = with_agreed_reviewer(prepared)
    if not detach:
        with following() as caller:
            result = start_run(prepared, caller)
        report_and_exit(result, as_json)
    warn(prepared.warnings)
    for line in billing_lines(bills_of(prepared.spec), prepared.spec.config.max_cost):
        click.echo(line, err=True)
    print_detached(detached.start(prepared), as_json)
