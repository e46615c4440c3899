"""Recognises a repository or a linked worktree after it has moved, and tells it from a copy or a newcomer.

What omc stores is filed under paths. So each git folder gets a file with a random token, and the state folder records
where that token was last seen. A copy has the same token but another inode, and a fresh clone has no token.
"""

import json
import re
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from omc.core.files import write_atomically
from omc.core.locks import state_lock
from omc.core.paths import state_dir
from omc.git.repository import Git
from omc.git.worktrees import linked_worktrees, named_git_dir
from omc.project import relocation
from omc.project.relocation import StoredRun, moved

TOKEN_FILE = "omc-id"


class Location(NamedTuple):
    """Where a repository or a linked worktree was seen."""

    git_dir: Path
    folder: Path
    """The main checkout, a linked worktree, or the folder that stands for a bare repository."""
    project: Path
    inode: int = 0
    """The inode of the git folder when omc first saw it."""


def follow_repository(here: Location) -> None:
    """If this repository has moved, refiles what omc stored under its old path.

    Usually it only reads two small files.
    """
    _follow(here, _refile_repository)


def follow_worktree(here: Location) -> None:
    """If this linked worktree has moved, updates the runs that record its old path."""
    _follow(here, _refile_worktree)


def main_checkout(git_dir: Path) -> Path | None:
    """Finds the main checkout of a repository whose git folder lies elsewhere. Git itself does not record it."""
    folders = (location.folder for location in _locations(_token_in(git_dir)))
    return next((folder for folder in folders if git_dir_of(folder) == git_dir), None)


def git_dir_of(folder: Path) -> Path | None:
    """Returns a checkout's `.git` folder, or the folder that its `.git` file points to."""
    if named := named_git_dir(str(folder)):
        return Path(named)
    return (folder / ".git").resolve() if (folder / ".git").is_dir() else None


Handler = Callable[[Location, Location | None, str], None]
"""Updates what is stored. It gets the present location, the earlier one if this is a move, and the token."""


def _follow(here: Location, handle: Handler) -> None:
    """Records a location that is new for its token, and calls `handle` for it first. Creates the token if need be."""
    if any(known[:3] == here[:3] for known in _locations(_token_in(here.git_dir))):
        return
    with state_lock("repositories"):
        if not (token := _token_in(here.git_dir)):
            write_atomically(here.git_dir / TOKEN_FILE, token := secrets.token_hex(16))
        known = _locations(token)
        if any(location[:3] == here[:3] for location in known):
            return
        here = here._replace(inode=here.git_dir.stat().st_ino)
        earlier = _earlier_location(here, known, token)
        handle(here, earlier, token)
        # Written last, so that a move which was cut short is taken up again.
        others = [location for location in known if location != earlier and location.folder != here.folder]
        _record(token, [*others, here._replace(inode=earlier.inode) if earlier else here])


def _earlier_location(here: Location, known: list[Location], token: str) -> Location | None:
    """Returns the known location that `here` has moved from, or None if it is new or a copy."""
    candidates = [each for each in known if each.folder == here.folder or not _leads_to(each.folder, here.git_dir)]
    if same := next((each for each in candidates if each.inode == here.inode or each[:2] == here[:2]), None):
        return same
    # A move to another disk changes the inode, as copying does, but leaves no original.
    return next((each for each in candidates if not _original_exists(each, here, token)), None)


def _leads_to(folder: Path, git_dir: Path) -> bool:
    """Whether the folder still uses this git folder.

    Then it has not moved: it is mounted twice, or is a copied worktree.
    """
    found = git_dir_of(folder)
    return bool(found and found.exists() and found.samefile(git_dir))


def _original_exists(known: Location, here: Location, token: str) -> bool:
    """Whether the repository seen at `known` still exists, there or in a folder beside it or beside `here`."""
    if _token_in(known.git_dir) == token:
        return True
    inside = known.git_dir.relative_to(known.folder) if known.git_dir.is_relative_to(known.folder) else Path()
    neighbours = (
        folder / inside for parent in {known.folder.parent, here.folder.parent} for folder in parent.glob("*")
    )
    return any(_token_in(git_dir) == token and git_dir.stat().st_ino == known.inode for git_dir in neighbours)


def _refile_repository(here: Location, earlier: Location | None, token: str) -> None:
    """Files a repository's runs and project data under its present path, and repairs its runs' worktrees."""
    own_runs = _runs_in(here.git_dir)
    if not (earlier and earlier.folder == here.folder):
        _set_aside_predecessors(here, own_runs, token)
    if earlier and earlier.folder != here.folder:
        successors_runs = _runs_in(git_dir_of(earlier.folder) or earlier.folder) - own_runs
        _move(earlier, here, staying=successors_runs)
    elif not _locations(token):
        _claim_unrecorded(here, own_runs)
    relocation.repair_checkouts(
        own_runs & {run.id for run in relocation.runs_with_git(here.project)},
        *(here.git_dir, (earlier or here).folder, here.folder),
    )


def _move(old: Location, new: Location, staying: set[str]) -> None:
    """Refiles runs, except those in `staying`, and the project's data from one location to another.

    A project that several repositories share through a marker file moves only if its own folder is gone.
    """
    project_moves = old.project == old.folder or not old.project.is_dir()
    own_runs = _runs_in(new.git_dir)
    for run in {*relocation.runs_with_git(old.project), *relocation.runs_with_git(new.project)}:
        is_of_repository = run.id in own_runs or run.workspace.is_relative_to(old.folder)
        if run.id not in staying and (is_of_repository or project_moves):
            is_in_place = run.workspace.is_relative_to(new.folder) and not old.folder.is_relative_to(new.folder)
            workspace = run.workspace if is_in_place else moved(run.workspace, old.folder, new.folder)
            relocation.move_run(run, new.project, workspace)
    if project_moves and old.project != new.project:
        relocation.move_project(old.project, new.project)


