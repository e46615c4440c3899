"""The services of one check."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from omc.config.services import variable_prefix
from omc.execution.context import RunContext
from omc.execution.services.group import RunningServices, Where, running
from omc.gate.journal_steps import RunCheck
from omc.toolchains.model import Check
from omc.toolchains.services.configured import configured_services
from omc.toolchains.services.model import Service


@contextmanager
def services_for_check(context: RunContext, checkout: Path, step: RunCheck, number: int) -> Iterator[RunningServices]:
    """They start afresh for each run of a check, so that they serve its code, and hold nothing of an earlier one."""
    services = configured_services(context.spec.config)
    if not any(_is_named_in(step.check, service) for service in services):
        services = tuple(service for service in services if _is_needed_by(step.check, service))
    if step.name == "proof mutant":
        services = tuple(_with_little_time(service, context.seconds_to_get_ready) for service in services)
    with running(context, services, Where(checkout, step.packages, number, step.commit)) as group:
        yield group


def service_trouble(group: RunningServices) -> bytes:
    """What is added to the output of a check that has failed, since it may be the cause."""
    failures = (*group.failures, *group.deaths())
    return "".join(f"\nomc: {each.summary}\n{each.output}\n" for each in failures).encode(errors="replace")


def _with_little_time(service: Service, usual_seconds: Mapping[str, float]) -> Service:
    """A planted fault may keep a service from ever getting ready."""
    limit = 1 + 3 * usual_seconds.get(service.name, service.ready_timeout)
    return service.model_copy(update={"ready_timeout": min(limit, service.ready_timeout)})


def _is_named_in(check: Check, service: Service) -> bool:
    return any(name in check.command for name in (variable_prefix(service.name), *service.exports))


def _is_needed_by(check: Check, service: Service) -> bool:
    """A build may read a database, but would share its build folder with a dev server."""
    return check.kind == "test" or not service.command or (check.kind == "build" and not service.pages)
