"""Makes the spec of a run that only judges the present files."""

from dataclasses import replace

from omc.core.redact import redact
from omc.core.text import plain
from omc.engine.spec import Snapshot
from omc.git.repository import CommitTree
from omc.project.place import prepare_history
from omc.runs import reviewer_settings, workspace
from omc.runs.instructions import instructions_in
from omc.runs.options import GateOptions
from omc.runs.prepare import Prepared, checked_goal, prepare_spec, settings_for


def prepare_verify(base: str | None, goal: str | None, options: GateOptions) -> Prepared:
    place, loaded = settings_for(options)
    git = prepare_history(place)
    start = workspace.merge_base(git, base)
    loaded, roster = reviewer_settings.from_the_base(place, loaded, start)
    text = checked_goal(goal or "Verify the present change.\n\nNo goal was given, so judge it on its own terms.")
    prepared = prepare_spec(place, loaded, options, roster, goal=text, workflow="verify", stages=("verify",))
    reviewer_settings.refuse_a_changed_program(prepared.spec, set(git.changes(start, prepared.spec.base.commit)))
    subjects = "" if goal else git.maybe("log", "--format=- %s", "--max-count=50", f"{start}..HEAD") or ""
    changes = {
        "subject": prepared.spec.base,
        "base": Snapshot(commit=start, tree=git.tree_of(start)),
        "goal_is_stated": bool(goal),
        "commit_subjects": redact(plain(subjects)),
        "instructions": instructions_in(CommitTree(git, start), place, {}),
    }
    return replace(prepared, spec=prepared.spec.model_copy(update=changes))
