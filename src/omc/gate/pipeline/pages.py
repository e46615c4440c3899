"""Gate step: the services have to start, and none of their pages may be worse than before the change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from omc.core.text import code_span, count, one_line, some
from omc.engine.pages import PageLoad, PageReport
from omc.engine.state import RunState
from omc.engine.steps import Flow
from omc.gate.concerned_servers import MAX_DETECTED, concerned
from omc.gate.findings import Findings
from omc.gate.services import wording
from omc.gate.services.comparison import LACKS_A_SERVER, problems
from omc.gate.services.journal_steps import Visit
from omc.gate.services.naming import with_pages
from omc.gate.services.start import visit
from omc.gate.submission import Submission
from omc.gate.verdict import Verdict
from omc.toolchains.model import Package
from omc.toolchains.recipes.choice import with_setup
from omc.toolchains.services.configured import configured_services
from omc.toolchains.services.model import Service

DevServers = dict[str, tuple[Service, ...]]
"""By commit, the dev servers that were detected there."""
FIRST_TRY_SECONDS = 30
"""How long a detected server gets on the start code. One that needs longer is left out."""


@dataclass(frozen=True)
class _Earlier:
    """The code before the change, or a result that was approved before a follow-up."""

    services: Sequence[Service]
    visit: Visit

    def ran(self, name: str) -> bool:
        return any(service.name == name and not self.visit.failure_of(service) for service in self.services)

    def failed(self, name: str) -> bool:
        return any(failure.service == name for failure in self.visit.failures)


def run(submission: Submission, so_far: Verdict) -> Flow[Findings]:
    state = submission.state
    if submission.scope != "goal" or not submission.analysis.changes:
        return Findings()
    detected_earlier = yield from _detected_earlier(submission)
    services = _services(submission, detected_earlier)
    if not services:
        return Findings()
    earlier = yield from _visit_earlier_code(submission, services, detected_earlier)
    services = [service for service in services if not _hangs_anyway(submission, service, earlier[0])]
    if not services:
        return Findings()
    now = yield from _visit(state, submission.snapshot.commit, submission.checklist.packages, services)
    if now.why_no_browser:
        state.note(f"Pages were loaded over plain HTTP, with no scripts and no screenshots. {now.why_no_browser}")

    by_name = {service.name: service for service in services}
    # One that is no longer detected may have been removed or replaced on purpose.
    present = {service.name for service in (*configured_services(state.spec.config), *submission.analysis.dev_servers)}
    broken = [
        each for each in now.failures if each.service in present and _has_to_start(by_name[each.service], now, earlier)
    ]
    reports = [_report(page, by_name[page.service], now, earlier) for page in now.pages]
    if broken:
        return Findings(wording.objection_to_failures(broken), pages=reports)
    for failure in now.failures:
        last_line = one_line(failure.output.rpartition("\n")[2], 200)
        state.note(f"{failure.summary}, so its pages were not loaded. {last_line}".strip())
    if any(report.problems for report in reports):
        return Findings(wording.objection_to_pages(reports, now), pages=reports)
    if reports:
        state.say("passed", f"Pages: {count(len(reports), 'page')} loaded, and none has become worse")
    return Findings(for_reviewer=wording.for_reviewer(reports, now.failures), pages=reports)


def _detected_earlier(submission: Submission) -> Flow[DevServers]:
    """The start code comes first."""
    spec, checklist = submission.state.spec, submission.checklist
    detected = {spec.base.commit: submission.analysis.dev_servers_at_start}
    approved = spec.follow_up and spec.follow_up.approved
    if approved and approved not in detected:
        analysis = yield from checklist.analyze_since(spec.base.commit, approved, checklist.checks)
        detected[approved] = analysis.dev_servers
    return detected


def _services(submission: Submission, detected_earlier: DevServers) -> list[Service]:
    """The configured services, and the detected ones that the change concerns, with all their pages.

    One that the change hides from detection is started as it was before.
    """
    state, analysis = submission.state, submission.analysis
    named = [*state.spec.config.pages, *state.named_pages]
    versions = (*detected_earlier.values(), analysis.dev_servers)
    known = list({service.name: service for servers in versions for service in servers}.values())
    detected = concerned(known, analysis.changes, analysis.packages)
    if named:
        wanted = [each for each in known if any(name.startswith(f"{each.name}:") for name in named)]
        detected += [each for each in wanted if each not in detected]
        detected = detected or known[:MAX_DETECTED]
    services, unknown = with_pages([*configured_services(state.spec.config), *detected], named)
    if unknown:
        state.note(f"Not loaded, since no web service of this run has them: {some(map(code_span, unknown))}.")
    return services


def _visit_earlier_code(
    submission: Submission, services: Sequence[Service], detected_earlier: DevServers
) -> Flow[list[_Earlier]]:
    state = submission.state
    packages_at_start = with_setup(submission.analysis.packages_at_start, state.spec.config.setup)
    earlier = []
    for commit, detected in detected_earlier.items():
        then = list(_as_they_were(services, detected))
        found = Visit()
        if any(service.pages for service in then):
            packages = packages_at_start if commit == state.spec.base.commit else submission.checklist.packages
            found = yield from _visit(state, commit, packages, then)
        earlier.append(_Earlier(then, found))
    return earlier


def _as_they_were(services: Sequence[Service], detected_then: Sequence[Service]) -> Iterator[Service]:
    old = {service.name: service for service in detected_then}
    for service in services:
        if not service.guessed_from:
            yield service
        elif service.name in old:
            yield old[service.name].model_copy(update={"pages": service.pages, "ready_timeout": FIRST_TRY_SECONDS})


def _hangs_anyway(submission: Submission, service: Service, start: _Earlier) -> bool:
    """Whether it is a detected server that never got ready on the start code, and so is not waited for again."""
    failure = start.visit.failure_of(service)
    if not (service.guessed_from and failure and failure.timed_out):
        return False
    submission.state.note(f"{failure.summary} on the start code, so its pages were not loaded.")
    return True


def _visit(state: RunState, commit: str, packages: tuple[Package, ...], services: Sequence[Service]) -> Flow[Visit]:
    """Halts for as long as a service is down that the user runs, since the author cannot mend that."""
    while True:
        found = yield from visit(state, commit, packages, services)
        down = [failure for failure in found.failures if not failure.command]
        if not down:
            return found
        yield from state.halt("blocked", f"{down[0].summary}. Start it, and resume.")


def _has_to_start(service: Service, now: Visit, earlier: Sequence[_Earlier]) -> bool:
    """A detected server has to if it did before, or if the change brings it and it crashes by its own fault."""
    failure = now.failure_of(service)
    if not (failure and service.guessed_from):
        return True
    if LACKS_A_SERVER.search(failure.output):
        return False
    if any(each.ran(service.name) for each in earlier):
        return True
    return not (failure.timed_out or failure.lacks_program or any(each.failed(service.name) for each in earlier))


def _report(page: PageLoad, service: Service, now: Visit, earlier: Sequence[_Earlier]) -> PageReport:
    may_lack_a_server = bool(service.guessed_from and LACKS_A_SERVER.search(now.outputs.get(service.name, "")))
    found: list[str] = []
    for each in earlier:
        # What a detected server's pages did is unknown if it failed to start, so nothing counts as new.
        if not (service.guessed_from and each.failed(service.name)):
            found += problems(page, each.visit if each.ran(service.name) else None, may_lack_a_server)
    loads = [load for each in earlier if (load := each.visit.page(page.service, page.path))]
    return PageReport(before=loads[-1] if loads else None, after=page, problems=tuple(dict.fromkeys(found)))
