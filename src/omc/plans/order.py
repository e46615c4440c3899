"""Works out what each task of a document waits for."""

from collections.abc import Sequence
from graphlib import TopologicalSorter

from omc.plans.entry import Entry


def needs_of(entries: Sequence[Entry]) -> dict[str, list[str]]:
    """The stated needs of each task, and those that its place in the document implies."""
    needs: dict[str, list[str]] = {}
    loose_ends: dict[str, None] = {}  # the tasks so far that no other waits for
    before_group: list[str] = []
    group = None
    for entry in entries:
        if entry.parallel_group is None or entry.parallel_group != group:
            before_group = list(loose_ends)
        group = entry.parallel_group
        implied = before_group if entry.keeps_order else []
        needs[entry.id] = list(dict.fromkeys([*implied, *entry.needs]))
        for need in needs[entry.id]:
            loose_ends.pop(need, None)
        loose_ends[entry.id] = None
    return needs


def open_needs(entries: Sequence[Entry]) -> dict[str, list[str]]:
    """Like `needs_of`, with a task that is not to be done replaced by what it waited for. Raises CycleError."""
    needs = needs_of(entries)
    closed = {entry.id for entry in entries if entry.state != "open"}
    for name in TopologicalSorter(needs).static_order():
        if name in needs:
            replaced = (needs[need] if need in closed else [need] for need in needs[name])
            needs[name] = list(dict.fromkeys(need for each in replaced for need in each))
    return needs
