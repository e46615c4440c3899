"""Everything that can be seen of a folder's files, for comparing."""

import os
import stat
import subprocess
from pathlib import Path


def picture(root):
    """Each path outside `.git` with its mode, and its bytes or its link's target."""
    found = {}
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(folder, name) for name in (*folders, *files)):
            mode = path.lstat().st_mode
            content = os.readlink(path) if stat.S_ISLNK(mode) else path.read_bytes() if stat.S_ISREG(mode) else None
            found[str(path.relative_to(root))] = mode, content
    return found


def everything_in(folder):
    paths = (path for path in folder.rglob("*") if ".local" not in path.parts and ".git" not in path.parts)
    return {path: (path.is_symlink(), path.is_file() and path.read_bytes()) for path in paths}


def pushed(world, run):
    """The content of every object that a push of the branch sends."""
    objects = world.git("rev-list", "--objects", "--no-object-names", run["branch"])
    done = subprocess.run(["git", "cat-file", "--batch"], cwd=world.root, input=objects.encode(), capture_output=True)
    return done.stdout
