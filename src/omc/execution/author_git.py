"""Lets an author use git in its sandbox, which may not write the repository.

For the turn, its `git` gets a copy of the checkout's HEAD and index, and a folder for new objects. Afterwards omc takes
over what it staged and committed.
"""

import json
import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from omc.git import lfs
from omc.git.repository import OBJECT_ID, Git, GitError
from omc.sandbox import private_folders

# Only for the checkout's own repository, and not in the programs that the agent starts, whose tests may make others.
FUNCTION = """\
git() {{
  local at=0 words=("$@") options=(-C .) top
  while [[ ${{words[at]-}} == -* ]]; do
    case ${{words[at]}} in -C) options+=(-C "${{words[++at]-}}");; -c) ((++at));; --git-dir*|--bare) at=$#;; esac
    ((++at))
  done
  top=$(command git "${{options[@]}}" rev-parse --show-toplevel 2>/dev/null) || top=
  if [[ $top -ef {checkout} && -z ${{GIT_DIR-}} && ${{words[at]:-init}} != init && ${{words[at]}} != clone ]]; then
    GIT_DIR={copy} GIT_OBJECT_DIRECTORY={copy}/objects GIT_WORK_TREE=$top {program} "$@"
  else
    command git "$@"
  fi
}}
"""


def git_function(git: Git, copy: Path) -> str:
    """The bash function that points git at the copy."""
    program = "command git"
    if lfs.is_used(git):  # it looks for the content that it lacks beside each alternate folder of objects
        objects = shlex.quote(json.dumps(str(git.common_dir / "objects"), ensure_ascii=False))
        storage = shlex.quote(f"lfs.storage={copy}/lfs")
        program = f"GIT_ALTERNATE_OBJECT_DIRECTORIES={objects} {program} -c {storage}"
    return FUNCTION.format(checkout=shlex.quote(str(git.root)), copy=shlex.quote(str(copy)), program=program)


@contextmanager
def writable_copy(git: Git, copy: Path, is_omcs_checkout: bool) -> Iterator[None]:
    """Makes the copy for the block. In the user's own checkout, HEAD and the index stay as the user has them."""
    (copy / "objects/info").mkdir(parents=True)
    (copy / "objects/info/alternates").write_bytes(bytes(git.common_dir / "objects"))
    (copy / "commondir").write_bytes(bytes(git.common_dir))
    own = git.path("HEAD").parent
    for file in (own / "HEAD", own / "index", *own.glob("sharedindex.*")):
        with suppress(FileNotFoundError):
            shutil.copy2(file, copy)
    if (own / "git-crypt").exists():
        (copy / "git-crypt").symlink_to(own / "git-crypt")
    before = _head_and_index(copy)
    try:
        yield
    finally:
        if is_omcs_checkout:
            restore_git_link(git)
            # The files are the work. They are kept even if what git made of them is broken.
            with suppress(GitError, OSError):
                _take_over(git, copy, before)


def restore_git_link(git: Git) -> None:
    """Puts back the checkout's `.git`, which Landlock cannot protect. An agent's own program follows it."""
    assert git.git_dir
    link, text = git.root / ".git", b"gitdir: " + bytes(git.git_dir) + b"\n"
    if git.root.is_dir() and _content(link) != text:
        private_folders.remove(link)
        link.write_bytes(text)


def _take_over(git: Git, copy: Path, before: tuple[bytes, bytes]) -> None:
    """Brings the copy's commits and index into the checkout. Nothing but checked objects comes from the author."""
    head, index = _head_and_index(copy)
    if (head, index) == before or not index:
        return
    theirs = {"GIT_ALTERNATE_OBJECT_DIRECTORIES": json.dumps(str(copy / "objects"), ensure_ascii=False)}
    old_head = git("rev-parse", "HEAD")
    named = head.decode(errors="replace").strip()
    new_head = named if OBJECT_ID.fullmatch(named) else old_head
    tree = git("write-tree", env={**theirs, "GIT_INDEX_FILE": str(copy / "index")})
    if (new_head, tree) == (old_head, git("write-tree")):
        return
    wanted = f"{new_head}\n{tree}\n^{old_head}\n^{old_head}^{{tree}}\n".encode()
    git.raw(
        "unpack-objects",
        "-q",
        "--strict",
        stdin=git.raw("pack-objects", "-q", "--revs", "--stdout", stdin=wanted, env=theirs),
    )
    for file in copy.glob("lfs/objects/*/*/*"):
        if file.resolve() == copy.resolve() / file.relative_to(copy) and file.is_file():
            lfs.store(git, file)
    git("update-ref", "--no-deref", "HEAD", new_head)
    git("read-tree", "--reset", "-i", tree)


def _head_and_index(copy: Path) -> tuple[bytes, bytes]:
    return _content(copy / "HEAD"), _content(copy / "index")


def _content(file: Path) -> bytes:
    """A plain file's bytes. Empty for a link, or anything else that a command may have put in its place."""
    return file.read_bytes() if file.is_file() and not os.path.islink(file) else b""
