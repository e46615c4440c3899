"""The services of one turn of an author."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from omc.agents.workers.contract import Job
from omc.execution.context import RunContext
from omc.execution.services.data_files import DataFiles
from omc.execution.services.group import RunningServices, Where, running
from omc.gate.services.wording import describe_failure
from omc.toolchains.model import Package
from omc.toolchains.services.configured import configured_services
from omc.turns.brief_parts import paragraphs, section


@contextmanager
def with_services(context: RunContext, job: Job, packages: Sequence[Package], number: int) -> Iterator[Job]:
    """Runs the configured services during the block, and yields the job with their addresses."""
    services = configured_services(context.spec.config) if job.level != "read-only" else ()
    files = DataFiles(context, job.cwd) if any(service.command for service in services) else None
    with running(context, services, Where(job.cwd, packages, number)) as group:
        if files:
            files.note_ready()
        yield _told_of(group, job)
        if files:
            files.note_end_of_turn(path for process in group.ready for path in process.files_being_written())
    if files:
        files.note_stopped()


def _told_of(group: RunningServices, job: Job) -> Job:
    trouble = section("Services that are not running in this turn", paragraphs(*map(describe_failure, group.failures)))
    if trouble:
        job.log.line(trouble)
    return replace(
        job,
        env={**job.env, **group.variables},
        brief=paragraphs(job.brief, trouble),
        follow_up=job.follow_up and paragraphs(job.follow_up, trouble),
    )
