"""Rewrites the paths in what omc has stored, after a repository or one of its worktrees has moved."""

import json
import os
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from omc.core import db
from omc.core.files import write_atomically
from omc.core.paths import state_dir
from omc.core.text import slug
from omc.git.repository import Git
from omc.git.submodules import is_checked_out, submodules

PATHS_IN_A_RESULT = ("workspace", "plan_file", "answer_file")


class StoredRun(NamedTuple):
    id: str
    project: Path
    workspace: Path


class Move(NamedTuple):
    """A project's change of path. It is kept for indexes that are built from files which still name the old path."""

    old: str
    new: str
    time: float


def runs_with_git(project: Path | None = None) -> list[StoredRun]:
    """Returns the stored runs that began in a git repository, of one project or of all."""
    query = "SELECT id, spec FROM runs WHERE ? IS NULL OR project = ?"
    path = str(project) if project else None
    rows = db.execute(query, path, path)
    places = {row["id"]: json.loads(row["spec"])["place"] for row in rows}
    return [
        StoredRun(run_id, Path(place["project"]), Path(place["workspace"]))
        for run_id, place in places.items()
        if place["has_git"]
    ]


def moved(path: Path, old: Path, new: Path) -> Path:
    """Returns where `path` is after the folder `old` has moved to `new`."""
    return new / path.relative_to(old) if path.is_relative_to(old) else path


def move_run(run: StoredRun, project: Path, workspace: Path) -> None:
    """Rewrites the paths that are stored with one run."""
    with db.transaction():
        for row in db.execute("SELECT spec, result FROM runs WHERE id = ?", run.id):
            spec, result = json.loads(row["spec"]), json.loads(row["result"])
            spec["place"] |= {"project": str(project), "workspace": str(workspace)}
            for name in filter(result.get, PATHS_IN_A_RESULT):
                result[name] = str(moved(Path(result[name]), run.workspace, workspace))
            update = "UPDATE runs SET project = ?, spec = ?, result = ? WHERE id = ?"
            db.execute(update, str(project), json.dumps(spec), json.dumps(result), run.id)
        db.execute("UPDATE spending SET project = ? WHERE run_id = ?", str(project), run.id)


def move_project(old_project: Path, new_project: Path) -> None:
    """Refiles a project's goals, tasks, trust and usage, but not its runs. What the new project has stays as it is."""
    old, new = str(old_project), str(new_project)
    with db.transaction():
        taken = {row["plan"] for row in db.execute("SELECT plan FROM goals WHERE project = ?", new)}
        for (plan,) in db.execute("SELECT DISTINCT plan FROM goals WHERE project = ?", old):
            name = plan
            while name in taken:
                name = f"{name}-{slug(old_project.name)}"
            db.execute("UPDATE goals SET project = ?, plan = ? WHERE project = ? AND plan = ?", new, name, old, plan)
        last = db.execute("SELECT coalesce(max(number), 0) FROM tasks WHERE project = ?", new)[0][0]
        for number, needs in db.execute("SELECT number, needs FROM tasks WHERE project = ?", old):
            db.execute(
                "UPDATE tasks SET project = ?, number = ?, needs = ? WHERE project = ? AND number = ?",
                *(new, last + number, json.dumps([last + need for need in json.loads(needs)]), old, number),
            )
        db.execute("UPDATE OR IGNORE trust SET project = ? WHERE project = ?", new, old)
        db.execute("DELETE FROM trust WHERE project = ?", old)
        db.execute("UPDATE spending SET project = ? WHERE project = ?", new, old)
    earlier = [move._replace(new=new) if move.new == old else move for move in moves()]
    listed = [move for move in (*earlier, Move(old, new, time.time())) if move.old != move.new]
    write_atomically(_moves_file(), json.dumps(listed))


def moves() -> list[Move]:
    try:
        return [Move(*move) for move in json.loads(_moves_file().read_bytes())]
    except FileNotFoundError:
        return []


def checkout_files(run_ids: Collection[str]) -> Iterator[Path]:
    """Yields the state file of each of these runs' worktrees."""
    return (file for file in state_dir().glob("worktrees/*.json") if file.stem.partition("-")[0] in run_ids)


def repair_checkouts(run_ids: Collection[str], git_dir: Path, old_folder: Path, new_folder: Path) -> None:
    """Points these runs' worktrees at the repository's new place.

    `git worktree repair` would also rewrite the user's own worktrees, and knows nothing of the submodules' clones.
    """
    for file in checkout_files(run_ids):
        state = json.loads(file.read_bytes())
        checkout = file.with_suffix("")
        written = file.stat()
        old_git_dir = Path(state["git_dir"])
        new_git_dir = git_dir / "worktrees" / old_git_dir.name
        if not (checkout.is_dir() and new_git_dir.is_dir()) or (new_git_dir, new_folder) == (old_git_dir, old_folder):
            continue
        (checkout / ".git").unlink(missing_ok=True)
        (checkout / ".git").write_bytes(b"gitdir: %s\n" % bytes(new_git_dir))
        (new_git_dir / "gitdir").write_bytes(bytes(checkout / ".git") + b"\n")
        _repair_submodules(Git(checkout, new_git_dir), {old_git_dir.parents[1]: git_dir, old_folder: new_folder})
        # Setup runs again, since a virtual environment can point into the old folder.
        write_atomically(file, json.dumps(state | {"git_dir": str(new_git_dir), "setups": {}}))
        os.utime(file, ns=(written.st_atime_ns, written.st_mtime_ns))  # cleaning reads it as the time of the setup


def _repair_submodules(git: Git, new_places: dict[Path, Path]) -> None:
    """Points each submodule's clone at the new place of the user's copy, whose objects it borrows."""
    for path in submodules(git):
        alternates = git.root / path / ".git/objects/info/alternates"
        if is_checked_out(git, path) and alternates.is_file():
            objects = Path(os.fsdecode(alternates.read_bytes()).strip())
            old = next((old for old in new_places if objects.is_relative_to(old)), None)
            if old:
                alternates.unlink()
                alternates.write_bytes(bytes(moved(objects, old, new_places[old])) + b"\n")
            _repair_submodules(Git(git.root / path), new_places)


def _moves_file() -> Path:
    return state_dir() / "project-moves.json"
