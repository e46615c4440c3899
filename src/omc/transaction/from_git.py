"""Converts between the blobs of a git tree and the bytes that a working file has."""

import tempfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from omc.git import lfs
from omc.git.repository import CommitTree, Git
from omc.git.snapshot import scratch_index
from omc.transaction.versions import Contents, Version, parents_of


def checked_out(git: Git, tree: str, paths: Collection[str], contents: Contents) -> dict[str, Version]:
    """Returns these files of the tree as git would write them: through smudge filters, with the user's line endings."""
    if not paths:
        return {}
    with scratch_index(git) as scratch, tempfile.TemporaryDirectory(dir=contents.folder) as folder:
        scratch("read-tree", tree)
        if _has_other_attributes(git, tree, paths):
            # Git prefers the working files' .gitattributes to those of the index, and this folder has none.
            git_dir = Path(git("rev-parse", "--absolute-git-dir"))
            (no_files := contents.folder.with_name("no-files")).mkdir(exist_ok=True)
            scratch = replace(scratch, root=no_files, git_dir=git_dir)
        names = "".join(f"{path}\0" for path in paths).encode(errors="surrogateescape")
        without_downloads = {"GIT_LFS_SKIP_SMUDGE": "1"}
        scratch.raw("checkout-index", f"--prefix={folder}/", "-z", "--stdin", stdin=names, env=without_downloads)
        for path in set(lfs.files_in(scratch)).intersection(paths):
            lfs.fill(git, Path(folder, path))
        return {path: contents.move_in(Path(folder, path)) for path in paths}


def _has_other_attributes(git: Git, tree: str, paths: Collection[str]) -> bool:
    """Whether a .gitattributes that bears on these paths is not on disk as it is in the tree."""
    names = {".gitattributes", *(f"{parent}/.gitattributes" for path in paths for parent in parents_of(path))}
    in_tree = {name: entry.blob for name, entry in CommitTree(git, tree).entries(names).items()}
    on_disk = [name for name in names if (git.root / name).is_file()]
    blobs = git("hash-object", "--", *on_disk).split() if on_disk else []
    return dict(zip(on_disk, blobs, strict=True)) != in_tree


def is_same_content(one: Version, other: Version, contents: Contents) -> bool:
    """Whether two versions have the same content. An LFS pointer counts as the content that it stands for."""
    if one.kind != other.kind or one.digest == other.digest:
        return one.kind == other.kind
    digests = [lfs.digest_in(contents.file(version)) or version.digest for version in (one, other)]
    return digests[0] == digests[1]
