"""Makes the spec of a run that only judges the present files."""

from dataclasses import replace

from omc.base.git import CommitTree
from omc.base.project import prepare_history
from omc.engine.runs import workspace
from omc.engine.runs.options import GateOptions
from omc.engine.runs.prepare import Prepared, checked_goal, prepare_spec, settings_for
from omc.engine.spec import Snapshot


def prepare_verify(base: str | None, goal: str | None, options: GateOptions) -> Prepared:
    place, loaded = settings_for(options)
    git = prepare_history(place)
    start = workspace.merge_base(git, base)
    subjects = git.maybe("log", "--format=- %s", "--max-count=50", f"{start}..HEAD")
    told = f" Its commits say:\n\n{subjects}" if subjects else ""
    text = goal or f"Verify the present change.\n\nNo goal was given, so judge it on its own terms.{told}"
    prepared = prepare_spec(place, loaded, options, goal=checked_goal(text), workflow="verify", stages=("verify",))
    changes = {
        "subject": prepared.spec.base,
        "base": Snapshot(commit=start, tree=git.tree_of(start)),
        "goal_is_stated": bool(goal),
        "instructions": workspace.instructions_in(CommitTree(git, start), place),
    }
    return replace(prepared, spec=prepared.spec.model_copy(update=changes))
