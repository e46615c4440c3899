"""A git worktree that omc owns."""

import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

from omc.core import db, programs
from omc.core.files import write_atomically
from omc.core.paths import state_dir
from omc.core.record import Record
from omc.git import lfs
from omc.git.repository import Git
from omc.git.submodules import submodules
from omc.git.worktrees import named_git_dir
from omc.sandbox import private_folders

PORTS = range(20_000, 30_000, 10)
INCLUDE_FILE = ".worktreeinclude"


class CheckoutState(Record):
    """What omc remembers of a checkout, in a JSON file beside it."""

    git_dir: Path
    kept: tuple[str, ...] = ()
    """Paths that a reset keeps: what setup made, what was copied from the workspace, and build folders."""
    included: tuple[str, ...] = ()
    """Those of them that were copied from the workspace."""
    setups: dict[str, str] = {}
    """Its keys name the setup commands that have succeeded."""
    batch: str = ""
    """The turn that has used the files since the last reset."""


class Checkout:
    def __init__(self, repository: Git, name: str) -> None:
        self._repository = repository
        self.path = worktrees_dir() / name
        self._state_file = self.path.with_name(f"{name}.json")
        self.private_folder = private_folder_of(self.path)
        self.own_files = state_dir() / "installed" / name
        """What omc keeps to put its untracked files back. No command in the checkout can write there."""

    @property
    def was_ready(self) -> bool:
        """Whether the checkout was ever completed. Its state file is written last, so a half-made one has none."""
        return self._state_file.exists() and self.path.is_dir()

    @property
    def is_ready(self) -> bool:
        """Whether the checkout was completed, and git still knows it."""
        return self.was_ready and self.state.git_dir.is_dir()

    @property
    def state(self) -> CheckoutState:
        return CheckoutState.from_json(self._state_file.read_bytes())

    def update(self, **changes: object) -> None:
        write_atomically(self._state_file, self.state.model_copy(update=changes).to_json())

    @property
    def git(self) -> Git:
        return Git(self.path, self.state.git_dir, workspace=self._repository.root)

    def ensure(self, commit: str) -> None:
        """Creates the checkout at this commit, unless it exists."""
        if self.is_ready:
            return
        if self.was_ready:
            # Git has forgotten it, but it may hold work.
            self.path.rename(self.path.with_name(f"{self.path.name}-orphaned-{os.getpid()}"))
        git = self._add_empty(commit)
        self._fill(git, commit)
        included = self._copy_included()
        self._mark_ready(git, included)

    def create_from_spare(self, commit: str, spare: "Checkout") -> None:
        """Creates it with only the commit's files. Those that `leave_as_spare` left are not written again."""
        git = self._add_empty(commit)
        index = spare.own_files / "index"
        if index.is_file() and spare.path.is_dir():
            shutil.move(index, git.path("index"))
            private_folders.remove(spare.path / ".git")
            (self.path / ".git").rename(spare.path / ".git")
            spare.path.replace(self.path)
        self._fill(git, commit)
        git("clean", "--quiet", "-ffdx")
        self._mark_ready(git, ())

    def leave_as_spare(self, spare: "Checkout") -> None:
        """Removes it, and moves its files to where `create_from_spare` finds them."""
        try:
            if self.is_ready:
                remove_folder(spare.path)
                spare.own_files.mkdir(parents=True, exist_ok=True)
                self.path.rename(spare.path)
                shutil.move(self.git.path("index"), spare.own_files / "index")
        finally:
            self.remove()

    def switch_to(self, commit: str) -> None:
        """Puts the commit's files and submodules in place, and leaves the untracked files."""
        self.restore_tracked(commit)
        _fill_submodules(self.git, self._repository.root)

    def take_over(self, commit: str) -> None:
        """Like `switch_to`, for a checkout that another run has used. It gets new copies of the included files."""
        git_link = self.path / ".git"
        private_folders.remove(git_link)
        git_link.write_bytes(b"gitdir: " + os.fsencode(self.state.git_dir) + b"\n")
        remove_folder(self.own_files / "layers")
        for name in self.state.included:
            if self.is_inside(name):
                private_folders.remove(self.path / name)
        self.switch_to(commit)
        for name in self._untracked(included_files(self._repository)):
            private_folders.remove(self.path / name)
        included = self._copy_included()
        self.update(batch="", kept=included, included=included, setups={})

    def unregister(self) -> None:
        """Takes its git folder out of the user's repository, so that neither it nor its commit is listed there."""
        if self.is_ready:
            remove_folder(self.own_files / "git")
            self.own_files.mkdir(parents=True, exist_ok=True)
            with _worktree_lock():
                shutil.move(self.state.git_dir, self.own_files / "git")

    def register_again(self) -> None:
        """Undoes `unregister`, if the repository is still the same."""
        if self.was_ready and (self.own_files / "git").is_dir():
            git_dir = self.state.git_dir
            if not git_dir.exists() and git_dir.parents[1].resolve() == self._repository.common_dir.resolve():
                with _worktree_lock():
                    git_dir.parent.mkdir(exist_ok=True)
                    shutil.move(self.own_files / "git", git_dir)

    def restore_tracked(self, commit: str) -> None:
        for lock in ("index.lock", "HEAD.lock"):  # left by a command that was killed
            (self.state.git_dir / lock).unlink(missing_ok=True)
        self.git("checkout", "--quiet", "--force", "--detach", commit)
        lfs.fill_checkout(self.git)

    def remove(self) -> None:
        was_there = self._state_file.exists()
        self._state_file.unlink(missing_ok=True)
        remove_folder(self.private_folder)
        remove_folder(self.own_files)
        db.execute("DELETE FROM ports WHERE checkout = ?", self.path.name)
        if not self.path.exists() and not was_there:
            return
        remove_folder(self.path)
        # Never `worktree prune`, which would also forget the user's worktrees on a disk that is not mounted.
        with _worktree_lock():
            if self._repository.root.is_dir():
                self._repository.attempt("worktree", "remove", "--force", "--force", str(self.path))

    def _add_empty(self, commit: str) -> Git:
        self.remove()
        with _worktree_lock():
            # By force, since git still lists a worktree whose removal was killed half way.
            options = ("--quiet", "--force", "--force", "--detach", "--no-checkout")
            self._repository("worktree", "add", *options, str(self.path), commit)
        git = Git(self.path, Path(named_git_dir(str(self.path)) or Git(self.path)("rev-parse", "--absolute-git-dir")))
        self._share_encryption_keys(git)
        return git

    def _fill(self, git: Git, commit: str) -> None:
        git("read-tree", "--reset", "-u", commit)
        lfs.fill_checkout(git)
        _fill_submodules(git, self._repository.root)

    def _mark_ready(self, git: Git, included: tuple[str, ...]) -> None:
        assert git.git_dir
        state = CheckoutState(git_dir=git.git_dir, kept=included, included=included)
        write_atomically(self._state_file, state.to_json())

    def _share_encryption_keys(self, git: Git) -> None:
        """git-crypt looks for its keys in each worktree's own git folder."""
        assert git.git_dir
        if (keys := self._repository.path("git-crypt")).is_dir():
            (git.git_dir / "git-crypt").symlink_to(os.path.relpath(keys, git.git_dir))

    def _copy_included(self) -> tuple[str, ...]:
        """Copies the ignored files that .worktreeinclude lists from the user's checkout, and returns their names."""
        workspace = self._repository.root
        names = filter(self.is_inside, included_files(self._repository))
        copied = [name for name in names if not os.path.lexists(self.path / name)]
        for name in copied:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            if name.endswith("/"):
                shutil.copytree(workspace / name, self.path / name, symlinks=True, dirs_exist_ok=True)
            else:
                shutil.copy2(workspace / name, self.path / name)
        return tuple(copied)

    def _untracked(self, names: list[str]) -> list[str]:
        """Those of the names that git does not track here, and under which it tracks nothing."""
        tracked = self.git.names("ls-files", "-z", "--", *names) if names else []
        inside = filter(self.is_inside, names)
        return [name for name in inside if not any(f"{path}/".startswith(f"{name.rstrip('/')}/") for path in tracked)]

    def is_inside(self, name: str) -> bool:
        """Whether no link leads from the checkout to the folder that holds this name."""
        parent = Path(name).parent
        return (self.path / parent).resolve() == self.path.resolve() / parent


