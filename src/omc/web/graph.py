"""Lays out tasks in columns, each to the right of all that it needs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from statistics import mean

from omc.engine.result import TaskReport

MAX_DRAWN = 100
WIDTH, HEIGHT, IN_VIEW, ABREAST = 176, 48, 420, 5
COLUMN, GAP, LINE_HEIGHT = WIDTH + 48, 12, 2

Slot = tuple[str, int]
"""A task and a column: its box, or further right, the room for its line to pass between other boxes."""


@dataclass(frozen=True)
class Graph:
    boxes: list[tuple[TaskReport, int, int]]
    lines: list[tuple[str, bool]]
    """SVG paths, and whether each ends at a box."""
    width: int
    height: int
    box: tuple[int, int] = (WIDTH, HEIGHT)


def draw(tasks: Sequence[TaskReport]) -> Graph | None:
    if not 0 < len(tasks) <= MAX_DRAWN:
        return None
    by_id = {task.id: task for task in tasks}
    needs = {task.id: [need for need in task.needs if need in by_id] for task in tasks}
    if not any(needs.values()):
        grid = [
            (task, at % ABREAST * (WIDTH + GAP), at // ABREAST * (HEIGHT + GAP) + 1) for at, task in enumerate(tasks)
        ]
        return Graph(grid, [], max(x for _, x, _ in grid) + WIDTH, grid[-1][2] + HEIGHT + 1)
    depth: dict[str, int] = {}
    implied: dict[str, set[str]] = {}
    for name in TopologicalSorter(needs).static_order():
        depth[name] = 1 + max((depth[need] for need in needs[name]), default=-1)
        # A need that follows from another gets no line.
        implied[name] = {far for need in needs[name] for far in (*needs[need], *implied[need])}
        needs[name] = [need for need in dict.fromkeys(needs[name]) if need not in implied[name]]

    before: dict[Slot, list[Slot]] = {}
    for name in by_id:
        before[name, depth[name]] = [(need, depth[name] - 1) for need in needs[name]]
        before |= {(need, at): [(need, at - 1)] for need in needs[name] for at in range(depth[need] + 1, depth[name])}
    columns = defaultdict(list)
    for slot in before:
        columns[slot[1]].append(slot)

    def is_box(slot: Slot) -> bool:
        return depth[slot[0]] == slot[1]

    def room(slot: Slot) -> int:
        return (HEIGHT if is_box(slot) else LINE_HEIGHT) + GAP

    height = max(sum(map(room, slots)) for slots in columns.values())
    middle: dict[Slot, int] = {}
    for column in sorted(columns):
        top = max(0, min(height, IN_VIEW) - sum(map(room, columns[column]))) // 2
        for slot in sorted(columns[column], key=lambda slot: mean([middle[each] for each in before[slot]] or [0])):
            middle[slot] = top + room(slot) // 2
            top += room(slot)

    lines = []
    for slot, sources in before.items():
        right, left, end = slot[1] * COLUMN, slot[1] * COLUMN - COLUMN + WIDTH, middle[slot]
        bend, onward = (left + right) // 2, "" if is_box(slot) else f"h{WIDTH}"
        for start in (middle[source] for source in sources):
            lines.append((f"M{left} {start}C{bend} {start} {bend} {end} {right} {end}{onward}", is_box(slot)))
    boxes = [(task, depth[name] * COLUMN, middle[name, depth[name]] - HEIGHT // 2) for name, task in by_id.items()]
    return Graph(boxes, lines, max(columns) * COLUMN + WIDTH, height)
