"""Runs a batch's linters and type checks in a second checkout, while its tests run in the first.

Each has its own files, so neither can disturb the other. The second starts only if the first is still busy after a
moment, and takes only the checks that the first has not reached.
"""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from omc.execution.check_checkout import CheckCheckout
from omc.execution.check_order import can_run_aside
from omc.execution.context import RunContext
from omc.execution.passed_checks import CheckRun
from omc.gate.journal_steps import RunCheck
from omc.toolchains.model import Check

Finished = tuple[CheckRun, frozenset[Check]]
"""A check's result, and the checks that had run in its checkout."""


def has_spare_core() -> bool:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return (cores or 1) > 1


class SideBySide:
    """Runs steps of one batch ahead of the journal, which then asks for their results in its own order."""

    def __init__(
        self, context: RunContext, steps: Sequence[tuple[RunCheck, int]], left: Mapping[Check, Sequence[str]]
    ) -> None:
        """Each step comes with the number for its log."""
        self._context = context
        self._aside = deque(pair for pair in steps if can_run_aside(pair[0], left.get(pair[0].check)))
        self._in_order = [pair for pair in steps if pair not in self._aside]
        self._moved = {step.check for step, _ in self._aside}
        self._finished: dict[Check, Finished] = {}
        self._is_over = threading.Event()

    @property
    def is_possible(self) -> bool:
        others = [step for step, _ in self._in_order if step.check.kind != "build"]
        return bool(self._aside) and len(self._aside) + len(others) > 1

    def run(
        self, first: CheckCheckout, second: Callable[[], CheckCheckout | None], seconds_to_make_second: float
    ) -> dict[Check, Finished]:
        first.prepare(*self._aside[0])
        began = time.monotonic()
        in_order = deque(self._in_order)
        while in_order and in_order[0][0].check.kind == "build":
            self._run(first, *in_order.popleft())
        # The second checkout has to be made and to repeat the builds, which pays only if the tests take as long.
        head_start = seconds_to_make_second + time.monotonic() - began
        with ThreadPoolExecutor(1) as pool:
            helping = pool.submit(self._help, second, head_start)
            try:
                self._run_all(first, in_order)
                self._run_all(first, self._aside)
            finally:
                self._aside.clear()
                self._is_over.set()
            helping.result()
        return self._finished

    def _help(self, second: Callable[[], CheckCheckout | None], head_start: float) -> None:
        if self._is_over.wait(head_start):
            return
        waiting = list(self._aside)
        if waiting and (checkout := second()) and not checkout.prepare(*waiting[0]):
            self._run_all(checkout, self._aside, only_builds_first=True)

    def _run_all(
        self, checkout: CheckCheckout, queue: deque[tuple[RunCheck, int]], only_builds_first: bool = False
    ) -> None:
        while pair := self._next(queue):
            self._run(checkout, *pair, only_builds_first)

    def _next(self, queue: deque[tuple[RunCheck, int]]) -> tuple[RunCheck, int] | None:
        with suppress(IndexError):
            return None if self._context.stopping() else queue.popleft()
        return None

    def _run(self, checkout: CheckCheckout, step: RunCheck, number: int, only_builds_first: bool = False) -> None:
        earlier = [each for each in step.earlier if each not in self._moved]
        first = tuple(each for each in earlier if each.kind == "build" or not only_builds_first)
        run = checkout.run(step.model_copy(update={"earlier": first}), number)
        self._finished[step.check] = run, frozenset(checkout.has_run)
