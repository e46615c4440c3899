"""Decides what an author's shell gets in omc's sandbox: what a check gets, and git."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from omc.agents.workers.contract import Job
from omc.core.paths import run_dir
from omc.core.text import some
from omc.execution import agent_settings
from omc.execution.author_git import git_function, writable_copy
from omc.execution.checkout import Checkout, private_folder_of, remove_folder
from omc.execution.context import RunContext
from omc.execution.project_command import ProjectCommand
from omc.sandbox import shell
from omc.toolchains.model import Package
from omc.toolchains.runners import package_managers


@contextmanager
def with_shell(context: RunContext, job: Job, packages: Sequence[Package]) -> Iterator[Job]:
    """Yields the job with a shell in its `access`, where one can be given."""
    is_in_place = job.cwd == context.spec.place.workspace
    if not _gets_shell(job, is_in_place):
        yield job
        return
    if job.loads_project and (changed := agent_settings.changed_by_an_author(context, job.cwd)):
        job.on_notice(f"The author has changed {some(changed)}, so this turn does not load the project's settings.")
        job = replace(job, access=replace(job.access, trusts_project=False))
    git = context.repository if is_in_place else Checkout(context.repository, job.cwd.name).git
    run_dir(context.spec.id).mkdir(parents=True, exist_ok=True)  # a machine of a fleet has none yet
    folder = Path(tempfile.mkdtemp(prefix="turn-", dir=run_dir(context.spec.id))).resolve()
    with ExitStack() as stack:
        stack.callback(remove_folder, folder)
        stack.enter_context(writable_copy(git, folder / "git", is_omcs_checkout=not is_in_place))
        command = ProjectCommand(context, "", job.cwd, "", packages, job.env, writable=[folder / "git"])
        request = replace(
            command.request(folder / "private" if is_in_place else private_folder_of(job.cwd)),
            shown=job.access.readable,
            not_secret={name for service in context.spec.config.services.values() for name in service.exports},
            unwritable=stack.enter_context(agent_settings.to_protect(job.cwd)) if job.loads_project else (),
        )
        given = shell.ShellRequest(request, folder, package_managers(packages), git_function(git, folder / "git"))
        yield replace(job, access=replace(job.access, shell=given))


def _gets_shell(job: Job, is_in_place: bool) -> bool:
    if job.level != "workspace" or not shell.is_offered(job.access.sandbox):
        return False
    return not is_in_place or shell.is_offered_in_place(job.cwd)
