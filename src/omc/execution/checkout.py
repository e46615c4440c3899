"""A git worktree that omc owns."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

from omc.core import db
from omc.core.files import write_atomically
from omc.core.paths import state_dir
from omc.core.record import Record
from omc.git import lfs
from omc.git.repository import Git
from omc.git.snapshot import exact_pattern
from omc.git.submodules import submodules

PORTS = range(20_000, 30_000, 10)
INCLUDE_FILE = ".worktreeinclude"


class CheckoutState(Record):
    """What omc remembers of a checkout, in a JSON file beside it."""

    git_dir: Path
    kept: tuple[str, ...] = ()
    """Paths that a reset keeps: what setup made, what was copied from the workspace, and build folders."""
    setups: dict[str, str] = {}
    """For each setup command that has succeeded, a digest of its inputs."""
    batch: str = ""
    """The batch of checks or the turn that has used the files since the last reset."""


class Checkout:
    def __init__(self, repository: Git, name: str) -> None:
        self._repository = repository
        self.path = worktrees_dir() / name
        self._state_file = self.path.with_name(f"{name}.json")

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
        self.remove()
        with _worktree_lock():
            self._repository("worktree", "add", "--quiet", "--detach", "--no-checkout", str(self.path), commit)
        git = Git(self.path, Path(Git(self.path)("rev-parse", "--absolute-git-dir")))
        self._share_encryption_keys(git)
        git("read-tree", "--reset", "-u", commit)
        lfs.fill_checkout(git)
        _fill_submodules(git, self._repository.root)
        assert git.git_dir
        state = CheckoutState(git_dir=git.git_dir, kept=self._copy_included())
        write_atomically(self._state_file, state.to_json())

    def reset(self, commit: str, keeps: Iterable[str] = ()) -> None:
        """Makes the checkout hold the commit's files and the kept paths, and nothing else."""
        self.ensure(commit)
        self.update(batch="", kept=tuple(dict.fromkeys([*self.state.kept, *keeps])))
        self.restore_tracked(commit)
        spared = [f"--exclude={exact_pattern(path)}" for path in self.state.kept]
        self.git("clean", "--quiet", "-ffdx", *spared)
        _fill_submodules(self.git, self._repository.root)

    def restore_tracked(self, commit: str) -> None:
        (self.state.git_dir / "index.lock").unlink(missing_ok=True)  # left by a command that was killed
        self.git("checkout", "--quiet", "--force", "--detach", commit)
        lfs.fill_checkout(self.git)

    def remove(self) -> None:
        was_there = self._state_file.exists()
        self._state_file.unlink(missing_ok=True)
        for private_folder in (state_dir() / "sandbox").glob(f"{self.path.name}@*"):
            remove_folder(private_folder)
        db.execute("DELETE FROM ports WHERE checkout = ?", self.path.name)
        if not self.path.exists() and not was_there:
            return
        remove_folder(self.path)
        # Never `worktree prune`, which would also forget the user's worktrees on a disk that is not mounted.
        with _worktree_lock():
            if self._repository.root.is_dir():
                self._repository.attempt("worktree", "remove", "--force", "--force", str(self.path))

    def _share_encryption_keys(self, git: Git) -> None:
        """git-crypt looks for its keys in each worktree's own git folder."""
        assert git.git_dir
        if (keys := self._repository.path("git-crypt")).is_dir():
            (git.git_dir / "git-crypt").symlink_to(os.path.relpath(keys, git.git_dir))

    def _copy_included(self) -> tuple[str, ...]:
        """Copies the ignored files that .worktreeinclude lists from the user's checkout, and returns their names."""
        workspace = self._repository.root
        if not (workspace / INCLUDE_FILE).is_file():
            return ()
        listing = ("ls-files", "-z", "--others", "--ignored", "--directory", f"--exclude-from={INCLUDE_FILE}")
        copied = [name for name in self._repository.names(*listing) if not os.path.lexists(self.path / name)]
        for name in copied:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            if name.endswith("/"):
                shutil.copytree(workspace / name, self.path / name, symlinks=True, dirs_exist_ok=True)
            else:
                shutil.copy2(workspace / name, self.path / name)
        return tuple(copied)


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
