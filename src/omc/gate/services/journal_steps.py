"""The journal step that starts services and loads their pages."""

from omc.core.record import Record
from omc.core.text import code_span
from omc.engine.pages import PageLoad
from omc.engine.steps import Step
from omc.toolchains.model import Package
from omc.toolchains.services.model import Service


class ServiceFailure(Record):
    """A service that did not get ready, or ended too early."""

    service: str
    cause: str
    """Such as "ended with exit 1 before it was ready"."""
    command: str = ""
    output: str = ""
    timed_out: bool = False
    lacks_program: bool = False

    @property
    def summary(self) -> str:
        command = f" ({code_span(self.command)})" if self.command else ""
        return f"The service {self.service}{command} {self.cause}"


class Visit(Record):
    failures: tuple[ServiceFailure, ...] = ()
    pages: tuple[PageLoad, ...] = ()
    outputs: dict[str, str] = {}
    """By service, the end of what it printed."""
    why_no_browser: str = ""
    """Set if a page had to be loaded over plain HTTP that a browser would have shown."""

    def failure_of(self, service: Service) -> ServiceFailure | None:
        return next((failure for failure in self.failures if failure.service == service.name), None)

    def page(self, service: str, path: str) -> PageLoad | None:
        return next((page for page in self.pages if (page.service, page.path) == (service, path)), None)


class VisitServices(Step[Visit]):
    """Starts services in a clean checkout of a commit, loads their pages, and stops them."""

    gives = Visit
    commit: str
    packages: tuple[Package, ...]
    services: tuple[Service, ...]
    halts: int = 0
    """After a halt it is done again, since the user may have mended something."""

    @property
    def subject(self) -> str:
        return self.commit
