"""Carries the content of Git LFS files through the remote. Git leaves that to a hook, and omc runs none."""

from collections.abc import Iterable, Mapping

from omc.fleet.remote import Remote, RemoteError
from omc.git import lfs
from omc.git.repository import Entry, Git

DIGESTS_IN_ONE_COMMAND = 500


class Uploads:
    """Uploads the LFS files that the coordinator has and the remote may lack, each once."""

    def __init__(self, git: Git, remote: Remote, base: str) -> None:
        self._git, self._remote, self._base = git, remote, base
        self._published = ""
        self._on_remote: set[str] = set()

    def before_sending(self, commit: str) -> str | None:
        """Returns the commit or tree after which a machine has to download LFS files. None if there are none."""
        git = self._git
        if not lfs.is_used(git):
            return None
        self._published = self._published or self._last_published()
        digests = set(lfs.added_pointers(git, self._published, commit))
        _upload(git, self._remote, digests - self._on_remote)
        self._on_remote |= digests
        return self._published if digests else None

    def _last_published(self) -> str:
        """A commit of the run's history that a branch of the remote holds, or else the empty tree."""
        unpushed = self._git("rev-list", "--boundary", self._base, "--not", f"--remotes={self._remote.name}").split()
        if not unpushed:
            return self._base
        return next((line[1:] for line in unpushed if line.startswith("-")), None) or self._git.empty_tree()


def upload_work(git: Git, remote: Remote, old: str, new: str) -> bool:
    """Makes sure that the remote has the LFS files of a machine's change. Returns whether the change has any."""
    pointers = lfs.added_pointers(git, old, new) if lfs.is_used(git) else {}
    _upload(git, remote, pointers)
    _download(git, remote, pointers)  # a pointer that was only copied must have content too
    return bool(pointers)


def download(git: Git, remote: Remote, old: str, new: str) -> None:
    """Gets the content of the LFS files that changed between two trees, or raises RemoteError."""
    _download(git, remote, lfs.added_pointers(git, old, new))


def _upload(git: Git, remote: Remote, digests: Iterable[str]) -> None:
    stored = [digest for digest in digests if lfs.stored_file(git, digest).is_file()]
    for start in range(0, len(stored), DIGESTS_IN_ONE_COMMAND):
        remote.upload_to_lfs(stored[start : start + DIGESTS_IN_ONE_COMMAND])


def _download(git: Git, remote: Remote, pointers: Mapping[str, Entry]) -> None:
    missing = {digest: entry for digest, entry in pointers.items() if not lfs.stored_file(git, digest).is_file()}
    if not missing:
        return
    # git-lfs fetches all the files of a commit, so it is given one that holds only these.
    tree = git(
        "mktree", stdin="".join(f"100644 blob {entry.blob}\t{name}\n" for name, entry in missing.items()).encode()
    )
    remote.download_from_lfs(git.fixed_commit(tree, None, "Files to download"))
    for digest in missing:
        if not lfs.stored_file(git, digest).is_file():
            raise RemoteError(f"git lfs did not fetch the object {digest} from {remote.repository}")