def included_files(workspace: Git) -> list[str]:
    """The ignored files and folders of the user's checkout that .worktreeinclude lists."""
    if not (workspace.root / INCLUDE_FILE).is_file():
        return []
    return workspace.names("ls-files", "-z", "--others", "--ignored", "--directory", f"--exclude-from={INCLUDE_FILE}")


def first_port(checkout: Path) -> int:
    """The first of ten ports that are reserved for this checkout."""
    with db.transaction():
        taken = dict(map(tuple, db.execute("SELECT checkout, first FROM ports")))
        if checkout.name not in taken:
            taken[checkout.name] = min(set(PORTS) - set(taken.values()), default=PORTS[0])
            db.execute("REPLACE INTO ports VALUES (?, ?)", taken[checkout.name], checkout.name)
    return int(taken[checkout.name])


def worktrees_dir() -> Path:
    return state_dir() / "worktrees"


def project_key(workspace: Path) -> str:
    """Names what is kept for one of the user's checkouts."""
    return hashlib.sha256(os.fsencode(workspace)).hexdigest()[:10]


def private_folder_of(checkout: Path) -> Path:
    """The sandbox's home and /tmp. They last as long as the checkout, so a check finds what setup put there."""
    return state_dir() / "sandbox" / checkout.name


def size_on_disk(folders: Iterable[Path]) -> int:
    present = [folder for folder in folders if folder.exists()]
    measured = programs.run(["du", "-sk", *present], capture_output=True, check=False).stdout if present else b""
    return 1024 * sum(int(line.split()[0]) for line in measured.splitlines())


