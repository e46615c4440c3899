from datetime import datetime

from omc.core.record import Record


class Notice(Record):
    """Its title and text hold other people's words, which each channel must keep from becoming markup."""

    event: str
    title: str
    text: str
    way_on: str = ""
    project: str = ""
    run_id: str = ""
    status: str = ""
    conversation: str = ""
    time: datetime

    @property
    def body(self) -> str:
        return f"{self.text}\n{self.way_on}".strip()


class Undelivered(Exception):
    """It is tried again, after at least `wait` seconds."""

    def __init__(self, reason: str, wait: float = 0) -> None:
        super().__init__(reason)
        self.wait = wait


class Rejected(Undelivered):
    """Trying again cannot help until a person has mended something."""
