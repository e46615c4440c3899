"""Takes back what a run wrote to the user's files, and keeps every later edit."""

from dataclasses import replace
from pathlib import Path

from omc.core.errors import OmcError
from omc.core.text import some
from omc.engine.result import RunResult
from omc.execution.context import RunContext
from omc.git.repository import Git
from omc.project.place import Place
from omc.runs import in_place, store, write_log
from omc.runs.apply import Written, paths_of
from omc.runs.apply_plan import Change, Planner, has_staged_changes
from omc.runs.delivery import delivered_work
from omc.runs.write_log import Purpose
from omc.transaction.plan import Edit, GitCommand, Plan
from omc.transaction.versions import Contents, MergeConflict
from omc.transaction.writing import NotWritten, read_journal


def last_applied(place: Place) -> str:
    """Returns the id of the run that wrote to this workspace last, of those that have not been undone."""
    writes: list[tuple[int, str]] = []  # the time in nanoseconds, and the run
    for run_id in store.ids(place):
        writes += [(int(folder.name.partition("-")[0]), run_id) for folder in write_log.writes_of(run_id)]
        if backup_time := in_place.time_of_backup(run_id):  # an in-place run that was killed
            writes.append((backup_time, run_id))
    for _, run_id in sorted(writes, reverse=True):
        if store.spec_of(run_id).place.workspace == place.workspace:
            return run_id
    elsewhere = f" `omc undo {max(writes)[1]}` takes back one in another checkout of this project." if writes else ""
    raise OmcError(f"No apply is left to undo here.{elsewhere}")


def undo_work(context: RunContext, result: RunResult) -> Written:
    """Takes the run's last write out of the user's files, wholly or not at all. The caller must own the run."""
    store.require_workspace(result.id, context.spec.place)
    try:
        with write_log.new_transaction(context) as transaction:
            if writes := _last_writes(result.id):
                plan, purpose = _reversal(context, writes, transaction.contents)
            elif result.applied and result.commit:
                plan = _reverse_merge(context, result, transaction.contents)
                purpose = Purpose(kind="undo", work=None, run_is_applied=False)
            else:
                raise OmcError(f"The run {result.id} is not in your files, so there is nothing to undo.")
            _refuse_clashes(plan.obstacles(transaction.root))
            write_log.write(context, transaction, plan, purpose)
            _make_empty_git_folders(transaction.root, plan)
    except NotWritten as error:
        raise OmcError(f"Nothing was undone. {error}") from None
    return Written(store.stored_result(result.id), paths_of(plan))


def _make_empty_git_folders(root: Path, plan: Plan) -> None:
    """Git knows a restored nested repository only with these folders, which may have held no file."""
    for path, edit in plan.edits.items():
        if path.endswith("/.git/HEAD") and edit.after and not edit.before:
            for name in ("refs", "objects"):
                (root / path).with_name(name).mkdir(exist_ok=True)


def _last_writes(run_id: str) -> list[Path]:
    """Returns the writes to undo, newest first: one apply, or all the sessions in which the run worked in place."""
    writes = write_log.writes_of(run_id)[::-1]
    if writes and write_log.purpose_of(writes[0]).kind == "apply":
        return writes[:1]
    return [folder for folder in writes if write_log.purpose_of(folder).kind == "in-place"]


def _reversal(context: RunContext, writes: list[Path], contents: Contents) -> tuple[Plan, Purpose]:
    """Plans to reverse these writes. Raises if that would lose a later edit."""
    if context.repository.commit_id(write_log.applied_ref(context)) not in (None, write_log.purpose_of(writes[0]).work):
        raise NotWritten("A run that shares its work has been applied since. `omc undo` takes that one back first.")
    root = context.spec.place.workspace
    plan = Plan()
    clashes = []
    for folder in writes:
        journal = read_journal(folder)
        contents.include(folder / "contents")
        plan.folders |= journal.old_folders
        plan.folder_renames |= {new: old for old, new in journal.plan.folder_renames.items()}
        for path, edit in journal.plan.edits.items():
            if path not in plan.edits:
                on_disk = contents.copy_in_from(root, path)
                plan.edits[path] = Edit(on_disk, on_disk)
            mine = plan.edits[path].after
            try:
                is_deleted_since = edit.before and edit.after and not mine
                restored = None if is_deleted_since else contents.merge(edit.after, mine, edit.before)
                plan.edits[path] = replace(plan.edits[path], after=restored)
            except MergeConflict:
                clashes.append(path)
    purpose = write_log.purpose_of(writes[-1])
    for path, commit in purpose.submodule_heads.items():
        submodule = Git(root / path)
        if (
            not (root / path / ".git").exists()
            or submodule.commit_id("HEAD") != commit
            or has_staged_changes(submodule)
        ):
            clashes.append(path.removesuffix("/"))
    _refuse_clashes(clashes)
    had_edits = bool(plan.edits)
    plan.edits = {path: edit for path, edit in plan.edits.items() if edit.before != edit.after}
    restores_entries = any("--index-info" in command.arguments for command in purpose.undo_commands)
    plan.commands = [each if restores_entries else _for_known_files(root, each) for each in purpose.undo_commands]
    if had_edits and not (plan.edits or plan.commands or plan.folder_renames):
        raise NotWritten("Your files have none of the change just now. Is it stashed, or on another branch?")
    undone = tuple(folder.name for folder in writes)
    return plan, Purpose(kind="undo", work=purpose.earlier_work, run_is_applied=purpose.run_was_applied, undoes=undone)


def _reverse_merge(context: RunContext, result: RunResult, contents: Contents) -> Plan:
    """Plans to merge the run's change out again. This is for work with no write log, such as a host's own edits."""
    git, base, work = context.repository, context.spec.base.commit, delivered_work(context, result)
    change = Change(work, base)
    if before := git.commit_id(context.ref("before-apply")):
        written, conflicts = git.merge_from(base, before, work)
        change = change if conflicts else Change(written, before)
    planner = Planner(context.spec.place.workspace, contents)
    planner.add(git, change)
    if planner.refusals:
        raise NotWritten(f"omc cannot undo this change, since {some(planner.refusals, 3)}.")
    _refuse_clashes(planner.clashes)
    return planner.plan


def _for_known_files(root: Path, command: GitCommand) -> GitCommand:
    """Drops the files that git no longer tracks, since it refuses to mark one whose deletion has been staged."""
    known = set(Git(root / command.repository).names("ls-files", "-z")) if command.names else set()
    return replace(command, names=tuple(name for name in command.names if name in known))


def _refuse_clashes(clashes: list[str]) -> None:
    if clashes:
        names = some(dict.fromkeys(clashes), 30)
        raise NotWritten(f"It would cost you later changes in {names}. `omc diff` shows what the run changed.")
