"""Holds a run's decisions until `advance` writes them to the debug log."""

from omc.core import debug


class DecisionLog:
    """A workflow decides everything again on each replay, so it cannot write to the debug log itself."""

    def __init__(self) -> None:
        self._unwritten: list[tuple[str, str]] = []
        self._added_once: set[str] = set()

    def add(self, topic: str, text: str) -> None:
        self._unwritten.append((topic, text))

    def add_once(self, topic: str, text: str) -> None:
        """For a decision that is taken again each time that `advance` is called."""
        if text not in self._added_once:
            self._added_once.add(text)
            self.add(topic, text)

    def discard(self) -> None:
        self._unwritten.clear()

    def write(self) -> None:
        for topic, text in self._unwritten:
            debug.log(topic, text)
        self.discard()
