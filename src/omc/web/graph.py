"""Lays out a team's tasks as a graph: in columns, each to the right of the tasks that it depends on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from statistics import mean

from omc.engine.result import TaskReport

MAX_DRAWN = 100
BOXES_IN_A_ROW = 5  # when no task depends on another
# In pixels.
WIDTH = 176
HEIGHT = 48
VISIBLE_HEIGHT = 420
COLUMN = WIDTH + 48
GAP = 12
LINE_HEIGHT = 2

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
    """The layout, or None if there are no tasks or too many."""
    if not 0 < len(tasks) <= MAX_DRAWN:
        return None
    by_id = {task.id: task for task in tasks}
    needs = {task.id: [need for need in task.needs if need in by_id] for task in tasks}
    if not any(needs.values()):
        return _grid(tasks)
    depth, needs = _depths_and_direct_needs(needs)

    before: dict[Slot, list[Slot]] = {}
    for name in by_id:
        before[name, depth[name]] = [(need, depth[name] - 1) for need in needs[name]]
        for need in needs[name]:
            for crossed in range(depth[need] + 1, depth[name]):
                before[need, crossed] = [(need, crossed - 1)]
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
        top = max(0, min(height, VISIBLE_HEIGHT) - sum(map(room, columns[column]))) // 2
        for slot in sorted(columns[column], key=lambda slot: mean([middle[each] for each in before[slot]] or [0])):
            middle[slot] = top + room(slot) // 2
            top += room(slot)

    lines = []
    for slot, sources in before.items():
        right = slot[1] * COLUMN
        left = right - COLUMN + WIDTH
        bend = (left + right) // 2
        end = middle[slot]
        onward = "" if is_box(slot) else f"h{WIDTH}"
        for start in (middle[source] for source in sources):
            lines.append((f"M{left} {start}C{bend} {start} {bend} {end} {right} {end}{onward}", is_box(slot)))
    boxes = [(task, depth[name] * COLUMN, middle[name, depth[name]] - HEIGHT // 2) for name, task in by_id.items()]
    return Graph(boxes, lines, max(columns) * COLUMN + WIDTH, height)


def _grid(tasks: Sequence[TaskReport]) -> Graph:
    boxes = []
    for position, task in enumerate(tasks):
        row, column = divmod(position, BOXES_IN_A_ROW)
        boxes.append((task, column * (WIDTH + GAP), row * (HEIGHT + GAP) + 1))
    return Graph(boxes, [], max(x for _, x, _ in boxes) + WIDTH, boxes[-1][2] + HEIGHT + 1)


def _depths_and_direct_needs(needs: dict[str, list[str]]) -> tuple[dict[str, int], dict[str, list[str]]]:
    """Each task's column, and its dependencies without those that follow from another, which get no line."""
    depth: dict[str, int] = {}
    implied: dict[str, set[str]] = {}
    direct: dict[str, list[str]] = {}
    for name in TopologicalSorter(needs).static_order():
        depth[name] = 1 + max((depth[need] for need in needs[name]), default=-1)
        implied[name] = {far for need in needs[name] for far in (*direct[need], *implied[need])}
        direct[name] = [need for need in dict.fromkeys(needs[name]) if need not in implied[name]]
    return depth, direct
