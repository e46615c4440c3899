"""Makes a run that works in the user's own checkout undoable.

Before the agent starts, omc copies what git could not bring back: ignored files, and files whose bytes differ from
their blobs. When the run stops, the difference goes into the write log like that of an apply.
"""

import json
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from omc.core.files import write_atomically
from omc.core.globs import matcher
from omc.core.paths import run_dir
from omc.core.record import Record
from omc.core.text import some
from omc.execution.checkout import remove_folder
from omc.execution.context import RunContext
from omc.execution.work import working_tree
from omc.git import lfs
from omc.git.repository import SUBMODULE_MODE, Git
from omc.git.snapshot import DEBRIS, LIST_IGNORED, staged
from omc.git.submodules import is_checked_out, submodules
from omc.runs import write_log
from omc.runs.workspace import head_of
from omc.runs.write_log import Purpose
from omc.transaction.case_renames import CaseRenames
from omc.transaction.from_git import checked_out
from omc.transaction.plan import Edit, Plan
from omc.transaction.versions import Contents, Version, existing_folders, is_folder
from omc.transaction.writing import Journal, write_journal

ADDED_BY_USER_FILE = "added-by-user.json"
EDITED_BY_USER_FILE = "edited-by-user.json"
MAX_FILES_IN_IGNORED_FOLDER = 5000
MAX_COPIED_BYTES = 500_000_000
"""Beyond this, ignored files are kept by hard links, which outlast a deletion but not an overwrite."""


class Backup(Record):
    """The user's checkout before a session of the run. A session lasts from a start or resume to the next stop."""

    head: str
    head_commit: str | None
    trees: dict[str, str]
    """The working files of the repository and of each submodule, by its folder."""
    copies: dict[str, Version]
    """Files whose bytes git would not write again as they are."""
    modes: dict[str, int]
    folders: dict[str, int]
    ignored: dict[str, tuple[int, int]]
    """The size and time of each ignored file that was kept."""
    not_kept: tuple[str, ...]


def back_up(context: RunContext) -> None:
    """Takes the backup. This is called before each session of the run."""
    if time_of_backup(context.spec.id):  # an earlier session was killed before it logged its changes
        record_changes(context, context.latest_work())
    else:
        _note_changes_of_user(context)
    root, folder = context.spec.place.workspace, _backup_folder(context.spec.id)
    remove_folder(folder)
    contents = Contents(folder / "contents")
    trees: dict[str, str] = {}
    copies: dict[str, Version] = {}
    modes: dict[str, int] = {}
    ignored: list[str] = []
    for prefix, git in _repositories(context.repository):
        with staged(git, git.commit_id("HEAD")) as scratch:
            trees[prefix] = scratch("write-tree")
            unfiltered, in_lfs = set(scratch.files_with_attribute("!filter")), set(lfs.files_in(scratch))
        for row in git.names("ls-tree", "-r", "-z", "--long", trees[prefix]):
            about, path = row.split("\t", 1)
            with suppress(OSError):
                on_disk = os.lstat(f"{git.root}/{path}")
                if stat.S_ISREG(on_disk.st_mode):
                    modes[prefix + path] = stat.S_IMODE(on_disk.st_mode)
                    is_as_blob = path in unfiltered and about.split()[3] == str(on_disk.st_size)
                    if not (is_as_blob or path in in_lfs) and (copy := contents.copy_in(git.root / path)):
                        copies[prefix + path] = copy
        ignored += [prefix + name for name in (*git.names(*LIST_IGNORED), *_unseen_in_nested_repositories(git))]
    kept, not_kept = _keep_ignored(root, ignored, folder / "ignored")
    backup = Backup(
        head=head_of(context.repository),
        head_commit=context.repository.commit_id("HEAD"),
        trees=trees,
        copies=copies,
        modes=modes,
        folders=existing_folders(root, [*modes, *kept]),
        ignored=kept,
        not_kept=not_kept,
    )
    write_atomically(folder / "backup.json", backup.to_json())