def _set_aside_predecessors(here: Location, own_runs: set[str], token: str) -> None:
    """Refiles what another repository stored at this path under a made-up path, until that one turns up again."""
    stored = {run.id for run in relocation.runs_with_git(here.project)}
    for other_token, location in _all_locations():
        if other_token == token or location.folder != here.folder:
            continue
        rest = [each for each in _locations(other_token) if each != location]
        if not stored & own_runs:  # otherwise it is the same repository, which has lost its token
            rest.append(_set_aside(location, other_token))
        _record(other_token, rest)


def _set_aside(location: Location, label: str) -> Location:
    """Refiles a location's data under a made-up path, and returns that location."""
    gone = location.folder.with_name(f"{location.folder.name} (replaced {label[:8]})")
    project = gone if location.project == location.folder else location.project
    aside = Location(moved(location.git_dir, location.folder, gone), gone, project, location.inode)
    _move(location, aside, staying=set())
    return aside


def _claim_unrecorded(here: Location, own_runs: set[str]) -> None:
    """Sorts out what was stored before this repository had a token. Its own runs are recognised by their refs."""
    strangers = {run.id for run in relocation.runs_with_git(here.project) if run.workspace == here.folder}
    is_known = [(here.git_dir / "worktrees" / file.stem).is_dir() for file in relocation.checkout_files(strangers)]
    if is_known and not any(is_known) and not strangers & own_runs:  # another repository made those worktrees
        _set_aside(here, min(strangers))
    worktrees = list(map(Path, linked_worktrees(str(here.git_dir)))) if here.git_dir.name != ".git" else []
    for worktree in worktrees:  # each was a project of its own
        if worktree != here.project and here.project == here.folder:
            _join(worktree, here.project, relocation.runs_with_git(worktree))
    elsewhere = [run for run in relocation.runs_with_git() if run.id in own_runs] if own_runs else []
    for project in {run.project for run in elsewhere} - {here.project}:
        runs = [run for run in elsewhere if run.project == project]
        old_folder = _old_folder(project, runs, here)
        if any(_still_has(run) for run in runs):
            continue
        if worktrees:
            _join(project, here.project, runs)
        else:
            others = {run.id for run in relocation.runs_with_git(project)} - own_runs
            _move(Location(old_folder, old_folder, project), here, staying=others)
            relocation.repair_checkouts({run.id for run in runs}, here.git_dir, old_folder, here.folder)


def _old_folder(project: Path, runs: list[StoredRun], here: Location) -> Path:
    """Guesses the repository's earlier folder. Under a marker file, that was a folder inside its project."""
    if here.project == here.folder:
        return project
    return min((run.workspace for run in runs), key=lambda workspace: len(workspace.parts))


def _still_has(run: StoredRun) -> bool:
    """Whether the repository that the run began in is still at its place, which makes this one a copy."""
    folder = run.project if git_dir_of(run.project) else run.workspace
    git_dir = git_dir_of(folder)
    return bool(git_dir and run.id in _runs_in(git_dir))


def _join(old_project: Path, project: Path, runs: list[StoredRun]) -> None:
    """Makes these runs, and the old project's data, part of `project`."""
    for run in runs:
        relocation.move_run(run, project, run.workspace)
    relocation.move_project(old_project, project)


def _refile_worktree(here: Location, earlier: Location | None, token: str) -> None:
    """Points a linked worktree's runs at its present path.

    One that had no token yet is recognised by its git folder, which git names after the worktree's first path.
    """
    is_new = not _locations(token)
    for run in relocation.runs_with_git(here.project):
        had_this_name = is_new and run.workspace.name == here.git_dir.name and not run.workspace.exists()
        if had_this_name or (earlier and run.workspace == earlier.folder):
            relocation.move_run(run, run.project, here.folder)


def _runs_in(git_dir: Path) -> set[str]:
    """Returns the ids of the runs that have refs in this repository."""
    if not git_dir.is_dir():
        return set()
    refs = Git(git_dir, git_dir).maybe("for-each-ref", "--format=%(refname)", "refs/omc/") or ""
    return {ref.split("/")[2] for ref in refs.split()}


def _token_in(git_dir: Path) -> str:
    try:
        token = (git_dir / TOKEN_FILE).read_text(errors="replace").strip()
    except OSError:
        return ""
    return token if re.fullmatch(r"[0-9a-f]{32}", token) else ""


def _locations(token: str) -> list[Location]:
    """Returns where the repository with this token, and each copy of it, was last seen."""
    try:
        rows = json.loads((state_dir() / "repositories" / f"{token}.json").read_bytes())
    except (FileNotFoundError, ValueError):
        return []
    return [Location(Path(git_dir), Path(folder), Path(project), inode) for git_dir, folder, project, inode in rows]


def _all_locations() -> list[tuple[str, Location]]:
    tokens = [file.stem for file in state_dir().glob("repositories/*.json")]
    return [(token, location) for token in tokens for location in _locations(token)]


def _record(token: str, locations: list[Location]) -> None:
    write_atomically(state_dir() / "repositories" / f"{token}.json", json.dumps(locations, default=str))
