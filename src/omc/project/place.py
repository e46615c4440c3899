"""Where omc was started: the workspace that a run works from, and the project that scopes its state."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from omc.core.errors import UsageError
from omc.core.expected_errors import EXPECTED_ERRORS
from omc.core.paths import state_dir
from omc.git.repository import Git, GitError, require_git
from omc.git.snapshot import DEBRIS
from omc.project import identity

WORKSPACE_MARKER = ".omc-workspace"
PLAIN_FOLDER_FILES = 20_000
PLAIN_FOLDER_BYTES = 500_000_000


@dataclass(frozen=True)
class Place:
    """The checkout that omc was started in, and the project that it belongs to."""

    project: Path
    """The folder that runs, trust and goals are filed under. All worktrees of a repository share it."""
    workspace: Path
    """The root of the user's checkout, or of a plain folder without git."""
    start: str
    """The folder that omc was started in, relative to the workspace."""
    has_git: bool

    @classmethod
    def from_stored(cls, fields: Mapping[str, Any]) -> Self:
        """Reads the `place` of a stored run's JSON."""
        return cls(Path(fields["project"]), Path(fields["workspace"]), fields["start"], fields["has_git"])

    def git(self) -> Git:
        """Returns git for the workspace. For a plain folder, it uses a private repository in the state folder."""
        if self.has_git:
            return Git(self.workspace)
        name = hashlib.sha256(os.fsencode(self.workspace)).hexdigest()[:16]
        return Git(self.workspace, state_dir() / "histories" / name)

    def settings_dirs(self) -> list[Path]:
        """Returns the `.omc` folders that count here. A later one overrides an earlier one."""
        return [root / ".omc" for root in dict.fromkeys([self.project, self.workspace])]


def locate(folder: str | os.PathLike[str] = ".") -> Place:
    """Finds the workspace and the project of a folder, and notices if its repository has moved."""
    cwd = Path(folder).expanduser().resolve()
    if not cwd.is_dir():
        raise UsageError(f"{cwd} is not a folder.")
    require_git()
    marked = _marked_folder(cwd)
    if found := _enclosing_checkout(cwd):
        workspace, git_dir, common_dir = found
        main = _main_folder(workspace, git_dir, common_dir)
        # A repository that is read-only here still opens, and a move is then taken up by a later command.
        with suppress(*EXPECTED_ERRORS):
            if not workspace.is_relative_to(state_dir()):
                identity.follow_repository(identity.Location(common_dir, main, _marked_folder(main) or main))
                if git_dir != common_dir:
                    identity.follow_worktree(identity.Location(git_dir, workspace, marked or main))
    else:
        roots = (root for root in (cwd, *cwd.parents) if (root / ".omc").is_dir() and not _is_home_or_above(root))
        workspace = main = next(roots, cwd)
    return Place(marked or main, workspace, "/".join(cwd.relative_to(workspace).parts), has_git=bool(found))


def prepare_history(place: Place) -> Git:
    """Returns git for the workspace, and first creates the private repository of a plain folder."""
    git = place.git()
    if not git.git_dir:
        return git
    if _is_home_or_above(place.workspace) or state_dir().is_relative_to(place.workspace):
        raise UsageError(f"omc does not work on all of {place.workspace}. Make a folder for the project and run there.")
    if not git.git_dir.exists():
        _refuse_large_folder(place.workspace)
        Git(state_dir())("init", "--quiet", "--bare", "--template=", str(git.git_dir))
    return git


def _marked_folder(start: Path) -> Path | None:
    return next((root for root in (start, *start.parents) if (root / WORKSPACE_MARKER).is_file()), None)


def _main_folder(workspace: Path, git_dir: Path, common_dir: Path) -> Path:
    """Returns the one folder that stands for a repository and all of its worktrees. A bare one stands for itself."""
    if common_dir.name == ".git" or identity.git_dir_of(common_dir.parent) == common_dir:
        return common_dir.parent
    return workspace if git_dir == common_dir else identity.main_checkout(common_dir) or common_dir


def _enclosing_checkout(cwd: Path) -> tuple[Path, Path, Path] | None:
    """Returns the root, the git folder and the shared git folder of the checkout around `cwd`, if there is one."""
    git = Git(cwd)
    try:
        paths = git("rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir")
        top, git_dir, common_dir = map(Path, paths.split("\n"))
    except GitError as error:
        if "not a git repository (or any" in str(error):
            return None
        raise UsageError(str(error)) from None
    # A new folder is no part of a home folder's dotfiles, or of a repository that ignores it.
    if top != cwd and (_is_home_or_above(top) or _is_ignored(git)) and not git.names("ls-files", "-z"):
        return None
    return top, git_dir, common_dir


def _is_ignored(git: Git) -> bool:
    return git.maybe("--no-literal-pathspecs", "check-ignore", "--quiet", ".") is not None


def _is_home_or_above(folder: Path) -> bool:
    return Path.home().resolve().is_relative_to(folder)


def _refuse_large_folder(root: Path) -> None:
    files = size = 0
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if f"{name}/" not in DEBRIS and name != ".git"]
        files += len(names)
        size += sum(os.lstat(os.path.join(folder, name)).st_size for name in names)
        if files > PLAIN_FOLDER_FILES or size > PLAIN_FOLDER_BYTES:
            raise UsageError(
                f"{root} is not a git repository and holds over {PLAIN_FOLDER_FILES:,} files or "
                f"{PLAIN_FOLDER_BYTES // 10**6} MB. Run `git init` there, or run omc in a smaller folder."
            )
