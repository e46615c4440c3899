"""Runs several flows side by side inside one. Which goes on first is decided by the journal, so a replay agrees."""

from collections import deque
from typing import Any, Generic, TypeVar

from omc.engine.steps import Flow, Step

Tag = TypeVar("Tag")


class FlowGroup(Generic[Tag]):
    """Each flow is started with a tag, by which the caller knows it when it ends. The group is false once empty."""

    def __init__(self) -> None:
        self._waiting: dict[int, tuple[Step[Any], Tag, Flow[Any]]] = {}
        self._ended: deque[tuple[Tag, Any]] = deque()

    def __bool__(self) -> bool:
        return bool(self._waiting or self._ended)

    def start(self, tag: Tag, flow: Flow[Any]) -> None:
        self._send(tag, flow, None)

    def next_to_end(self) -> Flow[tuple[Tag, Any]]:
        """Runs the flows until one of them ends, and returns its tag and its result."""
        while not self._ended:
            ended, result = yield tuple(step for step, _, _ in self._waiting.values())
            _, tag, flow = self._waiting.pop(id(ended))
            self._send(tag, flow, result)
        return self._ended.popleft()

    def _send(self, tag: Tag, flow: Flow[Any], value: object) -> None:
        try:
            step = flow.send(value)
        except StopIteration as end:
            self._ended.append((tag, end.value))
        else:
            assert isinstance(step, Step)
            self._waiting[id(step)] = step, tag, flow