def remove_folder(folder: Path) -> None:
    """Deletes a folder, even if it holds read-only folders."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for parent, subfolders, _ in os.walk(folder):
            for inner in (Path(parent, name) for name in subfolders):
                if not inner.is_symlink():
                    inner.chmod(stat.S_IRWXU)
        shutil.rmtree(folder)


def _fill_submodules(git: Git, users_checkout: Path) -> None:
    """Checks the submodules out from the user's own copies, which needs no network and no login."""
    for path, commit in submodules(git).items():
        source = users_checkout / path
        if (source / ".git").exists() and not (git.root / path).is_symlink():
            inner = _clone_anew(source, git.root / path)
            inner("checkout", "--quiet", "--force", "--detach", commit)
            inner("clean", "--quiet", "-ffdx")
            _fill_submodules(inner, source)


def _clone_anew(source: Path, folder: Path) -> Git:
    """Gives the folder a new `.git`, since a check could have put commands into the settings of the old one."""
    with tempfile.TemporaryDirectory(dir=worktrees_dir()) as scratch:
        Git(Path(scratch))("clone", "--quiet", "--shared", "--no-checkout", "--", str(source), ".")
        new, old = Path(scratch, ".git"), folder / ".git"
        if old.is_symlink() or old.is_file():
            old.unlink()
        if (old / "index").is_file():
            (old / "index").rename(new / "index")  # so that unchanged files are not written again
        remove_folder(old)
        folder.mkdir(parents=True, exist_ok=True)
        new.rename(old)
    return Git(folder)


def _worktree_lock() -> FileLock:
    return FileLock(state_dir() / "worktrees.lock", poll_interval=0.005)
