"""Tries the configured services on the start code, before any model is paid."""

import posixpath
from collections.abc import Sequence

from omc.engine.state import RunState
from omc.engine.steps import Flow, Refused, do
from omc.gate.services.journal_steps import Visit, VisitServices
from omc.gate.services.naming import with_pages
from omc.gate.unusable_checks import names_any
from omc.toolchains.build_folders import holds_dependencies
from omc.toolchains.commands import paths_named, scripts_run, written_commands
from omc.toolchains.model import Package
from omc.toolchains.services.configured import configured_services
from omc.toolchains.services.model import Service


def visit(state: RunState, commit: str, packages: tuple[Package, ...], services: Sequence[Service]) -> Flow[Visit]:
    step = VisitServices(name="services", commit=commit, packages=packages, services=tuple(services), halts=state.halts)
    return (yield from do(step))


def try_services(state: RunState, packages: tuple[Package, ...], is_empty: bool) -> Flow[None]:
    """Raises Refused if one does not start, unless the task may be to write it or to mend it."""
    spec = state.spec
    services, _ = with_pages(configured_services(spec.config), spec.config.pages)
    if not services:
        return
    for service in services:
        _refuse_if_it_may_run_old_code(service, packages)
    found = yield from visit(state, spec.base.commit, packages, services)
    for service in services:
        if not (failure := found.failure_of(service)):
            continue
        output = f":\n{failure.output}" if failure.output else "."
        if not service.command:
            raise Refused(f"{failure.summary}. Start it, or give it a `command` in the config.")
        if not ((is_empty and service.pages) or names_any(spec.goal, _names_of(service))):
            raise Refused(
                f"{failure.summary}{output}\nMend that, or its settings under `services` in the config. "
                "If the task is to write or mend it, name the service or its file in the task."
            )
        state.say("warning", f"{failure.summary}, so the change has to make it start{output}")


def _refuse_if_it_may_run_old_code(service: Service, packages: Sequence[Package]) -> None:
    """Build folders last from one commit to the next, so a command that only runs a file in one serves any of them."""
    folders = tuple(f"{folder}/" for each in packages for folder in each.keeps if not holds_dependencies(folder))
    programs = scripts_run(service.command, service.cwd)
    jars = (path for path in paths_named(service.command, service.cwd) if path.endswith((".jar", ".dll")))
    built = next((path for path in (*programs, *jars) if path.startswith(folders)), None)
    if built and len(written_commands(service.command)) == 1:
        raise Refused(
            f"The service {service.name} runs {built}, which could be the build of older code. "
            "Let its command build first, as in `make && build/server`."
        )


def _names_of(service: Service) -> list[str]:
    files = map(posixpath.basename, paths_named(service.command, service.cwd))
    return [service.name, *(name for name in files if "." in name and not name[0].isdigit())]
