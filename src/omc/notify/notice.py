"""A notice, and the errors of delivering one."""

from datetime import datetime

from omc.core.record import Record


class Notice(Record):
    """One message to the user. Its title and text are untrusted, so a channel must not let them become markup."""

    event: str
    title: str
    text: str
    way_on: str = ""
    """What the user can do next, such as a command to run."""
    project: str = ""
    run_id: str = ""
    status: str = ""
    conversation: str = ""
    time: datetime

    @property
    def body(self) -> str:
        return f"{self.text}\n{self.way_on}".strip()


class Undelivered(Exception):
    """Sending failed for now. It is tried again after at least `wait` seconds."""

    def __init__(self, reason: str, wait: float = 0) -> None:
        super().__init__(reason)
        self.wait = wait


class Rejected(Undelivered):
    """Sending failed in a way that the user has to fix, so it is not tried again."""