def record_changes(context: RunContext, work: str) -> list[str]:
    """Logs what has changed since the backup, if there is one. Returns the run's notes on all its sessions."""
    folder = _backup_folder(context.spec.id)
    notes_file = run_dir(context.spec.id) / "in-place-notes.json"
    notes: list[str] = json.loads(notes_file.read_text()) if notes_file.exists() else []
    if not (folder / "backup.json").exists():
        return notes
    backup = Backup.from_json((folder / "backup.json").read_bytes())
    root = context.spec.place.workspace
    with write_log.new_transaction(context) as transaction:
        contents = transaction.contents
        deleted = [path for path in backup.ignored if not os.path.lexists(root / path)]
        before, folder_renames = _old_versions(context, backup, contents)
        before |= {path: contents.copy_in(folder / "ignored" / path) for path in deleted}
        edits = {path: Edit(old, contents.copy_in_from(root, path)) for path, old in before.items()}
        plan = Plan({path: edit for path, edit in edits.items() if edit.before != edit.after})
        plan.folder_renames = folder_renames
        notes += [*_notes_on_ignored(context, backup, deleted), *_notes_on_head(context, backup)]
        write_atomically(notes_file, json.dumps(notes))
        if plan.edits or plan.folder_renames:
            write_journal(transaction.folder, Journal(plan=plan, spares={}, old_folders=backup.folders))
            write_log.log_written(context, transaction, Purpose(kind="in-place", work=work))
    (folder / "backup.json").unlink()
    remove_folder(folder)
    return notes


def time_of_backup(run_id: str) -> int | None:
    """Returns when the backup was taken, in nanoseconds. None if there is none whose changes are still unlogged."""
    file = _backup_folder(run_id) / "backup.json"
    return file.stat().st_mtime_ns if file.exists() else None


def added_by_user(run_id: str) -> dict[str, str]:
    """By path, the blobs of the untracked files that the user added between the run's sessions."""
    file = run_dir(run_id) / ADDED_BY_USER_FILE
    return dict(json.loads(file.read_text())) if file.exists() else {}


def edited_by_user(run_id: str) -> list[str]:
    """The files that the user changed between the run's sessions. Their changes are among the run's since."""
    file = run_dir(run_id) / EDITED_BY_USER_FILE
    return list(json.loads(file.read_text())) if file.exists() else []


def forget_edits_of_user(run_id: str) -> None:
    (run_dir(run_id) / EDITED_BY_USER_FILE).unlink(missing_ok=True)


def _note_changes_of_user(context: RunContext) -> None:
    git = context.repository
    if not git.commit_id(context.ref("latest")):
        return
    tracked = set(git.names("ls-files", "-z"))
    present = working_tree(context)
    changed = git.changed_entries(context.latest_work(), present)
    # A file that is back as it was at the start, as after an undo, holds nothing of theirs.
    edited = {*edited_by_user(context.spec.id), *changed}.intersection(git.changes(context.spec.base.commit, present))
    write_atomically(run_dir(context.spec.id) / EDITED_BY_USER_FILE, json.dumps(sorted(edited)))
    added = {path: new.blob for path, (old, new) in changed.items() if new and not old and path not in tracked}
    write_atomically(run_dir(context.spec.id) / ADDED_BY_USER_FILE, json.dumps(added_by_user(context.spec.id) | added))


def _unseen_in_nested_repositories(git: Git) -> Iterator[str]:
    """What no snapshot holds of them: their history and ignored files, and all of a linked worktree."""
    for folder in git.names("ls-files", "-z", "--others", "--exclude-standard"):
        if folder.endswith("/") and not is_folder(git.root / folder / ".git"):
            yield folder
        elif folder.endswith("/"):
            yield from (folder + name for name in (".git/", *Git(git.root / folder).names(*LIST_IGNORED)))


def _backup_folder(run_id: str) -> Path:
    return run_dir(run_id) / "in-place"


def _repositories(git: Git, prefix: str = "") -> Iterator[tuple[str, Git]]:
    """Yields the repository and each checked-out submodule, with its folder."""
    yield prefix, git
    for path in submodules(git):
        if is_checked_out(git, path):
            yield from _repositories(Git(git.root / path), f"{prefix}{path}/")


