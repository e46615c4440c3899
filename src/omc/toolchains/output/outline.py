"""Follows the nesting of suites in output that shows it by indentation."""

_MAX_DEPTH = 30


class Outline:
    """The suites that are open at the current line."""

    def __init__(self) -> None:
        self._open: list[tuple[int, str]] = []

    def around(self, indent: str) -> list[str]:
        """The titles of the suites around a line with this indentation. Deeper suites are closed."""
        while self._open and self._open[-1][0] >= len(indent):
            self._open.pop()
        return [title for _, title in self._open]

    def open(self, indent: str, title: str) -> None:
        if len(self.around(indent)) < _MAX_DEPTH:
            self._open.append((len(indent), title))

    def is_open(self, indent: str, title: str) -> bool:
        return (len(indent), title) in self._open
