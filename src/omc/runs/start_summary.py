"""What a run tells the user when it starts."""

from collections.abc import Iterator

from omc.agents.routing import assign
from omc.agents.workers import find_worker
from omc.config.sandbox import Sandbox
from omc.core.text import count
from omc.engine.spec import Spec
from omc.runs.billing import Bill, billing_lines, bills, headless_roles
from omc.sandbox import shell


def summary_lines(spec: Spec) -> Iterator[str]:
    """Yields the lines on permissions, billing, the reviewer and the checks."""
    if spec.remote_tasks:
        yield f"Permissions: at most {spec.config.permissions}; each machine's own settings can narrow that"
    else:
        routes = [assign(role, spec.config) for role in spec.roles.values() if role.writes]
        for name, level in dict.fromkeys((route.worker, route.level) for route in routes):
            worker = find_worker(name, spec.config, spec.place.workspace)
            yield f"Permissions: {level} ({name}: {worker.describe(level, _authors_sandbox(spec))})"
    yield from billing_lines(bills_of(spec), spec.config.max_cost)
    if spec.in_place:
        yield "The agent works in your own checkout."
    if spec.config.reviewer and "code-reviewer" in spec.roles:
        yield f"Reviews go to {assign(spec.roles['code-reviewer'], spec.config).worker}; --reviewer changes that."
    if spec.uncommitted:
        yield f"Includes your {count(len(spec.uncommitted), 'uncommitted file')}."
    yield from (f"Check: {check.label}" for check in spec.checks or ())


def _authors_sandbox(spec: Spec) -> Sandbox:
    """The settings by which to describe an author's means.

    Where omc's shell cannot be given in place, each agent falls back to what it gets with a list of hosts.
    """
    settings = spec.config.sandbox
    if spec.in_place and shell.is_offered(settings) and not shell.is_offered_in_place(spec.place.workspace):
        return settings.model_copy(update={"allowed_domains": ["localhost"]})
    return settings


def bills_of(spec: Spec) -> list[Bill]:
    headless = headless_roles(spec.roles, spec.host)
    return bills(headless, remote_parts(spec), spec.config, spec.place.workspace, spec.trusted)


def remote_parts(spec: Spec) -> tuple[str, ...]:
    """Returns the parts of the run that are played on other machines."""
    return spec.members if spec.remote_tasks else ()