def _keep_ignored(root: Path, names: list[str], folder: Path) -> tuple[dict[str, tuple[int, int]], tuple[str, ...]]:
    """Copies ignored files, smallest first. Returns the size and time of those kept, and the names of the others."""
    is_debris = matcher(DEBRIS)
    found: dict[str, os.stat_result] = {}
    not_kept = []
    for name in names:
        if is_debris(name):
            not_kept.append(name)
            continue
        inside = list(islice(_files_under(root, name), MAX_FILES_IN_IGNORED_FOLDER + 1))
        if len(inside) > MAX_FILES_IN_IGNORED_FOLDER:
            not_kept.append(name)
            continue
        for path in inside:
            with suppress(OSError):
                found[path] = (root / path).lstat()
    kept, room = {}, MAX_COPIED_BYTES
    for path, about in sorted(found.items(), key=lambda item: item[1].st_size):
        room -= about.st_size
        try:
            if stat.S_ISREG(about.st_mode) or stat.S_ISLNK(about.st_mode):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                keep = shutil.copy2 if room >= 0 else os.link
                keep(root / path, folder / path, follow_symlinks=False)
                kept[path] = about.st_size, about.st_mtime_ns
        except OSError:
            not_kept.append(path)
    return kept, tuple(not_kept)


def _files_under(root: Path, name: str) -> Iterator[str]:
    if not name.endswith("/"):
        yield name
        return
    for file in (root / name).rglob("*"):
        if not is_folder(file):
            yield str(file.relative_to(root))


def _old_versions(
    context: RunContext, backup: Backup, contents: Contents
) -> tuple[dict[str, Version | None], dict[str, str]]:
    """Returns what each file that may have changed held at the time of the backup, and folders renamed in case."""
    contents.include(_backup_folder(context.spec.id) / "contents")
    old: dict[str, Version | None] = {}
    folder_renames: dict[str, str] = {}
    for prefix, git in _repositories(context.repository):
        if not (tree := backup.trees.get(prefix)):
            continue
        with staged(git, tree) as scratch:
            present = scratch("write-tree")
        changed = git.changed_entries(tree, present)
        renames = CaseRenames.find(git, changed, present)
        folder_renames |= renames.folders_under(prefix)
        for new_path, place in renames.places().items():
            changed.setdefault(place, changed.pop(new_path))
        files = [path for path, sides in changed.items() if all(not e or e.mode != SUBMODULE_MODE for e in sides)]
        from_git = checked_out(git, tree, [path for path in files if changed[path][0]], contents)
        for path in files:
            version, whole_path = from_git.get(path), prefix + path
            if version and version.kind == "file":
                version = Version("file", version.digest, backup.modes.get(whole_path, version.mode))
            # A file that is only new to git, because a rule no longer ignores it, is not the run's.
            if version or not (whole_path in backup.ignored or whole_path.startswith(backup.not_kept)):
                old[whole_path] = version
    return old | backup.copies, folder_renames


def _notes_on_ignored(context: RunContext, backup: Backup, deleted: list[str]) -> Iterator[str]:
    """Yields notes on ignored files that were deleted or changed, and keeps the old version of each changed one."""
    root, saved = context.spec.place.workspace, run_dir(context.spec.id) / "ignored-before"
    if deleted:
        yield f"Ignored files were deleted: {some(deleted)}. `omc undo {context.spec.id}` brings them back."
    if lost := [name for name in backup.not_kept if not os.path.lexists(root / name)]:
        yield f"These were deleted, and were too large or too easily made again to keep a copy of: {some(lost)}."
    changed = []
    for path in backup.ignored.keys() - deleted:
        copy, now = _backup_folder(context.spec.id) / "ignored" / path, (root / path).lstat()
        if (now.st_size, now.st_mtime_ns) != backup.ignored[path] and copy.lstat().st_ino != now.st_ino:
            changed.append(path)
            if not os.path.lexists(saved / path):
                (saved / path).parent.mkdir(parents=True, exist_ok=True)
                os.link(copy, saved / path, follow_symlinks=False)
    if changed:
        names = some(sorted(changed))
        yield f"Ignored files were changed, and an undo leaves them so: {names}. The old ones are in {saved}."


def _notes_on_head(context: RunContext, backup: Backup) -> Iterator[str]:
    git = context.repository
    if (now := head_of(git)) != backup.head:
        detach = "--detach " if backup.head == backup.head_commit else ""
        yield f"The checkout was switched from {backup.head} to {now}. `git switch {detach}{backup.head}` goes back."
    elif backup.head_commit and git.commit_id("HEAD") != backup.head_commit:
        yield f"The branch {now} has moved on from {backup.head_commit[:10]}. An undo changes files, not commits."
