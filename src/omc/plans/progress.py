"""Works out which tasks of a markdown plan are still to be done."""

from collections.abc import Mapping, Sequence

from omc.plans import marks
from omc.plans.entry import State
from omc.plans.fields import Field, fields_in
from omc.plans.outline import Outline
from omc.plans.part import Part
from omc.plans.sections import is_background
from omc.plans.stated_needs import column_of
from omc.plans.titles import id_of

STATUS_LINES = 3


def states_of(outline: Outline, tasks: Sequence[Part], groups: Sequence[Part]) -> dict[Part, State]:
    """The state of each task. `groups` are the items that only stand over others, as 2 does over 2.1."""
    reported = _reported_apart(outline, tasks)
    of_parents = {part.id: _own_state(outline, part) for part in (*groups, *tasks)}
    states: dict[Part, State] = {}
    for part in tasks:
        outer = [of_parents.get(part.id.rpartition(".")[0])]
        outer += [marks.state_in_heading(section.title) for section in part.within.lineage()]
        if part.start in outline.boxes:  # an empty box outweighs a heading or a parent that says "done"
            outer = [state for state in outer if state != "done"]
        own, apart = _own_state(outline, part), reported.get(part.id)
        said = [apart, own] if own == "open" or apart == "done" else [own, apart]
        states[part] = next(filter(None, [*said, *outer]), "open")
    return states


def status_that_ends_it(outline: Outline, states: Mapping[Part, State]) -> str:
    """The line at the top of a plan that says that all of it is done, if no task is marked so by itself."""
    top = outline.lines[: min(next(iter(states)).start, outline.root.own_end)]
    return "" if "done" in states.values() else next(filter(marks.says_all_is_done, top), "")


def _own_state(outline: Outline, part: Part) -> State | None:
    """What the task says of itself, if anything."""
    if outline.is_ticked(part.start):
        return "done"
    if part.start in outline.starred:
        return "optional"
    in_title = marks.state_in_title(part.full_title) or marks.state_in_title(part.title)
    if part.start in outline.boxes:
        return None if in_title == "done" else in_title
    statuses = [
        field.value for field in fields_in(outline, part.start + 1, part.end) if _is_status(outline, part, field)
    ]
    in_status = marks.state_in_status(statuses[0]) if statuses else None
    boxes = [line for line in part.body if line in outline.boxes]
    is_all_ticked = bool(boxes) and all(map(outline.is_ticked, boxes))
    if in_title == "optional" and (in_status == "done" or is_all_ticked):
        return "done"
    return in_title or in_status or ("done" if is_all_ticked else None)


def _is_status(outline: Outline, part: Part, field: Field) -> bool:
    """Further down in a task, "status: done" may describe the data, unless it stands out in bold."""
    is_bold = outline.lines[field.start].startswith(("**S", "- **S"))
    return field.key == "status" and (field.start <= part.start + STATUS_LINES or is_bold)


def _reported_apart(outline: Outline, tasks: Sequence[Part]) -> dict[str, State]:
    """The states by id, from a table or a checklist that stands apart from the tasks."""
    ids = {part.id for part in tasks}
    task_lines = {line for part in tasks for line in part.lines}
    in_tables = {name: marks.state_in_status(cell) for name, cell in column_of(outline, "status") if name in ids}
    reported: dict[str, State] = {name: state for name, state in in_tables.items() if state != "open"}
    for section, listed in outline.lists():
        ticked = [item for item in listed.items if outline.is_ticked(item.start) and item.start not in task_lines]
        if ticked and not is_background(section, listed):
            reported |= {id_of(item.title): "done" for item in ticked}
    return reported
