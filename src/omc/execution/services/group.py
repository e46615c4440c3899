"""Runs several services in one checkout, each on a port of its own and with an empty folder for its data."""

import re
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from omc.config.services import variable_prefix
from omc.core import debug, lifeline
from omc.core.redact import redact
from omc.execution.context import RunContext
from omc.execution.project_command import ProjectCommand
from omc.execution.services.plain_http import origin_of
from omc.execution.services.ports import reserved_port
from omc.execution.services.process import POLL_SECONDS, ReadinessProbe, ServiceProcess
from omc.gate.services.journal_steps import ServiceFailure
from omc.toolchains.model import Package
from omc.toolchains.services.model import Service

PORT_REFERENCE = re.compile(r"\$(?:PORT\b|\{PORT\})")
# Dev servers are to print at once, listen only on this machine, open no window, and ask and send nothing.
UNATTENDED = {
    "HOST": "127.0.0.1",
    "BROWSER": "none",
    "PYTHONUNBUFFERED": "1",
    "NG_CLI_ANALYTICS": "false",
    **{f"{name}_TELEMETRY_DISABLED": "1" for name in ("NEXT", "NUXT", "ASTRO", "GATSBY")},
}


@dataclass
class RunningServices:
    variables: dict[str, str] = field(default_factory=dict)
    """Their addresses, and what they export."""
    ready: list[ServiceProcess] = field(default_factory=list)
    failures: list[ServiceFailure] = field(default_factory=list)

    def deaths(self) -> list[ServiceFailure]:
        return [failure for process in self.ready if (failure := process.death())]


@dataclass(frozen=True)
class Where:
    """The checkout in which services run."""

    checkout: Path
    packages: Sequence[Package]
    log_number: int
    commit: str = ""
    """What the checkout holds, unless it is an author's."""


@contextmanager
def running(context: RunContext, services: Sequence[Service], where: Where) -> Iterator[RunningServices]:
    """Starts the services one after another, and stops them in reverse after the block.

    Once a configured one has failed, the later ones, which may need it, are not started.
    """
    group = RunningServices()
    with ExitStack() as stack:
        ports = {each.name: each.port or stack.enter_context(reserved_port()) for each in services}
        for service in services:
            group.variables |= variables_of(service, ports[service.name])
        for service in services:
            began, port = time.monotonic(), ports[service.name]
            if not service.command:
                failure = _look_at_running_service(context, service, port)
            elif not (failure := _known_failure(context, service, where)):
                process = stack.enter_context(_process(context, service, port, where, group.variables))
                if failure := process.start():
                    process.stop()
                else:
                    group.ready.append(process)
                    context.seconds_to_get_ready[service.name] = time.monotonic() - began
            debug.log("service", f"{service.name} at {port}: {failure.cause if failure else 'ready'}", since=began)
            if failure:
                group.failures.append(failure)
                if failure.timed_out and where.commit:
                    context.hung_services[where.commit, service.name] = failure
                if not service.guessed_from:
                    break
        yield group


def _known_failure(context: RunContext, service: Service, where: Where) -> ServiceFailure | None:
    if not (where.checkout / service.cwd).is_dir():
        cause = f"has no folder {service.cwd} to run in"
        return ServiceFailure(service=service.name, cause=cause, command=redact(service.command))
    return context.hung_services.get((where.commit, service.name))


@contextmanager
def _process(
    context: RunContext, service: Service, port: int, where: Where, addresses: Mapping[str, str]
) -> Iterator[ServiceProcess]:
    """A process that is not started yet, with its log and its folder for data. It is stopped after the block."""
    checkout, packages = where.checkout, where.packages
    with (
        tempfile.TemporaryDirectory(dir=lifeline.scratch(), ignore_cleanup_errors=True) as data,
        context.log(where.log_number, f"before it, service {service.name}") as log,
    ):
        variables = {**UNATTENDED, **addresses, "PORT": str(port), "OMC_SERVICE_DATA": data}
        env = context.environment(packages, checkout, service.cwd)
        command = ProjectCommand(
            context, service.command, checkout, service.cwd, packages, env, writable=[Path(data)], variables=variables
        )
        process = ServiceProcess(service, port, command, log)
        try:
            yield process
        finally:
            process.stop()


def variables_of(service: Service, port: int) -> dict[str, str]:
    prefix = variable_prefix(service.name)
    exported = {name: PORT_REFERENCE.sub(str(port), value) for name, value in service.exports.items()}
    return {f"{prefix}_PORT": str(port), f"{prefix}_URL": origin_of(port), **exported}


def _look_at_running_service(context: RunContext, service: Service, port: int) -> ServiceFailure | None:
    """It is waited for only while its port is open, and its `ready` path says that it is starting."""
    probe = ReadinessProbe(service.ready)
    deadline = time.monotonic() + service.ready_timeout
    while not probe.passes(port, deadline - time.monotonic()):
        if not probe.is_open:
            return ServiceFailure(service=service.name, cause=f"is not running: nothing listens on port {port}")
        if time.monotonic() > deadline or context.stopping():
            return ServiceFailure(service=service.name, cause=f"is not ready on port {port}: {probe.last_seen}")
        time.sleep(POLL_SECONDS)
    return None
