"""Converts between the blobs of a git tree and the bytes that a working file has."""

import tempfile
from collections.abc import Collection
from pathlib import Path

from omc.git import lfs
from omc.git.repository import Git
from omc.git.snapshot import scratch_index
from omc.transaction.versions import Contents, Version


def checked_out(git: Git, tree: str, paths: Collection[str], contents: Contents) -> dict[str, Version]:
    """Returns these files of the tree as git would write them: through smudge filters, with the user's line endings."""
    if not paths:
        return {}
    with scratch_index(git) as scratch, tempfile.TemporaryDirectory(dir=contents.folder) as folder:
        scratch("read-tree", tree)
        names = "".join(f"{path}\0" for path in paths).encode(errors="surrogateescape")
        without_downloads = {"GIT_LFS_SKIP_SMUDGE": "1"}
        scratch.raw("checkout-index", f"--prefix={folder}/", "-z", "--stdin", stdin=names, env=without_downloads)
        for path in set(lfs.files_in(scratch)).intersection(paths):
            lfs.fill(git, Path(folder, path))
        return {path: contents.move_in(Path(folder, path)) for path in paths}


def is_same_content(one: Version, other: Version, contents: Contents) -> bool:
    """Whether two versions have the same content. An LFS pointer counts as the content that it stands for."""
    if one.kind != other.kind or one.digest == other.digest:
        return one.kind == other.kind
    digests = [lfs.digest_in(contents.file(version)) or version.digest for version in (one, other)]
    return digests[0] == digests[1]
