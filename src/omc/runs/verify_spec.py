"""Builds the spec for `omc verify`: a run that only judges the present files."""

from omc.config.load import Loaded
from omc.core import debug
from omc.core.redact import redact
from omc.core.text import plain
from omc.engine.spec import Snapshot, Spec
from omc.git.repository import CommitTree
from omc.project.place import Place, prepare_history
from omc.runs import reviewer_settings, workspace
from omc.runs.build_spec import build_spec
from omc.runs.instructions import instructions_in
from omc.runs.job import verify_job
from omc.runs.request import RunRequest


def build_verify_spec(request: RunRequest, place: Place, loaded: Loaded) -> tuple[Spec, list[str]]:
    """Returns the spec and the warnings. The present files are its subject, and the merge base is its base."""
    git = prepare_history(place)
    base = workspace.merge_base(git, request.base)
    debug.log("prepare", f"the change is compared with {base[:10]}")
    loaded, roster = reviewer_settings.from_the_base(place, loaded, base)
    spec, warnings = build_spec(request, verify_job(request), place, loaded, roster)
    present_files = spec.base
    reviewer_settings.refuse_a_changed_program(spec, set(git.changes(base, present_files.commit)))
    subjects = ""
    if not request.task:
        subjects = git.maybe("log", "--format=- %s", "--max-count=50", f"{base}..HEAD") or ""
    changes = {
        "subject": present_files,
        "base": Snapshot(commit=base, tree=git.tree_of(base)),
        "goal_is_stated": bool(request.task),
        "commit_subjects": redact(plain(subjects)),
        "instructions": instructions_in(CommitTree(git, base), place, {}, reads_disk=False),
    }
    return spec.model_copy(update=changes), warnings
