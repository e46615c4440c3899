"""What omc saw when it loaded a service's pages. The fields are a public contract."""

from typing import Literal

from omc.core.record import Record
from omc.core.text import count

Width = Literal["desktop", "phone"]
WIDTHS: tuple[Width, ...] = ("desktop", "phone")


class FailedRequest(Record):
    url: str
    """Only the path, if it is one of the service's own."""
    status: int | None = None
    error: str = ""
    """Why there was no answer."""

    def __str__(self) -> str:
        return f"{self.url} ({self.status or self.error})"


class View(Record):
    """A page in a browser of one width."""

    width: Width
    is_blank: bool = False
    screenshot: str = ""
    """A PNG file, named after its content. Empty if the page shows a secret."""


class PageLoad(Record):
    """One page on one commit. All its texts are the page's own, masked and shortened."""

    service: str
    path: str
    status: int | None = None
    error: str = ""
    """Why there was no answer, or why the browser could not finish."""
    leaves_for: str = ""
    """The other site to which it redirects. omc does not follow."""
    is_html: bool = False
    is_blank: bool = False
    """In a browser, at any width. Without one: the answer has nothing to show, and no script that could."""
    text: str = ""
    """The start of its visible text, or of an answer that is no HTML."""
    uncaught_errors: tuple[str, ...] = ()
    console_errors: tuple[str, ...] = ()
    failed_requests: tuple[FailedRequest, ...] = ()
    views: tuple[View, ...] = ()
    """Empty if no browser loaded it."""

    @property
    def summary(self) -> str:
        """Such as "200, blank, 1 uncaught error"."""
        lists = {
            "uncaught error": self.uncaught_errors,
            "console error": self.console_errors,
            "failed request": self.failed_requests,
        }
        parts = [str(self.status or "no answer"), self.error, "blank" if self.is_blank else ""]
        parts += [f"redirects to {self.leaves_for}"] if self.leaves_for else []
        return ", ".join(filter(None, [*parts, *(count(len(found), noun) for noun, found in lists.items() if found)]))

    def screenshot(self, width: Width) -> str:
        return next((view.screenshot for view in self.views if view.width == width), "")


class PageReport(Record):
    """One page before and after the change."""

    before: PageLoad | None = None
    """None if its service did not run then."""
    after: PageLoad
    problems: tuple[str, ...] = ()
    """What the change has made worse. Each fails the gate."""

    @property
    def label(self) -> str:
        return f"{self.after.service}:{self.after.path}"

    def without_screenshots(self) -> "PageReport":
        """For a reader on another machine, who cannot open their files."""
        loads = {"before": self.before, "after": self.after}
        return self.model_copy(
            update={when: load and load.model_copy(update={"views": ()}) for when, load in loads.items()}
        )
